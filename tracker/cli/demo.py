"""`haartrack demo`."""

from pathlib import Path
from typing import Annotated

import typer

from tracker.cli.startup import load_tracker


def demo(
    out_dir: Annotated[Path, typer.Option(description="Where the clip and its results go.")] = Path(
        "haartrack-demo"
    ),
    show: Annotated[
        bool | None, typer.Option(description="Open a window. The default where there is a screen.")
    ] = None,
) -> None:
    """Render a clip of a moving portrait and track it. Needs no camera, file or screen."""
    load_tracker()
    from tracker.cli.run import run
    from tracker.files.atomic import Staged
    from tracker.files.ledger import ledger_for
    from tracker.sinks.live.window import has_screen
    from tracker.sinks.outputs import list_outputs
    from tracker.source import open_source

    outputs = list_outputs(
        [out_dir / "faces.csv"], video=out_dir / "overlay.mp4", report=out_dir / "report.html"
    )
    with ledger_for(out_dir, [["the demo"]]) as ledger:
        with Staged(out_dir / "demo.mp4") as staged:
            _render(staged.partial)
            clip = ledger.commit(staged, "video")
        with open_source(clip) as source:
            window = has_screen() if show is None else show
            raise typer.Exit(run(source, {}, None, outputs, window, ledger=ledger))


def write_demo_clip(path: Path, frame_count: int | None = None) -> Path:
    from tracker.files.atomic import replacing

    with replacing(path) as partial:
        _render(partial, frame_count)
    return path


def _render(path: Path, frame_count: int | None = None) -> None:
    from tracker.sinks.video.encoder import H264Writer
    from tracker.source.demo import DEMO_RATE, DEMO_SECONDS, demo_frames

    writer = H264Writer(path, ".mp4", DEMO_RATE, marked=False)
    for index, image in enumerate(demo_frames(frame_count or DEMO_RATE * DEMO_SECONDS)):
        writer.write(image, index / DEMO_RATE)
    writer.finish()
