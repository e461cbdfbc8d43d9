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
from tracker.cli.terminal import counted, plain
from tracker.errors import HaartrackError

_LIVE_SECONDS = 10.0
# A file is tracked again until this much time has gone, and one that takes less than that at least thrice.
_REPEAT_S, _LEAST_PASSES = 5.0, 3


def bench(
    source: Annotated[
        str | None, typer.Argument(description="As for `track`. Default: the demo clip.")
    ] = None,
    seconds: Annotated[
        float | None,
        typer.Option(
            ge=0.001, description="How much of the source to read. Default: a whole file, 10 if live."
        ),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", description="Print JSON, with the processor and versions.")
    ] = False,
    size: options.Size = None,
    rate: options.Rate = None,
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
) -> None:
    """Time what `track` does with a source, by the same defaults, step by step."""
    tracking = options.tracker_options(
        model, group, person, box, cascade, min_face, adapt=adapt, smooth=smooth, signals=signals, fov=fov
    )
    began_s = time.perf_counter()
    load_tracker()
    from tracker.cli.timing import Pass, describe_machine, summarise
    from tracker.footage.stream import tracker_for
    from tracker.model.model_file import load_model
    from tracker.source import open_source

    tracking["model"] = load_model(model)
    load_s, spent_s = time.perf_counter() - began_s, []
    passes: list[Pass] = []
    with tempfile.TemporaryDirectory() as folder:
        clip = source or write_demo_clip(Path(folder, "demo.mp4"))
        while True:
            began_s = time.perf_counter()
            with (
                open_source(clip, size=options.parse_size(size), rate=rate) as frames,
                stop_on_signals(frames),
            ):
                tracker = tracker_for(frames, max_faces, **tracking)
                limit_s = seconds or (_LIVE_SECONDS if frames.live else math.inf)
                timed, stopped = Pass(frames, tracker, limit_s, Path(folder, "faces.csv")), frames.stopped
            if not (stopped and passes):
                passes.append(timed)
            spent_s.append(time.perf_counter() - began_s)
            if len(passes[0].steps_ms) < 2:
                raise HaartrackError(f"{frames.name}: too few frames to time after the warm-up")
            enough = sum(spent_s) >= _REPEAT_S and (len(passes) >= _LEAST_PASSES or spent_s[-1] >= _REPEAT_S)
            if enough or stopped or frames.live or not _can_be_read_again(clip):
                break
    figures = {
        "source": frames.name if source else "demo clip",
        "max_faces": tracker.max_faces,
        **summarise(passes),
    }
    figures["warm_up"]["load_s"] = load_s
    print(json.dumps(figures | describe_machine(tracker.model), indent=2) if as_json else _as_text(figures))


def _can_be_read_again(clip: str | Path) -> bool:
    """Unlike a pipe or a URL."""
    from tracker.source import is_url

    return not is_url(clip) and (Path(clip).is_file() or Path(clip).is_dir())


def _as_text(figures: dict[str, Any]) -> str:
    def listed(times_ms: dict[str, float]) -> str:
        return ", ".join(f"{name} {value:.3f}" for name, value in times_ms.items())

    def rate(key: str) -> str:
        return "{:,.0f} fps ({:,.0f} to {:,.0f})".format(figures[key], *figures["spread"][key])

    warm_up, passes = figures["warm_up"], figures["passes"]
    lines = {
        "Timed": f"what `track --out faces.csv` does, holding up to {counted(figures['max_faces'], 'face')}",
        "Source": "{source}, {width}x{height}, {frames} frames timed, {frames_with_faces} with a face".format(
            **figures
        ),
        "Tracking": rate("tracking_fps"),
        "Latency, ms": listed(figures["latency_ms"]),
        "Mean step, ms": listed(figures["step_ms"]),
        "End to end": rate("end_to_end_fps"),
        "Spread, in brackets": f"p10 to p90 of {passes} passes"
        if passes > 1
        else "p10 to p90 of one pass's fifths",
        "Warm-up, apart": "loading {load_s:.2f} s, then {frames} frames in {tracking_s:.3f} s".format(
            **warm_up
        ),
    }
    if live := figures.get("live"):
        lines["Source's own rate"] = f"{live['source_fps']:.1f} fps, {live['dropped']} dropped"
        lines["Capture to result, ms"] = listed(live["capture_to_result_ms"])
    return "\n".join(f"{name:<23}{plain(text)}" for name, text in lines.items())
