"""Real clips. They have no labels, so the reference is MediaPipe's eye and mouth corners (model-labelled)."""

from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks import scoring
from benchmarks.data import Setup, pictures, read_clip, shapes_of, track_clip
from benchmarks.processes import peer_landmarks
from benchmarks.results import Result, Row, Table
from tracker.footage.stream import FACES_IN_A_FILE

LEAST_FRAMES = 30  # with a face, for a clip to count
SMOOTHING_FRAMES = 150  # of each clip: a few sentences and blinks


def reference(path: Path) -> list[np.ndarray]:
    return peer_landmarks("MediaPipe", [path], pictures(path), max_faces=FACES_IN_A_FILE)


def _coverage(setup: Setup, kind: str, target: float) -> Iterator[Result]:
    rows: list[list] = []
    for path, _ in setup.some(setup.clips(kind), 2):
        ours, theirs = track_clip(setup.tracker(max_faces=FACES_IN_A_FILE), path), reference(path)
        pairs = [
            (shapes_of(faces), one) for faces, shapes in zip(ours, theirs, strict=True) for one in shapes
        ]
        errors = np.array([scoring.face_errors(scoring.nearest(shapes, one), one) for shapes, one in pairs])
        tracked = 100 * (errors <= scoring.AGREEING_ERROR).mean() if pairs else np.nan
        distance = scoring.summary(errors)[0] if pairs else np.nan
        only_ours = sum(map(len, ours)) - int(np.isfinite(errors).sum())
        ids = {face.id for faces in ours for face in faces}
        rows.append([path.name, len(pairs), tracked, distance, only_ours, len(ids)])
    mean = np.nanmean([row[2] for row in rows])
    yield Row(
        f"MediaPipe's faces that we track, mean over {len(rows)} {kind} clips", mean, "%", at_least=target
    )
    yield Table(["Clip", "MediaPipe's faces", "Tracked (%)", "Corner distance", "Only ours", "Our ids"], rows)


def talking(setup: Setup) -> Iterator[Result]:
    """Coverage of clips/talking."""
    return _coverage(setup, "talking", 99)


def hard(setup: Setup) -> Iterator[Result]:
    """Coverage of clips/hard."""
    return _coverage(setup, "hard", 85)


def noface(setup: Setup) -> Iterator[Result]:
    """False faces in clips/noface."""
    clips = setup.some(setup.clips("noface", both_splits=setup.split == "report"), 1)
    false = {
        clip: list(map(bool, track_clip(setup.tracker(max_faces=FACES_IN_A_FILE), clip.path)))
        for clip in clips
    }
    own = [frames for clip, frames in false.items() if clip in setup.clips("noface")]
    if own:
        yield Row(
            "Frames with a face, this split's clips", 100 * np.concatenate(own).mean(), "%", at_most=0.1
        )
    if setup.split == "report":  # its one clip is too short to show a rate of 0.1%
        share = 100 * np.concatenate(list(false.values())).mean()
        yield Row("Frames with a face, tuning clips included", share, "%", at_most=0.1)
    rows = [
        [clip.path.name, len(frames), sum(frames), sum(len(f) > 0 for f in reference(clip.path))]
        for clip, frames in false.items()
    ]
    yield Table(["Clip", "Frames", "With a face: haartrack", "MediaPipe"], rows)


def smoothing(setup: Setup) -> Iterator[Result]:
    """What smoothing leaves of the eyelids' and lips' movement in clips/talking."""
    kept: dict[str, list[float]] = {"eyelids": [], "lips": []}
    lags = []
    for path, _ in setup.some(setup.clips("talking"), 2):
        trackers = setup.tracker(smooth=False), setup.tracker(smooth=True)
        with closing(read_clip(path)) as frames:
            results = [
                [tracker.update(*frame) for tracker in trackers] for frame in islice(frames, SMOOTHING_FRAMES)
            ]
        both = np.array([all(pair) for pair in results])
        if both.sum() < LEAST_FRAMES:
            continue
        shapes = np.full((len(results), 2, 68, 2), np.nan)
        shapes[both] = [[faces[0].landmarks for faces in pair] for pair in results if all(pair)]
        for part, shares in kept.items():
            raw, smoothed = scoring.openings(shapes)[part].T
            shares.append(100 * np.nanstd(smoothed) / np.nanstd(raw))
            lags.append(scoring.lag_frames(raw, smoothed))
    for part, shares in kept.items():
        yield Row(
            f"Movement of the {part} kept, mean over {len(shares)} clips",
            float(np.mean(shares)),
            "%",
            at_least=90,
        )
        yield Row("In the worst clip", min(shares, default=np.nan), "%")
    yield Row("Frames late, worst clip", max(lags, default=np.nan), at_most=1)
