"""`haartrack calibrate prelabel`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from calibration.cli.common import progress_bars
from tracker.cli import options
from tracker.cli.terminal import counted, say


def prelabel(
    clip: Annotated[Path, typer.Argument(metavar="CLIP", description="A video file, or a folder of photos.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", description="A new or empty folder.")],
    label_format: Annotated[
        Literal["coco", "csv", "dlib", "pts"],
        typer.Option("--format", description="coco is for CVAT, dlib for imglab."),
    ] = "coco",
    frames: Annotated[
        int, typer.Option(ge=1, le=10_000, metavar="N", description="The most frames to pick.")
    ] = 20,
    max_faces: options.MaxFaces = None,
    min_face: options.MinFace = None,
    model: options.ModelPath = None,
    box: options.Box = None,
    cascade: options.Cascade = None,
) -> None:
    """Write varied frames with the model's fits as labels, to correct in a labelling tool."""
    tracking = options.tracker_options(model, "auto", None, box, cascade, min_face, smooth=False)
    from calibration.data.prelabel import prelabel as write_prelabels
    from tracker import Tracker
    from tracker.footage.stream import FACES_IN_A_FILE

    tracker = Tracker(max_faces or FACES_IN_A_FILE, **tracking)
    with progress_bars() as report:
        count = write_prelabels(clip, out, tracker, frames, label_format, report)
    say(f"Wrote {counted(count, 'model-labelled frame')} to {out}")
