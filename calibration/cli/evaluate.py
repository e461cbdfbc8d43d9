"""`haartrack calibrate evaluate`."""

from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

from calibration.cli.common import Data, Seed, check_output, progress_bars
from tracker.cli import options
from tracker.cli.terminal import say
from tracker.sinks.atomic import replacing

SHIPPED = "shipped"


def evaluate(
    model_path: Annotated[
        Path, typer.Argument(metavar="MODEL", help=f"A model file, or the word {SHIPPED}.")
    ],
    data: Data,
    report_path: Annotated[
        Path | None, typer.Option("--report", metavar="FILE", help="An HTML page with the full evaluation.")
    ] = None,
    studied: Annotated[
        int,
        typer.Option(min=1, metavar="N", help="Images for the report's experiments on objective functions."),
    ] = 30,
    cascade: options.Cascade = None,
    seed: Seed = 0,
) -> None:
    """Measure a model on labelled images that it was not trained on."""
    from calibration.evaluation.fits import error_table, fit_samples, origins
    from calibration.labels import read_labels
    from calibration.markups import check_point_count
    from tracker import load_model

    model, samples = load_model(None if str(model_path) == SHIPPED else model_path), read_labels(data)
    check_point_count(samples, model.markup)
    if report_path:
        check_output(report_path, "report", [model_path, data])
    with progress_bars() as report:
        fits = fit_samples(model, samples, cascade, report)
    header, rows = error_table(fits, model.markup)
    table = Table(*header, caption=f"In unit distances. {origins(fits)}")
    for row in rows:
        table.add_row(*row)
    Console().print(table)
    if report_path:
        from calibration.evaluation.page import fit_sections, render_page, study_sections

        with progress_bars() as report:
            sections = fit_sections(model, samples, fits) + study_sections(
                model, samples, fits, studied, seed, report
            )
        with replacing(report_path) as partial:
            partial.write_text(
                render_page(f"{model_path.name} on {data.absolute().name}", sections), "utf-8", "replace"
            )
        say(f"Wrote {report_path}")
