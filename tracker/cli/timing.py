"""The measurements behind `haartrack bench`."""

import os
import platform
import re
from contextlib import closing, suppress
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from time import perf_counter
from typing import Any

import cv2
import numpy as np

from tracker.arrays import Array
from tracker.footage.stream import Result
from tracker.model.model import Model
from tracker.sinks.tables.text import CsvTable
from tracker.source import Source
from tracker.track.tracker import Tracker

# The first frames find the face and load the compiled code, once for a whole run.
_WARM_UP_FRAMES = 5
_CORE_STEPS = ("locate", "features", "regress")


def time_tracking(source: Source, tracker: Tracker, limit_s: float, csv_path: Path) -> dict[str, Any] | None:
    """None if the warm-up used every frame."""
    frames, rows, with_faces, colour = iter(source), [], 0, tracker.model.needs_colour
    with closing(CsvTable(csv_path.open("wb"), tracker.model, eager=False)) as table:
        began_s = perf_counter()
        for frame in islice(frames, _WARM_UP_FRAMES):
            table.write(Result(frame, tracker.update(frame.picture(colour), frame.timestamp_s)))
        warm_up = {"frames": _WARM_UP_FRAMES, "tracking_s": perf_counter() - began_s}
        with tracker.timed() as core_s:
            asked_s, first = perf_counter(), None
            for frame in frames:
                decoded_s = perf_counter()
                faces = tracker.update(frame.picture(colour), frame.timestamp_s)
                tracked_s = perf_counter()
                table.write(Result(frame, faces, tracker.shot))
                written_s = perf_counter()
                waited_s = tracked_s - (frame.captured_s or tracked_s)
                rows.append((decoded_s - asked_s, tracked_s - decoded_s, written_s - tracked_s, waited_s))
                with_faces += bool(faces)
                first = first or frame
                if frame.timestamp_s - first.timestamp_s >= limit_s:
                    break
                asked_s = perf_counter()
    if first is None or first is frame:
        return None
    decode_ms, update_ms, write_ms, capture_to_result_ms = 1000 * np.array(rows).T
    core_ms = {step: 1000 * core_s.get(step, 0) / len(rows) for step in _CORE_STEPS}
    figures = {
        "width": frame.pixels.shape[1],
        "height": frame.pixels.shape[0],
        "frames": len(rows),
        "frames_with_faces": with_faces,
        "tracking_fps": 1000 / update_ms.mean(),
        "end_to_end_fps": 1000 / (decode_ms + update_ms + write_ms).mean(),
        "latency_ms": _percentiles(update_ms),
        "step_ms": {"wait" if source.live else "decode": decode_ms.mean()}
        | core_ms
        | {"other": update_ms.mean() - sum(core_ms.values()), "write": write_ms.mean()},
        "warm_up": warm_up,
    }
    if frame.captured_s and first.captured_s:
        figures["live"] = {
            "source_fps": (frame.index - first.index) / (frame.captured_s - first.captured_s),
            "dropped": frame.index - first.index + 1 - len(rows),
            "capture_to_result_ms": _percentiles(capture_to_result_ms),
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
