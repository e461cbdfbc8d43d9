"""The time of tracking against the peers: one core, a process each, in turns."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from time import perf_counter
from typing import Any

import cv2
import numpy as np
from scipy.stats import gmean

from benchmarks.contenders import MESH_FACES, time_clip, time_recording
from benchmarks.data import Clip, Setup, pictures, read_clip
from benchmarks.processes import contender, one_core
from benchmarks.results import Result, Row, Table
from calibration.data.evenly import evenly

TURN_FRAMES, ROUNDS = 70, 5  # 70 frames of 1080p take 435 MB
REGIMES = {"in memory": True, "decoded between calls": False}


@contextmanager
def _contenders(setup: Setup, *peers: str, **options: Any) -> Iterator[dict[str, Callable[..., Any]]]:
    """Us and the peers on one core, each past its first calls, which load and compile."""
    with one_core(), ExitStack() as stack:
        runs = {"haartrack": stack.enter_context(contender("haartrack", model=setup.model_path, **options))}
        runs |= {name: stack.enter_context(contender(name, **options)) for name in peers}
        for run in runs.values():
            run(time_clip, setup.clips("talking")[0].path, 20)
        yield runs


def whole(setup: Setup) -> Iterator[Result]:
    """Whole clips under the default options, less decoding, beside MediaPipe."""
    kinds = {kind: setup.some(setup.clips(kind), 2) for kind in ("talking", "hard")}
    with _contenders(setup, "MediaPipe", max_faces=MESH_FACES) as runs:
        ours, mediapipe = runs.values()
        for clip in setup.some(setup.clips("hard"), 1):  # between them, they load every group's function
            ours(time_recording, clip.path)
        times = {
            clip: (
                1e6 * np.divide(*ours(time_recording, clip.path)),
                1e6 * mediapipe(time_clip, clip.path)[:, 0].mean(),
            )
            for clips in kinds.values()
            for clip in clips
        }
    rows = []
    for kind, clips in {"all": list(times), **kinds}.items():
        each = np.array([times[clip] for clip in clips])
        ratios = each[:, 1] / each[:, 0]
        rows.append([f"{len(clips)} {kind}".removesuffix(" all"), *gmean(each), gmean(ratios), ratios.min()])
    yield Table(["Clips", "haartrack, µs a frame", "MediaPipe", "Times as fast", "In the worst clip"], rows)


def step(setup: Setup) -> Iterator[Result]:
    """The median `Tracker.update` with one face, from 240p to 1080p, beside dlib and MediaPipe."""
    by_height = {clip.height: clip for clip in setup.clips("talking") if 240 <= clip.height <= 1080}
    clips, rows = evenly([by_height[height] for height in sorted(by_height)], 2 if setup.quick else 5), []
    with _contenders(setup, "dlib", "MediaPipe") as runs:
        for regime, preload in REGIMES.items():
            turns = [
                [run(time_clip, clip.path, TURN_FRAMES, preload) for run in runs.values()]
                for clip in clips
                for _ in range(1 if setup.quick else ROUNDS)
            ]
            medians = np.array([[1e6 * np.median(t[t[:, 1] > 0, 0]) for t in turn] for turn in turns])
            rows.append(
                [regime, np.median(medians[:, 0]), *np.median(medians[:, 1:] / medians[:, :1], axis=0)]
            )
    yield Table(["Frames", "haartrack, µs", "Times as fast as dlib", "As MediaPipe"], rows)


def _time_on_canvas(setup: Setup, frames: list[np.ndarray], width: int, height: int) -> float:
    tracker, canvas, seconds = setup.tracker(), np.full((height, width, 3), 128, np.uint8), []
    top, left = (height - len(frames[0])) // 2, (width - frames[0].shape[1]) // 2
    for index, frame in enumerate(frames):
        canvas[top : top + len(frame), left : left + frame.shape[1]] = frame
        start = perf_counter()
        if tracker.update(canvas, index / 30):
            seconds.append(perf_counter() - start)
    return float(np.median(seconds))


def _idle_share(setup: Setup, clip: Clip) -> float:
    tracker, seconds = setup.tracker(), []
    noise = np.empty((720, 1280, 3), np.int16)
    cv2.setRNGSeed(0)
    with closing(read_clip(clip.path)) as frames:
        for index, (frame, _) in enumerate(islice(frames, 45 if setup.quick else 300)):
            cv2.randn(noise, np.zeros(3), np.full(3, 3.0))  # a camera's picture never stands still
            frame = cv2.add(cv2.resize(frame, (1280, 720)), noise, dtype=cv2.CV_8U)
            start = perf_counter()
            tracker.update(frame, index / 30)
            seconds.append(perf_counter() - start)
    return 100 * 30 * float(np.mean(seconds))


def latency(setup: Setup) -> Iterator[Result]:
    """The slowest calls at 720p, the cost of 4K, and the cost of an empty scene."""
    clips = setup.some(
        [clip for clip in setup.clips("talking") + setup.clips("hard") if clip.height == 720], 1
    )
    with _contenders(setup) as runs:
        timings = [runs["haartrack"](time_clip, clip.path) for clip in clips]
        milliseconds = 1e3 * np.concatenate([t[t[:, 1].argmax() + 1 :, 0] for t in timings])
        what = f"{len(milliseconds)} frames of 720p after the first face"
        yield Row(f"99th percentile of {what}", np.percentile(milliseconds, 99), " ms")
        yield Row("Their maximum", milliseconds.max(), " ms")

        frames = list(
            pictures(next(clip.path for clip in setup.clips("talking") if 360 <= clip.height <= 480))
        )
        turns = [
            [_time_on_canvas(setup, frames, *size) for size in ((3840, 2160), (854, 480))] for _ in range(3)
        ]
        yield Row("Median cost at 4K against 480p, same face", np.divide(*np.median(turns, axis=0)), "×")

        share = max(_idle_share(setup, clip) for clip in setup.some(setup.clips("noface"), 1))
        yield Row("Share of a core at 720p and 30 fps with no face, worst clip", share, "%")


def news_clips(setup: Setup) -> list[Clip]:
    return [
        c for c in setup.clips("hard") + setup.clips("talking") if c.height == 720 and "news" in c.path.name
    ]
