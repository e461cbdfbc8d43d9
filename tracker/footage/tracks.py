"""Who is on screen, for how long, and who speaks: a record for each track in a stream of results."""

import math
from array import array
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from tracker.face.face import SPEAKS, Face
from tracker.footage.glances import Glances
from tracker.footage.history import History, extend
from tracker.footage.people import Footage, Person, join_people
from tracker.footage.replay import Replay, can_replay
from tracker.footage.result import Result
from tracker.footage.speaking import Scored, Speakers, require_lips
from tracker.footage.stream import track_frames, tracker_for
from tracker.model.appearance import Likenesses
from tracker.model.model import Model
from tracker.model.parts import digest_of
from tracker.source import Source, SourceOptions, open_source

_BOX_SAMPLES = 128  # a longer track's boxes are thinned to between this many and twice as many
_ALIVE_S = 1.0  # a face that speaks this long is no photo, however calm it is otherwise


class TrackRecord(NamedTuple):
    """Times are in seconds, and the median box in pixels."""

    source: str
    face_id: int
    shot: int
    person_id: int
    person: str | None
    start: float
    end: float
    seconds: float  # on screen, so without the times when it was lost
    x: float
    y: float
    width: float
    height: float
    speaking_seconds: float | None  # None for a model of something other than the face
    still: bool


def track_records(footages: Sequence[Footage], people: Iterable[Person]) -> list[TrackRecord]:
    rows = sorted(
        ((number, seen, person) for person in people for number, seen in person.tracks),
        key=lambda row: (row[0], row[1].id),
    )
    return [
        TrackRecord._make((
            footages[number].source, seen.id, seen.shot, person.id, person.name,
            *(round(time_s, 3) for time_s in (seen.start_s, seen.end_s, seen.seconds)),
            *(round(pixels, 1) for pixels in seen.box),
            None if seen.speech is None else round(seen.speaking_seconds, 3),
            seen.still,
        ))
        for number, seen, person in rows
    ]  # fmt: skip


class _Open:
    """A track of the current shot. A face that is lost may come back until the shot ends."""

    def __init__(self, history: History, glances: Glances) -> None:
        self.history, self.glances = history, glances
        self._boxes = array("f")
        self._frames, self._stride = 0, 1

    def add(self, face: Face) -> None:
        if self._frames % self._stride == 0:
            xs, ys = face.landmarks.T.tolist()
            left, top = min(xs), min(ys)
            self._boxes.extend((left, top, max(xs) - left, max(ys) - top))
            if len(self._boxes) == 2 * 4 * _BOX_SAMPLES:
                self._boxes = array("f", np.reshape(self._boxes, (-1, 4))[::2].tobytes())
                self._stride *= 2
        self._frames += 1
        self.history.name = face.person
        self.history.description = face._looks.description if face._looks else None

    def settle(self) -> None:
        history = self.history
        history.box = tuple(np.median(np.reshape(self._boxes, (-1, 4)), axis=0).tolist())
        history.still, history.thumbnails = self.glances.still, self.glances.thumbnails


class TrackLog:
    """`add` each result, then `finish`. Both return the results that are ready for the outputs.

    With `marks_faces`, those wait until their faces carry a score for speech. If they may not `wait`, or
    the source can't be read twice, speech is told at once from the lips' past alone.
    """

    def __init__(
        self,
        source: Source,
        model: Model,
        marks_faces: bool = False,
        thumbnail_sizes: Collection[int] = (),
        wait: bool = True,
    ) -> None:
        if marks_faces:
            require_lips(model)
        self._source, self._model, self._sizes = source, model, thumbnail_sizes
        self.marks_faces = marks_faces
        self._replay = Replay(source) if wait and (not marks_faces or can_replay(source)) else None
        self._speakers = Speakers(source, model, wait=self._replay is not None)
        self._open: dict[int, _Open] = {}
        self._histories: dict[int, History] = {}
        self._last: Scored | None = None  # it lasts until the next frame, whose time is not known yet
        self._shot, self.start_s, self.end_s = 0, math.inf, -math.inf

    def add(self, result: Result) -> Sequence[Result]:
        if result.shot != self._shot:
            self._settle()
            self._shot = result.shot
        for face in result.faces:
            track = self._open.get(face.id) or self._begin(face, result)
            track.add(face)
            if result.timestamp_s >= track.glances.due_s:
                track.glances.take(result.frame, face)
        light = result._replace(frame=self._replay.light(result.frame)) if self._replay else result
        ready = self._enter(self._speakers.add(light))
        return ready if self.marks_faces else (result,)

    def finish(self) -> Sequence[Result]:
        ready = self._enter(self._speakers.finish())
        self._last_until(self.end_s + 1 / self._source.rate)
        self._settle()
        for history in self._histories.values():
            history.still &= history.speaking_seconds < _ALIVE_S
            if history.still and history.speech:
                history.speech.clear()
        return ready if self.marks_faces else ()

    @cached_property
    def footage(self) -> Footage:
        looks = self._model.appearance
        rule = (digest_of(looks), looks.same) if looks else ("", Likenesses())
        return Footage(self._source.name, list(self._histories.values()), *rule)

    @cached_property
    def people(self) -> list[Person]:
        return join_people([self.footage])

    @property
    def records(self) -> list[TrackRecord]:
        return track_records([self.footage], self.people)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._speakers.close()
        if self._replay:
            self._replay.close()

    def _settle(self) -> None:
        while self._open:
            self._open.popitem()[1].settle()

    def _begin(self, face: Face, result: Result) -> _Open:
        new = History(face.id, result.shot, speech=[] if self._speakers.has_lips else None)
        history = self._histories.setdefault(face.id, new)
        track = self._open[face.id] = _Open(history, Glances(result.timestamp_s, self._sizes))
        return track

    def _enter(self, scored: list[Scored]) -> list[Result]:
        for each in scored:
            self._last_until(max(self.end_s, each.result.timestamp_s))
            self._last, self.start_s = each, min(self.start_s, self.end_s)
            if self.marks_faces:
                for face, score in zip(each.result.faces, each.speaking, strict=True):
                    face.speaking = score
        return [each.result for each in scored]

    def _last_until(self, time_s: float) -> None:
        if self._last:
            for face, score in zip(self._last.result.faces, self._last.speaking, strict=True):
                history = self._histories[face.id]
                extend(history.spans, self.end_s, time_s)
                if score >= SPEAKS and history.speech is not None:
                    extend(history.speech, self.end_s, time_s)
        self.end_s = time_s


def list_tracks(
    source: str | Path | int, *, max_faces: int | None = None, **options: Any
) -> list[TrackRecord]:
    """Tracks a source to its end, and returns the rows of `--tracks`. It takes `track_source`'s options."""
    reading = {name: options.pop(name) for name in SourceOptions.__annotations__ if name in options}
    with open_source(source, **reading) as frames:
        tracker = tracker_for(frames, max_faces, **options)
        with TrackLog(frames, tracker.model) as log:
            for result in track_frames(frames, tracker):
                log.add(result)
            log.finish()
    return log.records
