"""`haartrack bench`."""

import json
import math
import tempfile
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from tracker.cli import options
from tracker.cli.demo import write_demo_clip
from tracker.cli.startup import load_tracker
from tracker.cli.stopping import stop_on_signals
from tracker.cli.terminal import plain
from tracker.errors import HaartrackError

_LIVE_SECONDS = 10.0


def bench(
    source: Annotated[str | None, typer.Argument(help="As for `track`. Default: the demo clip.")] = None,
    seconds: Annotated[
        float | None,
        typer.Option(min=0.001, help="How much of the source to read. Default: a whole file, 10 if live."),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON, with the processor and versions.")
    ] = False,
    size: options.Size = None,
    rate: options.Rate = None,
    max_faces: Annotated[
        int, options.option("Tracker", "The most faces to hold.", min=1, show_default=True)
    ] = 1,
    min_face: options.MinFace = None,
    model: options.ModelPath = None,
    group: options.Group = "auto",
    person: options.Persons = None,
    adapt: options.Adapt = False,
    box: options.Box = None,
    cascade: options.Cascade = None,
) -> None:
    """Measure the tracker's speed on this computer, step by step."""
    tracking = options.tracker_options(
        model, group, person, box, cascade, min_face, max_faces=max_faces, adapt=adapt
    )
    began_s = time.perf_counter()
    load_tracker()
    from tracker.cli.timing import describe_machine, time_tracking
    from tracker.source import open_source
    from tracker.track.tracker import Tracker

    tracker = Tracker(**tracking)
    load_s = time.perf_counter() - began_s
    with tempfile.TemporaryDirectory() as folder:
        clip = source or write_demo_clip(Path(folder, "demo.mp4"))
        # One decoding thread, or most of its time would be hidden behind the other steps.
        with (
            open_source(clip, size=options.parse_size(size), rate=rate, threads=1) as frames,
            stop_on_signals(frames),
        ):
            limit_s = seconds or (_LIVE_SECONDS if frames.live else math.inf)
            figures = time_tracking(frames, tracker, limit_s, Path(folder, "faces.csv"))
    if figures is None:
        raise HaartrackError(f"{frames.name}: too few frames to time after the warm-up")
    figures = {"source": frames.name if source else "demo clip", **figures}
    figures["warm_up"]["load_s"] = load_s
    print(json.dumps(figures | describe_machine(tracker.model), indent=2) if as_json else _as_text(figures))


def _as_text(figures: dict[str, Any]) -> str:
    def listed(times_ms: dict[str, float]) -> str:
        return ", ".join(f"{name} {value:.3f}" for name, value in times_ms.items())

    warm_up = figures["warm_up"]
    lines = {
        "Source": "{source}, {width}x{height}, {frames} frames timed, {frames_with_faces} with a face".format(
            **figures
        ),
        "Tracking": f"{figures['tracking_fps']:,.0f} fps",
        "Latency, ms": listed(figures["latency_ms"]),
        "Mean step, ms": listed(figures["step_ms"]),
        "End to end": f"{figures['end_to_end_fps']:,.1f} fps",
        "Warm-up, apart": "loading {load_s:.2f} s, then {frames} frames in {tracking_s:.3f} s".format(
            **warm_up
        ),
    }
    if live := figures.get("live"):
        lines["Source's own rate"] = f"{live['source_fps']:.1f} fps, {live['dropped']} dropped"
        lines["Capture to result, ms"] = listed(live["capture_to_result_ms"])
    return "\n".join(f"{name:<23}{plain(text)}" for name, text in lines.items())
