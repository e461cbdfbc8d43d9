"""One source tracked to its outputs, with progress, a window and a summary."""

import math
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tracker.cli.stopping import stop_on_signals
from tracker.cli.terminal import INCOMPLETE, counted, progress_bar, say, say_error, wrote
from tracker.errors import HaartrackError
from tracker.files.ledger import Ledger
from tracker.footage.result import Result
from tracker.footage.stream import track_frames, tracker_for
from tracker.sinks.base import Sink
from tracker.sinks.live.views import NO_FEEDS, Feeds, open_views
from tracker.sinks.live.window import has_screen
from tracker.sinks.outputs import Output, check_outputs, diversion
from tracker.sinks.recording import Summary, limit_reached, record
from tracker.source import Source
from tracker.source.live import Live

_PROGRESS_EVERY_S = 0.2


class _Progress(Sink):
    def __init__(self, source: Source, update: Callable[[float, str], None]) -> None:
        self._source, self._update, self._due_s = source, update, 0.0

    def write(self, result: Result) -> None:
        if (now_s := time.perf_counter()) >= self._due_s:
            self._due_s, note = now_s + _PROGRESS_EVERY_S, counted(len(result.faces), "face")
            if result.frame.captured_s is not None:
                latency_ms = 1000 * (now_s - result.frame.captured_s)
                note += f", latency {latency_ms:.1f} ms, {self._source.dropped} dropped"
            self._update(result.timestamp_s - self._source.options.start_s, note)


def tracker_files(tracking: dict[str, Any]) -> Iterable[Path]:
    return filter(None, (tracking.get("model"), tracking.get("cascade"), *tracking.get("persons", ())))


def run(
    source: Source,
    tracking: dict[str, Any],
    max_faces: int | None,
    outputs: list[Output],
    show: bool | None,
    feeds: Feeds = NO_FEEDS,
    ledger: Ledger | None = None,
    speaking: bool = False,
) -> int:
    """Returns the exit code. With `show` None, a camera gets a window if there is a screen."""
    inputs = [] if source.live else [Path(source.name)]
    check_outputs(outputs, [*inputs, *tracker_files(tracking)])
    window = (show or (show is None and source.is_camera)) and has_screen()
    if show and not window:
        raise HaartrackError("--show needs a screen, and an OpenCV wheel that is not headless")
    if isinstance(source, Live) and source.granted:
        say(f"{source.name} granted {source.granted}")
    if not (outputs or window or feeds):
        say("Nothing will be saved: add --out faces.csv, --video overlay.mp4 or --show.")
    in_tables = tracking.get("signals", False)
    tracker = tracker_for(source, max_faces, **tracking | {"signals": in_tables or window or bool(feeds.vmc)})
    length_s = min(source.duration_s or math.inf, source.options.end_s) - source.options.start_s
    with ExitStack() as stack:
        signals = stack.enter_context(stop_on_signals(source))
        views = open_views(stack, source, tracker, window, feeds)
        update = stack.enter_context(
            progress_bar(Path(source.name).name, length_s if length_s < math.inf else None)
        )
        results = track_frames(source, tracker)
        views.append(_Progress(source, update))
        summary = record(
            source,
            results,
            tracker.model,
            outputs,
            views,
            inputs=inputs,
            ledger=ledger,
            signals=in_tables,
            speaking=speaking,
        )
    if summary.reader_left:
        return 0
    say(_describe(source, summary))
    say_notes(summary, None if source.is_camera and not max_faces else tracker.max_faces)
    if summary.broke:
        say_error(summary.broke)
        return INCOMPLETE
    return 128 + signals[0] if signals and not source.live else 0


def say_notes(summary: Summary, max_faces: int | None) -> None:
    """`max_faces` is None where the limit is the point, as with a camera that follows its user."""
    for note in limit_reached(summary.most_faces, max_faces) + summary.notes:
        say(note)
    for output, path in summary.written.items():
        for note in diversion(output.path, path):
            say(note)


def _describe(source: Source, summary: Summary) -> str:
    frames = max(1, summary.frames)
    facts = [counted(summary.frames, "frame"), f"{summary.frames_with_faces:,} with a face"]
    facts += [counted(len(summary.face_ids), "id"), counted(summary.shots, "shot"), f"{summary.fps:,.0f} fps"]
    if isinstance(source, Live):
        facts += [f"latency {1000 * summary.latency_s / frames:.1f} ms", f"{source.dropped:,} dropped"]
        facts += [counted(source.reconnections, "reconnection")] if source.reconnections else []
    elif source.stopped:
        facts.append(f"stopped at {summary.last_timestamp_s:.2f} s")
    if source.damaged:
        facts.append(f"{source.damaged:,} damaged")
    return f"{source.name}: {', '.join(facts)}{wrote(summary.written.values())}"
