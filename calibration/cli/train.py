"""`haartrack calibrate train`."""

from pathlib import Path
from time import perf_counter
from typing import Annotated, Any, Literal

import typer

from calibration.cli.common import Data, Seed, check_output, progress_bars, refuse_other_file
from tracker.cli.options import option
from tracker.cli.terminal import counted, say
from tracker.errors import HaartrackError

MAX_EFFORT = 100
_TREES = "Model trees"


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
    learner: Annotated[
        Literal["joint", "model-tree"],
        typer.Option(help="joint is the shipped model's; model-tree the thesis's."),
    ] = "joint",
    target: Annotated[
        Literal["signed", "distance"] | None,
        option(_TREES, "dx and dy (the default), or the plain distance."),
    ] = None,
    channels: Annotated[
        str | None,
        option(_TREES, "Any of grey, gradients, skin, lip. Default: grey,gradients.", metavar="LIST"),
    ] = None,
    layout: Annotated[
        Literal["grid", "circles"] | None, option(_TREES, "Where features lie around a point. Default: grid.")
    ] = None,
    radii: Annotated[
        str | None,
        option(_TREES, "Learning radii in object widths. Default: 0.25,0.11,0.05.", metavar="LIST"),
    ] = None,
) -> None:
    """Learn a model from labelled images."""
    if not 0 < effort <= MAX_EFFORT:
        raise HaartrackError(f"--effort must be above 0 and at most {MAX_EFFORT}, not {effort:g}")
    if groups != "auto" and not (groups.isdecimal() and int(groups) > 0):
        raise HaartrackError(f"--groups takes auto or a number from 1, not {groups!r}")
    tree_options = _tree_options(target, channels, layout, radii)
    if tree_options and learner != "model-tree":
        raise HaartrackError(f"--{next(iter(tree_options))} needs --learner model-tree")
    from calibration.data.labels import read_labels
    from calibration.data.markups import choose_markup

    began, samples = perf_counter(), read_labels(data)
    chosen = choose_markup(samples, markup)
    refuse_other_file(out, ".haar")
    check_output(out, "model", [data])
    say(f"{counted(len(samples), 'labelled object')} with {chosen.point_count} points; markup {chosen.name}")

    from calibration.learners.joint.learner import joint_recipe
    from calibration.model_tree import tree_recipe
    from calibration.specialise.groups import add_groups, group_counts
    from calibration.train import train_model
    from tracker.model.model_file import save_model

    count = None if groups == "auto" else int(groups)
    group_counts(samples, count)  # refuse now, not after the training
    if learner == "joint":
        recipe = joint_recipe(chosen, len(samples), effort)
    else:
        recipe = tree_recipe(len(samples), effort, **tree_options)
    with progress_bars() as report:
        model = add_groups(train_model(samples, chosen, recipe, seed, report), samples, count, seed, report)
    save_model(model, out)
    parts = f"{counted(len(model.all_stages), 'stage')} and {counted(len(model.groups), 'group')}"
    say(f"Learned {parts} in {perf_counter() - began:.0f} s; wrote {out} ({out.stat().st_size / 1e6:.1f} MB)")


def _tree_options(
    target: str | None, channels: str | None, layout: str | None, radii: str | None
) -> dict[str, Any]:
    """Those that were given, as keywords for `tree_recipe`."""
    try:
        numbers = None if radii is None else [float(radius) for radius in radii.split(",")]
    except ValueError:
        raise HaartrackError(f"--radii takes numbers, such as 0.2,0.05, not {radii!r}") from None
    names = None if channels is None else channels.lower().replace("gray", "grey").replace(",", " ").split()
    given = {"target": target, "channels": names, "layout": layout, "radii": numbers}
    return {name: value for name, value in given.items() if value is not None}
