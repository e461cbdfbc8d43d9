"""`haartrack demo`."""

from pathlib import Path
from typing import Annotated

import typer

from tracker.cli.startup import load_tracker


def demo(
    out_dir: Annotated[Path, typer.Option(help="Where the clip and its results go.")] = Path(
        "haartrack-demo"
    ),
    show: Annotated[
        bool | None, typer.Option(help="Open a window. The default where there is a screen.")
    ] = None,
) -> None:
    """Render a clip of a moving portrait and track it. Needs no camera, file or screen."""
    load_tracker()
    from tracker.cli.run import run
    from tracker.sinks.live.window import has_screen
    from tracker.sinks.outputs import list_outputs
    from tracker.source import open_source

    outputs = list_outputs(
        [out_dir / "faces.csv"], video=out_dir / "overlay.mp4", report=out_dir / "report.html"
    )
    with open_source(write_demo_clip(out_dir / "demo.mp4")) as source:
        raise typer.Exit(run(source, {}, None, outputs, has_screen() if show is None else show))


def write_demo_clip(path: Path, frame_count: int | None = None) -> Path:
    from tracker.files.atomic import replacing
    from tracker.sinks.video.encoder import H264Writer
    from tracker.source.demo import DEMO_RATE, DEMO_SECONDS, demo_frames

    with replacing(path) as partial:
        writer = H264Writer(partial, path.suffix, DEMO_RATE, marked=False)
        for index, image in enumerate(demo_frames(frame_count or DEMO_RATE * DEMO_SECONDS)):
            writer.write(image, index / DEMO_RATE)
        writer.finish()
    return path
