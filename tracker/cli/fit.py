"""`haartrack fit`."""

from pathlib import Path
from typing import Annotated

import typer

from tracker.cli import options
from tracker.cli.startup import load_tracker


def fit(
    images: Annotated[
        list[Path], typer.Argument(metavar="IMAGE...", description="Photos, or folders of them.")
    ],
    out: options.Tables = None,
    draw: Annotated[
        Path | None, options.option("Outputs", "A folder for the photos with their faces drawn.")
    ] = None,
    crops: options.Crops = None,
    max_faces: options.MaxFaces = None,
    min_face: options.MinFace = None,
    model: options.ModelPath = None,
    group: options.Group = "auto",
    person: options.Persons = None,
    box: options.Box = None,
    cascade: options.Cascade = None,
    signals: options.Signals = False,
    fov: options.Fov = None,
) -> None:
    """Find the faces in still images. With no output named, prints JSON Lines."""
    tracking = options.tracker_options(model, group, person, box, cascade, min_face, signals=signals, fov=fov)
    load_tracker()
    from tracker.cli.stills import fit_stills
    from tracker.sinks.outputs import STDOUT, list_outputs

    outputs = list_outputs(out, drawings=draw, crops=crops) or list_outputs([STDOUT])
    raise typer.Exit(fit_stills(images, tracking, max_faces, outputs))
