"""`haartrack track`: its options, and the choice between one source and an archive."""

import math
from pathlib import Path
from typing import Annotated, Any

import typer

from tracker.cli import options
from tracker.cli.options import option
from tracker.cli.startup import load_tracker
from tracker.errors import HaartrackError
from tracker.opencv import require_opencv


def track(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE...",
            description="A video, a folder of images, a camera number or a URL. With --out-dir, many clips.",
        ),
    ],
    out: options.Tables = None,
    video: Annotated[
        Path | None, option("Outputs", "An H.264 overlay (.mp4), with the source's sound.", metavar="FILE")
    ] = None,
    report: Annotated[
        Path | None, option("Outputs", "A self-contained .html page about the clip.", metavar="FILE")
    ] = None,
    crops: options.Crops = None,
    tracks: Annotated[
        Path | None,
        option("Outputs", "A .csv with a row for each track: who, when, and speaking time.", metavar="FILE"),
    ] = None,
    clips: Annotated[
        Path | None, option("Outputs", "A folder for a face-centred video of each track.", metavar="DIR")
    ] = None,
    speaking: Annotated[
        bool, option("Outputs", "Add a score for speech to the tables and the overlay.", "--speaking")
    ] = False,
    show: Annotated[bool | None, option("Outputs", "Open a window. The default for a camera.")] = None,
    opentrack: Annotated[
        str | None, option("Outputs", "Send head pose to opentrack.", metavar="HOST:PORT")
    ] = None,
    vmc: Annotated[
        str | None, option("Outputs", "Send head, eyes and blendshapes to an avatar.", metavar="HOST:PORT")
    ] = None,
    vmc_presets: Annotated[
        bool, option("Outputs", "For a VRM avatar that lacks ARKit's blendshapes.", "--vmc-presets")
    ] = False,
    start: Annotated[str | None, option("Source", "Begin here: 90, or 1:30.", metavar="TIME")] = None,
    end: Annotated[str | None, option("Source", "Stop here; also bounds a live run.", metavar="TIME")] = None,
    size: options.Size = None,
    rate: options.Rate = None,
    mirror: Annotated[bool, option("Source", "Flip the picture, but not the feeds.", "--mirror")] = False,
    max_faces: options.MaxFaces = None,
    min_face: options.MinFace = None,
    model: options.ModelPath = None,
    group: options.Group = "auto",
    person: options.Persons = None,
    adapt: options.Adapt = False,
    smooth: options.Smooth = True,
    box: options.Box = None,
    cascade: options.Cascade = None,
    signals: options.Signals = False,
    fov: options.Fov = None,
    out_dir: Annotated[
        Path | None, option("Archives", "Track many clips, into this folder.", metavar="DIR")
    ] = None,
    formats: Annotated[
        list[str] | None,
        option(
            "Archives",
            "csv (the default), jsonl, npz, mp4, html, crops, clips or tracks. May be repeated.",
            "--format",
            metavar="FORMAT",
        ),
    ] = None,
    jobs: Annotated[
        int | None, option("Archives", "Clips at once. Default: one for each core.", ge=1, metavar="N")
    ] = None,
    scheduler: Annotated[
        str | None, option("Archives", "Run on this Dask cluster.", metavar="ADDRESS")
    ] = None,
) -> None:
    """Follow the faces in a video, a camera or a stream, or in a whole archive of clips."""
    tracking = options.tracker_options(
        model, group, person, box, cascade, min_face, adapt=adapt, smooth=smooth, signals=signals, fov=fov
    )
    times = {"start_s": options.parse_time(start, 0.0), "end_s": options.parse_time(end, math.inf)}
    reading: dict[str, Any] = times | {"mirror": mirror, "size": options.parse_size(size), "rate": rate}
    if vmc_presets and not vmc:
        raise HaartrackError("--vmc-presets needs --vmc")
    require_opencv()
    if out_dir is not None:
        if out or video or report or crops or tracks or clips or show or opentrack or vmc:
            raise HaartrackError("--out-dir names the files itself: choose what it writes with --format")
        load_tracker()
        from tracker.cli.archive import track_archive

        raise typer.Exit(
            track_archive(sources, out_dir, formats, reading, tracking, max_faces, jobs, scheduler, speaking)
        )
    if len(sources) > 1 or formats or jobs or scheduler:
        raise HaartrackError("several sources, --format, --jobs and --scheduler need --out-dir")

    from tracker.source import open_source

    with open_source(sources[0], **reading) as source:
        load_tracker()
        from tracker.cli.run import run
        from tracker.sinks.live.views import Feeds
        from tracker.sinks.outputs import list_outputs

        outputs = list_outputs(out, video=video, report=report, crops=crops, tracks=tracks, clips=clips)
        feeds = Feeds(opentrack, vmc, vmc_presets)
        raise typer.Exit(run(source, tracking, max_faces, outputs, show, feeds, speaking=speaking))
