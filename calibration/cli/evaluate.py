"""`haartrack calibrate evaluate`."""

from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

from calibration.cli.common import Data, Seed, check_output, progress_bars
from tracker.cli import options
from tracker.cli.terminal import plain, say
from tracker.files.atomic import replacing

SHIPPED = "shipped"


def evaluate(
    model_path: Annotated[
        Path, typer.Argument(metavar="MODEL", description=f"A model file, or the word {SHIPPED}.")
    ],
    data: Data,
    report_path: Annotated[
        Path | None,
        typer.Option("--report", metavar="FILE", description="An HTML page with the full evaluation."),
    ] = None,
    studied: Annotated[
        int,
        typer.Option(
            ge=1, metavar="N", description="Images for the report's experiments on objective functions."
        ),
    ] = 30,
    control_path: Annotated[
        Path | None,
        typer.Option("--control", metavar="MODEL", description="Another model to set beside the groups."),
    ] = None,
    cascade: options.Cascade = None,
    seed: Seed = 0,
) -> None:
    """Measure a model on labelled images that it was not trained on."""
    from calibration.data.labels import read_labels
    from calibration.data.markups import check_point_count
    from calibration.evaluation import page
    from calibration.evaluation.fits import error_table, fit_samples, origins
    from calibration.evaluation.specialists import compare
    from tracker import load_model

    model, samples = load_model(None if str(model_path) == SHIPPED else model_path), read_labels(data)
    control = load_model(control_path) if control_path else None
    for checked in filter(None, (model, control)):
        check_point_count(samples, checked.markup)
    if report_path:
        check_output(report_path, "report", filter(None, (model_path, control_path, data)))
    comparison = None
    with progress_bars() as report:
        fits = fit_samples(model, samples, cascade, report)
        if control or model.groups or (model.appearance and any(sample.person for sample in samples)):
            comparison = compare(model, samples, control, report=report)
    _print_table(*error_table(fits, model.markup), f"In unit distances. {origins(fits)}")
    if comparison:
        _print_table(*comparison.summary(), "Means over people. Each fit starts from the labels' box.")
        if comparison.crossed:
            _print_table(
                *comparison.cross_table(), "Point-to-boundary error in %, by whose function is used."
            )
    if report_path:
        sections = page.fit_sections(model, samples, fits)
        if comparison:
            sections += page.specialist_sections(comparison)
        with progress_bars() as report:
            sections += page.study_sections(model, samples, fits, studied, seed, report)
        with replacing(report_path) as partial:
            title = f"{model_path.name} on {data.absolute().name}"
            partial.write_text(page.render_page(title, sections), "utf-8", "replace")
        say(f"Wrote {report_path}")


def _print_table(header: list[str], rows: list[list[str]], caption: str) -> None:
    table = Table(*map(plain, header), caption=caption)
    for row in rows:
        table.add_row(*map(plain, row))
    Console(markup=False, emoji=False).print(table)  # people's names are text
