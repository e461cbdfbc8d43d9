"""Follows each face of a recording backward from where it was found, to where it came in.

So a recording can be scanned rarely, and a face still has rows from its first frame.
"""

from collections import deque
from collections.abc import Iterator
from itertools import takewhile

import numpy as np

from tracker.face.face import Face
from tracker.footage.result import Result
from tracker.locate.search import FILE_PATIENCE
from tracker.source import Frame, Source, SourceBroke
from tracker.track.roster import MOST_ABSENT
from tracker.track.track import Track
from tracker.track.tracker import Tracker

# Frames are held back for one and a half waits between scans, as a face that is half in may pass one scan.
# Where that many don't fit in this memory, fewer are, and scans come sooner.
WAITS_HELD, MAX_BYTES = 1.5, 128 << 20
# Frames are decoded, tracked and handed on in batches, as each job evicts the others from the caches.
BATCH_FRAMES, BATCH_BYTES = 24, 24 << 20
SHORTEST_SHOT = 4  # frames. The scan at the start of a shorter one has seen all of it


def with_hindsight(source: Source, tracker: Tracker) -> Iterator[Result]:
    """The source's results in order, each once no later find can add to it."""
    recent: deque[Result] = deque()
    departed: list[Face] = []  # the last sight of each face that left during this shot
    colour, broke = tracker.model.needs_colour, None
    try:
        for batch, is_last in _batches(source):
            depth = min(MAX_BYTES // batch[-1].nbytes, int(WAITS_HELD * FILE_PATIENCE))
            if tracker.search.patience != (patience := max(int(depth / WAITS_HELD), 1)):
                tracker.search.patience = patience
            for frame in batch:
                if is_last and frame is batch[-1]:
                    tracker.search.hurry()
                result = Result(frame, tracker.update(frame.picture(colour), frame.timestamp_s), tracker.shot)
                if recent:
                    _add_to_past(tracker, recent, result, departed)
                recent.append(result)
            while len(recent) > depth and not source.stopped:
                yield recent.popleft()
    except SourceBroke as error:
        broke = error
    while recent and not source.stopped:
        yield recent.popleft()
    if broke:
        raise broke


def _batches(source: Source) -> Iterator[tuple[list[Frame], bool]]:
    """Each with whether it is the last."""
    batch: list[Frame] = []
    try:
        for frame in source:
            if batch and len(batch) >= min(BATCH_BYTES // frame.nbytes, BATCH_FRAMES):
                yield batch, False
                batch = []
            batch.append(frame)
    except SourceBroke:
        if batch:
            yield batch, True
        raise
    if batch:
        yield batch, True


def _add_to_past(tracker: Tracker, recent: deque[Result], result: Result, departed: list[Face]) -> None:
    last, now = recent[-1], [face.id for face in result.faces]
    if result.shot == last.shot:
        before = [face.id for face in last.faces]
        if before != now:
            departed[:] = [face for face in (*departed[-MOST_ABSENT:], *last.faces) if face.id not in now]
            for face_id in (face_id for face_id in now if face_id not in before):
                _follow_back(tracker, tracker.rewound(face_id), _same_shot(recent), result)
        return
    # A doubtful cut counts only once a face is found after it. The shot began no later than that face came.
    empty = list(takewhile(lambda earlier: not earlier.faces, _same_shot(recent)))
    reached = max(
        (_follow_back(tracker, tracker.rewound(face_id), empty, result) for face_id in now), default=0
    )
    for back in range(1, reached + 1):
        recent[-back] = recent[-back]._replace(shot=result.shot)
    if not reached and len(past := _same_shot(recent)) >= SHORTEST_SHOT:
        for track in tracker.overlooked(last.frame.picture(tracker.model.needs_colour), last.faces, departed):
            _follow_back(tracker, track, past, result)
    departed.clear()


def _same_shot(recent: deque[Result]) -> list[Result]:
    """The results of the latest shot, newest first."""
    return list(takewhile(lambda earlier: earlier.shot == recent[-1].shot, reversed(recent)))


def _follow_back(tracker: Tracker, track: Track, past: list[Result], result: Result) -> int:
    """Add the track's face to as many of the `past` results as show it. Returns how many."""
    added: list[Face] = []
    later, colour = {face.id for face in result.faces}, tracker.model.needs_colour
    for frame, faces, _ in takewhile(lambda earlier: len(earlier.faces) < tracker.max_faces, past):
        face = tracker.step_back(track, frame.picture(colour), faces)
        if face is None:
            # However unlike its looks were, a face that leads back to where another was lost is that one.
            face_id = tracker.reunited(track, [other for other in faces if added and other.id not in later])
            for own in (*added, *(other for other in result.faces if other.id == track.id)):
                own.id = face_id
            break
        added.append(face)
        later.update(other.id for other in faces)
        faces.insert(sum(_extent(other) >= _extent(face) for other in faces), face)
    return len(added)


def _extent(face: Face) -> float:
    return float(np.ptp(face.landmarks, axis=0).max())
