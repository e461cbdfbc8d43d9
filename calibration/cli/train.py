"""`haartrack calibrate train`."""

import os
from pathlib import Path
from time import perf_counter
from typing import Annotated, Any, Literal

import typer

from calibration.cli.common import Seed, check_output, progress_bars, refuse_other_file
from tracker.cli.options import option
from tracker.cli.terminal import counted, say
from tracker.errors import HaartrackError

MAX_EFFORT = 100
_SETS, _AGAIN, _TREES = "Several sets", "One part again", "Model trees"
_PART_OF = {"people": "appearance", "scenes": "detector", "speech": "speech", "groups": "groups"}


def train(
    data: Annotated[
        list[Path],
        typer.Argument(
            metavar="DATA...", description="Sets of labelled images: label files, or folders of labels."
        ),
    ],
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="MODEL", description="The model file to write.")
    ],
    weight: Annotated[
        list[str] | None,
        option(
            _SETS, "Draw each image of a set this many times as often. May be repeated.", metavar="DATA=N"
        ),
    ] = None,
    covered: Annotated[
        list[str] | None,
        option(
            _SETS,
            "Points out of sight in a whole set, as under masks. May be repeated.",
            metavar="DATA=3-13,30",
        ),
    ] = None,
    people: Annotated[
        list[str] | None,
        option(
            _SETS,
            "Learn who is who from a folder of photos for each person, or from labels. May be repeated; "
            f"join folders that share their names for people with {os.pathsep!r}.",
            metavar="DIR",
        ),
    ] = None,
    speech: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            exists=True,
            file_okay=False,
            description="Clips of one talking face each, with sound, to learn who speaks from.",
        ),
    ] = None,
    scenes: Annotated[
        Path | None,
        option(
            _SETS,
            "Whole photos with every object boxed, for the detector: a boxes.csv, or its folder.",
            metavar="FILE",
        ),
    ] = None,
    markup: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE",
            description="ibug68, muct76, bioid20, hand56 or a TOML file. Default: what suits the labels.",
        ),
    ] = None,
    groups: Annotated[
        str,
        typer.Option(
            metavar="G|auto",
            description="Groups, of head turns or of people, with functions of their own; 1 for none.",
        ),
    ] = "auto",
    effort: Annotated[
        float, typer.Option(description="Scales the number of examples, and so the time.")
    ] = 1.0,
    seed: Seed = 0,
    learner: Annotated[
        Literal["joint", "model-tree"],
        typer.Option(description="joint is the shipped model's; model-tree the thesis's."),
    ] = "joint",
    only: Annotated[
        list[str] | None,
        option(_AGAIN, "Learn only this part of the --from model. May be repeated.", metavar="PART"),
    ] = None,
    base: Annotated[
        Path | None, option(_AGAIN, "The model that has the other parts.", "--from", metavar="MODEL")
    ] = None,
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
    if bool(only) != bool(base):
        raise HaartrackError("--only and --from go together")
    if only:
        given = {
            "markup": markup,
            "people": people,
            "scenes": scenes,
            "speech": speech,
            "groups": groups != "auto",
        }
        _refuse_unused(only, [name for name, value in given.items() if value])
        if "speech" in only and not speech:
            raise HaartrackError("--only speech needs --speech")
    from calibration.cli.sets import read_sets
    from calibration.data.labels.scenes import read_scenes
    from calibration.data.markups import check_point_count, choose_markup
    from calibration.data.portraits import read_people
    from tracker.model.model_file import load_model, save_model

    began, sets = perf_counter(), read_sets(data, weight or [], covered or [])
    samples, earlier = (
        [sample for each in sets for sample in each.samples],
        load_model(base) if base else None,
    )
    chosen = earlier.markup if earlier else choose_markup(samples, markup)
    check_point_count(samples, chosen)
    portraits = read_people([list(map(Path, each.split(os.pathsep))) for each in people or ()])
    boxed = read_scenes(scenes) if scenes else []
    if "detector" in (only or ()) and chosen.is_face and not boxed:
        raise HaartrackError(
            "a detector of faces needs --scenes; without one, a model uses the shipped detector"
        )
    refuse_other_file(out, ".haar")
    check_output(out, "model", data)
    say(f"{counted(len(samples), 'labelled object')} with {chosen.point_count} points; markup {chosen.name}")

    from calibration.learners.joint.learner import joint_recipe
    from calibration.learners.workshop import clear_workshop
    from calibration.model_tree import tree_recipe
    from calibration.train import PARTS, train_model

    if unknown := set(only or ()) - set(PARTS):
        raise HaartrackError(f"--only takes one of {', '.join(PARTS)}, not {unknown.pop()!r}")
    if learner == "joint":
        recipe = joint_recipe(chosen, len(samples), effort)
    else:
        recipe = tree_recipe(len(samples), effort, **tree_options)
    count, folder = None if groups == "auto" else int(groups), out.with_name(f"{out.name}.training")
    if folder.is_dir():
        say(f"Taking up the work in {folder}")
    with progress_bars() as report:
        model = train_model(
            sets,
            chosen,
            recipe,
            count,
            seed,
            people=portraits,
            scenes=boxed,
            base=earlier,
            parts=only or PARTS,
            folder=folder,
            speech=speech,
            report=report,
        )
    save_model(model, out)
    clear_workshop(folder)
    parts = f"{counted(len(model.all_stages), 'stage')} and {counted(len(model.groups), 'group')}"
    say(f"Learned {parts} in {perf_counter() - began:.0f} s; wrote {out} ({out.stat().st_size / 1e6:.1f} MB)")


def _refuse_unused(parts: list[str], options: list[str]) -> None:
    for name in options:
        if name == "markup":
            raise HaartrackError("--markup can't change the markup of the --from model")
        if _PART_OF[name] not in parts:
            raise HaartrackError(f"--{name} needs --only {_PART_OF[name]}")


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
