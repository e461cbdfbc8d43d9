"""`haartrack calibrate person`."""

from pathlib import Path
from time import perf_counter
from typing import Annotated

import typer

from calibration.cli.common import Seed, check_output, refuse_other_file
from tracker.cli.terminal import counted, say
from tracker.errors import HaartrackError


def person(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE",
            description="Labelled images, or a clip, photos or a camera number without labels.",
        ),
    ],
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="PROFILE", description="The .person file to write.")
    ],
    name: Annotated[
        str | None,
        typer.Option(description="The person's id in the labels, and name in outputs. Default: the file's."),
    ] = None,
    seconds: Annotated[
        float, typer.Option(ge=0.5, le=120, description="How much of a clip or camera to use.")
    ] = 5.0,
    model_path: Annotated[
        Path | None,
        typer.Option("--model", metavar="FILE", description="A model in place of the shipped one."),
    ] = None,
    seed: Seed = 0,
) -> None:
    """Learn one person's own objective function."""
    began = perf_counter()
    from calibration.data.labels import holds_labels
    from calibration.specialise.one_person import labelled_crops, photo_crops
    from calibration.specialise.persons import learn_profile, model_labelled_crops
    from tracker import load_model
    from tracker.model.profile import save_profile
    from tracker.source import is_camera, is_url, open_source

    model, path = load_model(model_path), Path(source)
    refuse_other_file(out, ".person")
    check_output(out, "profile", [path])
    left_out = 0
    if holds_labels(path):
        (crops, left_out), kind = labelled_crops(model, path, name), "labelled image"
    elif path.is_dir():
        (crops, left_out), kind = photo_crops(model, path, name), "model-labelled photo"
    else:
        if is_camera(source) or is_url(source):
            say(f"Watching for {seconds:g} s: talk, and turn your head a little.")
        with open_source(source, end_s=seconds) as frames:
            pictures = ((frame.picture(model.needs_colour), frame.timestamp_s) for frame in frames)
            crops, kind = model_labelled_crops(model, pictures), "model-labelled frame"
        if not crops:
            raise HaartrackError(f"{frames.name}: no face is clearly in view in the first {seconds:g} s")
    if left_out:
        say(f"Left out {counted(left_out, 'face')} unlike the one that is seen most")
    save_profile(learn_profile(model, crops, name or out.stem, seed), out)
    say(f"Learned from {counted(len(crops), kind)} in {perf_counter() - began:.1f} s; wrote {out}")
