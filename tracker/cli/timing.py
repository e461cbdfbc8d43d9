"""The measurements behind `haartrack bench`."""

import os
import platform
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from importlib.metadata import version
from pathlib import Path
from time import perf_counter
from typing import Any

import cv2
import numpy as np

from tracker.arrays import Array
from tracker.footage.stream import track_frames
from tracker.model.model import Model
from tracker.sinks.tables.text import CsvTable
from tracker.source import Frame, Source
from tracker.track.tracker import Tracker

# The first frames find the face and load the compiled code, once for a whole run.
WARM_UP_FRAMES = 5
_CORE_STEPS = ("locate", "features", "regress")
_PARTS = 5  # of a single pass, for its spread


class Pass:
    """The times of one run of `track` to a CSV file.

    Results may come later than their frames, so a frame's tracking is all the time from its arrival to the
    call for the next one, less any writing.
    """

    def __init__(self, source: Source, tracker: Tracker, limit_s: float, csv_path: Path) -> None:
        self.live, self.with_faces = source.live, 0
        self.marks: list[tuple[int, float]] = []  # each live frame's index, and its time of capture
        self.waits_s: list[float] = []  # from capture to result
        self.core_s: dict[str, float] = {}
        self._rows: list[list[float]] = []  # when it was asked for and arrived, and the writing since
        with ExitStack() as stack:
            table = CsvTable(csv_path.open("wb", 1 << 16), tracker.model, source.live, tracker.signals)
            stack.enter_context(closing(table))
            source.pass_through(lambda frames: self._clocked(frames, tracker, limit_s, stack))
            for number, result in enumerate(track_frames(source, tracker)):
                tracked_s = perf_counter()
                table.write(result)
                self._rows[-1][2] += perf_counter() - tracked_s
                if number >= WARM_UP_FRAMES:
                    self.with_faces += bool(result.faces)
                    if captured_s := result.frame.captured_s:
                        self.marks.append((result.frame.index, captured_s))
                        self.waits_s.append(tracked_s - captured_s)
            ended_s = perf_counter()
        asked_s, arrived_s, write_s = np.reshape(self._rows, (-1, 3)).T
        track_s = np.append(asked_s[1:], ended_s - self._ending_s) - arrived_s - write_s
        self.warm_up_s = track_s[:WARM_UP_FRAMES].sum()
        self.steps_ms = 1000 * np.column_stack([arrived_s - asked_s, track_s, write_s])[WARM_UP_FRAMES:]

    def _clocked(
        self, frames: Iterator[Frame], tracker: Tracker, limit_s: float, stack: ExitStack
    ) -> Generator[Frame]:
        asked_s, end_s, self._ending_s = perf_counter(), np.inf, 0.0
        for frame in frames:
            if len(self._rows) == WARM_UP_FRAMES:
                self.core_s, end_s = stack.enter_context(tracker.timed()), frame.timestamp_s + limit_s
            self.shape = frame.pixels.shape
            self._rows.append([asked_s, perf_counter(), 0.0])
            yield frame
            asked_s = perf_counter()
            if frame.timestamp_s >= end_s:
                break
        self._ending_s = perf_counter() - asked_s


def summarise(passes: Sequence[Pass]) -> dict[str, Any]:
    """Of the middle half of the passes, by their time: the others met a cold cache or another program."""
    ranked, first = sorted(passes, key=lambda each: each.steps_ms.sum()), passes[0]
    left_out = (len(ranked) + 1) // 4
    usual = ranked[left_out : len(ranked) - left_out]
    steps_ms = np.vstack([each.steps_ms for each in usual])
    decode_ms, track_ms, write_ms = steps_ms.mean(0)
    core_ms = {step: 1000 * sum(each.core_s[step] for each in usual) / len(steps_ms) for step in _CORE_STEPS}
    frames = len(first.steps_ms)
    parts = (
        [each.steps_ms for each in passes] if passes[1:] else np.array_split(steps_ms, min(_PARTS, frames))
    )
    rates = 1000 / np.array([(part[:, 1].mean(), part.sum(1).mean()) for part in parts])
    tracking_fps, end_to_end_fps = np.percentile(rates, (10, 90), axis=0).T.tolist()
    figures = {
        "width": first.shape[1],
        "height": first.shape[0],
        "frames": frames,
        "frames_with_faces": first.with_faces,
        "passes": len(passes),
        "tracking_fps": 1000 / track_ms,
        "end_to_end_fps": 1000 / (decode_ms + track_ms + write_ms),
        "spread": {"tracking_fps": tracking_fps, "end_to_end_fps": end_to_end_fps},
        "latency_ms": _percentiles(steps_ms[:, 1]),
        "step_ms": {"wait" if first.live else "decode": decode_ms}
        | core_ms
        | {"other": track_ms - sum(core_ms.values()), "write": write_ms},
        "warm_up": {"frames": WARM_UP_FRAMES, "tracking_s": first.warm_up_s},
    }
    if first.marks[1:]:
        indices, seconds = np.subtract(first.marks[-1], first.marks[0])
        figures["live"] = {
            "source_fps": indices / seconds,
            "dropped": int(indices) + 1 - len(first.marks),
            "capture_to_result_ms": _percentiles(1000 * np.array(first.waits_s)),
        }
    return figures


def _percentiles(times_ms: Array) -> dict[str, float]:
    return dict(
        zip(("p50", "p90", "p99", "max"), np.percentile(times_ms, (50, 90, 99, 100)).tolist(), strict=True)
    )


def describe_machine(model: Model) -> dict[str, Any]:
    processor = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):  # Linux keeps the name here, except on Arm
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    versions = {name: version(name) for name in ("haartrack", "numpy", "numba", "onnxruntime", "av")}
    versions |= {"opencv": cv2.__version__, "python": platform.python_version(), "model": model.digest}
    return {
        "processor": processor,
        "cores": os.cpu_count(),
        "system": platform.platform(),
        "versions": versions,
    }
