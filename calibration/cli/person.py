"""`haartrack calibrate person`."""

from pathlib import Path
from time import perf_counter
from typing import Annotated

import typer

from calibration.cli.common import Seed, check_output, refuse_other_file
from tracker.cli.terminal import counted, say
from tracker.errors import HaartrackError

_LABEL_SUFFIXES = (".pts", ".csv", ".xml", ".json")


def person(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE", help="Labelled images, or a clip, photos or a camera number without labels."
        ),
    ],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="PROFILE", help="The .person file to write.")],
    name: Annotated[
        str | None,
        typer.Option(help="The person's id in the labels, and name in outputs. Default: the file's."),
    ] = None,
    seconds: Annotated[
        float, typer.Option(min=0.5, max=120, help="How much of a clip or camera to use.")
    ] = 5.0,
    model_path: Annotated[
        Path | None, typer.Option("--model", metavar="FILE", help="A model in place of the shipped one.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Learn one person's own objective function."""
    began = perf_counter()
    from calibration.data.dataset import load_crops
    from calibration.data.labels import read_labels
    from calibration.specialise.persons import learn_profile, model_labelled_crops
    from tracker import load_model
    from tracker.model.profile import save_profile
    from tracker.source import is_camera, is_url, open_source

    model, path = load_model(model_path), Path(source)
    refuse_other_file(out, ".person")
    check_output(out, "profile", [path])
    if _holds_labels(path):
        samples = read_labels(path)
        people = {sample.person for sample in samples}
        if len(people) > 1:
            if name not in people:
                raise HaartrackError(
                    f"{path}: shows {len(people)} people, so give one of their ids as --name"
                )
            samples = [sample for sample in samples if sample.person == name]
        crops, kind = load_crops(samples, model.markup, model.needs_colour), "labelled image"
    else:
        if is_camera(source) or is_url(source):
            say(f"Watching for {seconds:g} s: talk, and turn your head a little.")
        with open_source(source, end_s=seconds) as frames:
            pictures = ((frame.picture(model.needs_colour), frame.timestamp_s) for frame in frames)
            crops, kind = model_labelled_crops(model, pictures), "model-labelled frame"
        if not crops:
            raise HaartrackError(f"{frames.name}: no face is clearly in view in the first {seconds:g} s")
    save_profile(learn_profile(model, crops, name or out.stem, seed), out)
    say(f"Learned from {counted(len(crops), kind)} in {perf_counter() - began:.1f} s; wrote {out}")


def _holds_labels(path: Path) -> bool:
    return any(
        file.suffix.lower() in _LABEL_SUFFIXES for file in (path.rglob("*") if path.is_dir() else [path])
    )
