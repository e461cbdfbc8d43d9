"""The measurements behind `haartrack bench`."""

import os
import platform
import re
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from time import perf_counter
from typing import Any

import cv2
import numpy as np

from tracker.arrays import Array, Image
from tracker.face.face import Face
from tracker.footage.stream import track_frames
from tracker.model.model import Model
from tracker.sinks.tables.text import CsvTable
from tracker.source import Frame, Source
from tracker.track.tracker import Tracker

# The first frames find the face and load the compiled code, once for a whole run.
WARM_UP_FRAMES = 5
_CORE_STEPS = ("locate", "features", "regress")
_DECODE, _TRACK, _WRITE = range(3)
_PARTS = 5  # of a single pass, for its spread


class Pass:
    """The times of one run of `track` to a CSV file.

    A file's frames are decoded, tracked and written in batches, so each stretch of time is charged to the
    frame and the job that it began with. Following a face backward counts to the frame that found it.
    """

    def __init__(self, source: Source, tracker: Tracker, limit_s: float, csv_path: Path) -> None:
        self.live, self.with_faces = source.live, 0
        self.marks: list[tuple[int, float]] = []  # each live frame's index, and its time of capture
        self.waits_s: list[float] = []  # from capture to result
        self.core_s: dict[str, float] = {}
        self._seconds: defaultdict[int, list[float]] = defaultdict(lambda: [0.0] * 3)  # by frame and job
        self._tracked = 0
        with ExitStack() as stack:
            table = CsvTable(csv_path.open("wb", 1 << 16), tracker.model, source.live, tracker.signals)
            stack.enter_context(closing(table))
            source.pass_through(lambda frames: self._decoded(frames, limit_s))
            tracker.update = partial(self._update, tracker, stack)  # type: ignore[method-assign]
            self._charged, self._since_s = (0, _TRACK), perf_counter()
            for number, result in enumerate(track_frames(source, tracker)):
                tracked_s = self._charge(number, _WRITE)
                table.write(result)
                if number >= WARM_UP_FRAMES:
                    self.with_faces += bool(result.faces)
                    if captured_s := result.frame.captured_s:
                        self.marks.append((result.frame.index, captured_s))
                        self.waits_s.append(tracked_s - captured_s)
                self._charge(number, _TRACK)
        seconds = np.reshape([self._seconds[number] for number in range(self._tracked)], (-1, 3))
        self.warm_up_s, self.steps_ms = (
            seconds[:WARM_UP_FRAMES, _TRACK].sum(),
            1000 * seconds[WARM_UP_FRAMES:],
        )

    def _charge(self, number: int, job: int) -> float:
        """From now on. Returns the time."""
        now_s = perf_counter()
        self._seconds[self._charged[0]][self._charged[1]] += now_s - self._since_s
        self._charged, self._since_s = (number, job), now_s
        return now_s

    def _decoded(self, frames: Iterator[Frame], limit_s: float) -> Generator[Frame]:
        end_s = np.inf
        self._charge(0, _DECODE)
        for number, frame in enumerate(frames):
            self._charge(number, _TRACK)
            if number == WARM_UP_FRAMES:
                end_s = frame.timestamp_s + limit_s
            self.shape = frame.pixels.shape
            yield frame
            if frame.timestamp_s >= end_s:
                break
            self._charge(number + 1, _DECODE)

    def _update(self, tracker: Tracker, stack: ExitStack, frame: Image, timestamp_s: float) -> list[Face]:
        if self._tracked == WARM_UP_FRAMES:
            self.core_s = stack.enter_context(tracker.timed())
        self._charge(self._tracked, _TRACK)
        self._tracked += 1
        return Tracker.update(tracker, frame, timestamp_s)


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
