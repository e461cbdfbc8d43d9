"""`haartrack calibrate train`."""

from pathlib import Path
from time import perf_counter
from typing import Annotated

import typer

from calibration.cli.common import Data, Seed, check_output, progress_bars, refuse_other_file
from tracker.cli.terminal import counted, say
from tracker.errors import HaartrackError

MAX_EFFORT = 100


def train(
    data: Data,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="MODEL", help="The model file to write.")],
    markup: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE",
            help="ibug68, muct76, bioid20, hand56 or a TOML file. Default: what suits the labels.",
        ),
    ] = None,
    groups: Annotated[
        str, typer.Option(metavar="G|auto", help="Groups of people with functions of their own; 1 for none.")
    ] = "auto",
    effort: Annotated[float, typer.Option(help="Scales the number of examples, and so the time.")] = 1.0,
    seed: Seed = 0,
) -> None:
    """Learn a model from labelled images."""
    if not 0 < effort <= MAX_EFFORT:
        raise HaartrackError(f"--effort must be above 0 and at most {MAX_EFFORT}, not {effort:g}")
    if groups != "auto" and not (groups.isdecimal() and int(groups) > 0):
        raise HaartrackError(f"--groups takes auto or a number from 1, not {groups!r}")
    from calibration.labels import read_labels
    from calibration.markups import choose_markup

    began, samples = perf_counter(), read_labels(data)
    chosen = choose_markup(samples, markup)
    refuse_other_file(out, ".haar")
    check_output(out, "model", [data])
    say(f"{counted(len(samples), 'labelled object')} with {chosen.point_count} points; markup {chosen.name}")

    from calibration.groups import add_groups
    from calibration.joint_learner import joint_recipe
    from calibration.train import train_model
    from tracker.model.model_file import save_model

    recipe = joint_recipe(len(samples), effort)
    with progress_bars() as report:
        model = train_model(samples, chosen, recipe, seed, report)
        save_model(model, out)  # so that a failure in the groups doesn't cost the training
        model = add_groups(model, samples, None if groups == "auto" else int(groups), seed, report)
    save_model(model, out)
    parts = f"{counted(len(model.stages), 'stage')} and {counted(len(model.groups), 'group')}"
    say(f"Learned {parts} in {perf_counter() - began:.0f} s; wrote {out} ({out.stat().st_size / 1e6:.1f} MB)")
