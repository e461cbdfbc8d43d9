"""The time of `Tracker.update` and `Tracker.fit` against the peers: one core, a process each, in turns."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from itertools import islice
from time import perf_counter
from typing import Any

import cv2
import numpy as np

from benchmarks.contenders import CONTENDERS, time_clip, time_stills
from benchmarks.data import Clip, Setup, pictures, read_clip
from benchmarks.processes import contender, one_core
from benchmarks.results import Plot, Result, Row, Table
from benchmarks.suites.stills import TRACKING, UNSEEN_CORNERS, unseen_errors
from calibration.data.evenly import evenly
from tracker.footage.stream import FACES_IN_A_FILE
from tracker.source.images import read_image

TURN_FRAMES, ROUNDS = 70, 6  # 70 frames of 1080p take 435 MB
REGIMES = {"frames in memory": True, "a frame decoded between calls": False}


@contextmanager
def _contenders(setup: Setup, *peers: str, **options: Any) -> Iterator[dict[str, Callable[..., Any]]]:
    """Us and the peers on one core, each past its first calls, which load and compile."""
    with one_core(), ExitStack() as stack:
        runs = {"haartrack": stack.enter_context(contender("haartrack", model=setup.model_path, **options))}
        runs |= {name: stack.enter_context(contender(name, **options)) for name in peers}
        for run in runs.values():
            run(time_clip, setup.clips("talking")[0].path, 20)
        yield runs


@cache
def _median_times(setup: Setup) -> dict[tuple[str, Clip], np.ndarray]:
    """Each contender's median µs over the calls that gave a face, for each regime and clip.

    Each has its best turn: other work on the machine slows dlib most, which would flatter us.
    """
    by_height = {clip.height: clip for clip in setup.clips("talking") if 240 <= clip.height <= 1080}
    clips = evenly([by_height[height] for height in sorted(by_height)], 2 if setup.quick else 5)
    medians = {}
    with _contenders(setup, "dlib", "MediaPipe") as runs:
        for regime, preload in REGIMES.items():
            for clip in clips:
                turns = [
                    [run(time_clip, clip.path, TURN_FRAMES, preload) for run in runs.values()]
                    for _ in range(1 if setup.quick else ROUNDS)
                ]
                by_turn = [[1e6 * np.median(t[t[:, 1] > 0, 0]) for t in turn] for turn in turns]
                medians[regime, clip] = np.min(by_turn, axis=0)
    return medians


def _in_regime(setup: Setup, regime: str) -> np.ndarray:
    return np.array([times for (name, _), times in _median_times(setup).items() if name == regime])


def speed(setup: Setup) -> Iterator[Result]:
    """The median `Tracker.update` from 240p to 1080p."""
    for regime in REGIMES:
        ours, dlib, mediapipe = _in_regime(setup, regime).T
        yield Row(f"Median `Tracker.update`, {regime}", np.median(ours), " µs")
        yield Row("Speed against dlib's predictor", np.median(dlib / ours), "×", at_least=10)
        yield Row("Speed against MediaPipe", np.median(mediapipe / ours), "×", at_least=20)
    rows = [
        [regime, clip.path.name, clip.height, *times]
        for (regime, clip), times in _median_times(setup).items()
    ]
    yield Table(["Median µs with", "Clip", "Height", *CONTENDERS], rows)


def tradeoff(setup: Setup) -> Iterator[Result]:
    """The plot of speed against error, from the speed and unseen suites. Report split only."""
    sets = [unseen_errors(setup, name) for name in UNSEEN_CORNERS]
    rates = 1e6 / np.median(_in_regime(setup, "frames in memory"), axis=0)
    points = {
        who: (rate, np.mean([errors[who][common].mean() for errors, common in sets]))
        for who, rate in zip((TRACKING, "dlib", "MediaPipe"), rates, strict=True)
    }
    x_label, y_label = "Frames a second on one core", "Corner error, mean of BioID and MUCT"
    yield Plot("tradeoff", "Speed against error", x_label, y_label, points, style="o", x_scale="log")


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
        yield Row(f"99th percentile of {what}", np.percentile(milliseconds, 99), " ms", at_most=5)
        yield Row("Their maximum", milliseconds.max(), " ms", at_most=30)

        frames = list(
            pictures(next(clip.path for clip in setup.clips("talking") if 360 <= clip.height <= 480))
        )
        turns = [
            [_time_on_canvas(setup, frames, *size) for size in ((3840, 2160), (854, 480))] for _ in range(3)
        ]
        yield Row(
            "Median cost at 4K against 480p, same face",
            np.divide(*np.median(turns, axis=0)),
            "×",
            at_most=1.3,
        )

        share = max(_idle_share(setup, clip) for clip in setup.some(setup.clips("noface"), 1))
        yield Row("Share of a core at 720p and 30 fps with no face, worst clip", share, "%", at_most=10)


def _whole_clips(
    setup: Setup, what: str, clips: list[Clip], max_faces: int, target: float
) -> Iterator[Result]:
    with _contenders(setup, "MediaPipe", max_faces=max_faces) as runs:
        turns = [[run(time_clip, clip.path)[:, 0] for run in runs.values()] for clip in setup.some(clips, 1)]
    ours, mediapipe = (np.concatenate(own).mean() for own in zip(*turns, strict=True))
    yield Row(f"Mean `Tracker.update` over {what}", 1e6 * ours, " µs")
    yield Row("Speed against MediaPipe", mediapipe / ours, "×", at_least=target)


def news_clips(setup: Setup) -> list[Clip]:
    return [
        c for c in setup.clips("hard") + setup.clips("talking") if c.height == 720 and "news" in c.path.name
    ]


def throughput(setup: Setup) -> Iterator[Result]:
    """Mean time over whole clips, searches included, and the time for a still."""
    yield from _whole_clips(setup, "whole talking clips", setup.clips("talking"), 1, target=5)
    what = f"whole 720p news clips, up to {FACES_IN_A_FILE} faces"
    yield from _whole_clips(setup, what, news_clips(setup), FACES_IN_A_FILE, target=2)
    stills = {
        "300-W crops": [
            read_image(sample.image_path) for sample in evenly(setup.images, 10 if setup.quick else 100)
        ],
        "whole video frames": [next(pictures(clip.path)) for clip in setup.some(setup.clips("talking"), 2)],
    }
    with _contenders(setup, "dlib") as runs:
        for name, images in stills.items():
            # Each fits one image more than is counted, as its first still may load or compile something.
            ours, dlib = (run(time_stills, images[:1] + images)[1:].mean() for run in runs.values())
            yield Row(f"Mean `Tracker.fit` on {name}", 1e3 * ours, " ms")
            yield Row("Speed against dlib's detector and predictor", dlib / ours, "×", at_least=2)
