"""Shots and ids, on programmes spliced from clips/talking, and on those clips as they are."""

from collections.abc import Iterable, Iterator
from itertools import product

import cv2
import numpy as np

from benchmarks.data import Setup, read_clip
from benchmarks.programmes import JOINS, RATE, SHOT_FRAMES, WIDTH, WINDOWS, Shot, programme
from benchmarks.results import Result, Row, Table
from tracker import Tracker
from tracker.arrays import Image
from tracker.footage.stream import FACES_IN_A_FILE

LATE_FRAMES = 6  # after a join's end, in which a new shot still counts as that join


def score_joins(tracker: Tracker, frames: Iterable[tuple[Image, float]]) -> tuple[int, int, int, int]:
    """Joins, those found, further shots, and ids seen in two people's shots."""
    numbers, shots = [], []
    ids: dict[int, set[float]] = {}
    for index, (frame, number) in enumerate(frames):
        for face in tracker.update(frame, index / RATE):
            ids.setdefault(face.id, set()).update([number] if number % 1 == 0 else [])
        numbers.append(number)
        shots.append(tracker.shot)
    starts, truth = np.flatnonzero(np.diff(shots)) + 1, np.array(numbers)
    found = sum(
        bool(((truth[starts] > join) & (truth[(starts - LATE_FRAMES).clip(0)] < join + 1)).any())
        for join in range(int(truth[-1]))
    )
    return int(truth[-1]), found, len(starts) - found, sum(len(seen) > 1 for seen in ids.values())


def cuts(setup: Setup) -> Iterator[Result]:
    """Cuts, dissolves and fades between the people of clips/talking, and false cuts within those clips."""
    shots, false_cuts, further_ids = [], 0, 0
    for path, _ in setup.some(setup.clips("talking"), 3):
        tracker, seen = setup.tracker(max_faces=FACES_IN_A_FILE), []
        for frame, timestamp_s in read_clip(path):
            scale, faces = min(1, WIDTH / max(frame.shape)), tracker.update(frame, timestamp_s)
            grey = cv2.resize(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), None, fx=scale, fy=scale)
            seen += [(grey, faces[0].landmarks * scale, faces[0].id)] if faces else []
        false_cuts += tracker.shot
        further_ids += len({id_ for _, _, id_ in seen}) - 1
        frames, faces, _ = zip(*seen[-SHOT_FRAMES:], strict=True)
        shots.append(Shot(frames, faces[0]))
    scores = {
        (join, layout): score_joins(setup.tracker(max_faces=FACES_IN_A_FILE), programme(shots, layout, join))
        for join, layout in product(JOINS, WINDOWS)
    }
    joins, found, _, _ = np.sum([score for (join, _), score in scores.items() if join != "fades"], axis=0)
    yield Row(f"Joins found of {joins}, half of them dissolves", 100 * found / joins, "%")
    yield Row(f"False cuts in {len(shots)} talking clips", false_cuts)
    yield Row("Further ids of their largest faces", further_ids)
    yield Table(
        ["Joined by", "Layout", "Joins", "Found", "Further shots", "Ids passed on"],
        [[*kind, *score] for kind, score in scores.items()],
    )
