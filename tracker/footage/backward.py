"""Follows each face of a recording backward from where it was found, to where it came in.

So a recording can be scanned rarely, and a face still has rows from its first frame.
"""

from collections import deque
from collections.abc import Iterator

import numpy as np

from tracker.face.face import Face
from tracker.footage.result import Result
from tracker.locate.search import FILE_PATIENCE
from tracker.source import Frame, Source, SourceBroke
from tracker.track.roster import MOST_ABSENT
from tracker.track.tracker import Tracker

# Frames are held back for one and a half waits between scans, as a face that is half in may pass one scan.
# Where that many don't fit in this memory, fewer are, and scans come sooner.
WAITS_HELD, MAX_BYTES = 1.5, 128 << 20
SHORTEST_SHOT = 4  # frames. The scan at the start of a shorter one has seen all of it


def with_hindsight(source: Source, tracker: Tracker) -> Iterator[Result]:
    """The source's results in order, each once no later find can add to it."""
    recent: deque[Result] = deque()
    departed: list[Face] = []  # the last sight of each face that left during this shot
    colour, shape, depth, broke = tracker.model.needs_colour, None, 0, None
    try:
        for frame, is_last in _with_last_marked(source):
            if frame.pixels.shape != shape:
                shape, depth = frame.pixels.shape, _depth(frame)
                tracker.search.patience = max(int(depth / WAITS_HELD), 1)
            if is_last:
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


def _with_last_marked(source: Source) -> Iterator[tuple[Frame, bool]]:
    held = None
    try:
        for frame in source:
            if held:
                yield held, False
            held = frame
    except SourceBroke:
        if held:
            yield held, True
        raise
    if held:
        yield held, True


def _depth(frame: Frame) -> int:
    colour_planes = 1.5 if frame.decoded else 1
    return min(int(WAITS_HELD * FILE_PATIENCE), int(MAX_BYTES / (colour_planes * frame.pixels.nbytes)))


def _add_to_past(tracker: Tracker, recent: deque[Result], result: Result, departed: list[Face]) -> None:
    last, colour = recent[-1], tracker.model.needs_colour
    if result.shot == last.shot:
        before, now = [face.id for face in last.faces], [face.id for face in result.faces]
        if before == now:
            return
        departed[:] = [face for face in (*departed[-MOST_ABSENT:], *last.faces) if face.id not in now]
        tracks = [tracker.rewound(face_id) for face_id in now if face_id not in before]
    else:
        scanned = len(recent) < SHORTEST_SHOT or recent[-SHORTEST_SHOT].shot != last.shot
        tracks = [] if scanned else tracker.overlooked(last.frame.picture(colour), last.faces, departed)
        departed.clear()
    for track in tracks:
        added: list[Face] = []
        later = {face.id for face in result.faces}
        for earlier in reversed(recent):
            faces = earlier.faces
            if earlier.shot != last.shot or len(faces) >= tracker.max_faces:
                break
            face = tracker.step_back(track, earlier.frame.picture(colour), faces)
            if face is None:
                # However unlike its looks were, a face that leads back to where another was lost is that one.
                ended = [other for other in faces if added and other.id not in later]
                face_id = tracker.reunited(track, ended)
                for own in (*added, *(other for other in result.faces if other.id == track.id)):
                    own.id = face_id
                break
            added.append(face)
            later.update(other.id for other in faces)
            faces.insert(sum(_extent(other) >= _extent(face) for other in faces), face)


def _extent(face: Face) -> float:
    return float(np.ptp(face.landmarks, axis=0).max())
