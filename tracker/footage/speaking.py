"""Who speaks: a score for each face in a stream of results, which needs the seconds after it too."""

import math
from collections import defaultdict, deque
from typing import NamedTuple

import numpy as np

from tracker.arrays import Array
from tracker.errors import HaartrackError
from tracker.face.face import describes_faces
from tracker.footage import speech_cues as cues
from tracker.footage.result import Result
from tracker.footage.speech_cues import REACH_TICKS, SOUND_RATE, TICK_RATE, TICK_SAMPLES
from tracker.model.model import Model
from tracker.model.model_file import load_model
from tracker.model.speech import Speech, log_odds
from tracker.source import Source

_REACH_S = REACH_TICKS / TICK_RATE
_BATCH_S = 6.0  # scored at once, which shares out the cost of the reach on both sides
_LIVE_MEMORY_S = 1.5  # the lips' cues look no further back


def speech_model(model: Model) -> Speech | None:
    """It reads only the points, so the shipped one serves any model of the same face."""
    return (model.speech or load_model().speech) if describes_faces(model.markup) else None


def require_lips(model: Model) -> None:
    if not describes_faces(model.markup):
        raise HaartrackError(f"--speaking needs a model of the 68-point face, not of {model.markup.name}")


def speech_odds(speech: Speech, lips: Array, bands: Array | None) -> tuple[Array, Array]:
    """The log odds of speech at each tick, and whether a sound had a say in them."""
    odds = log_odds(speech.by_lips, cues.lip_cues(lips))
    if bands is None:
        return odds, np.zeros(len(odds), bool)
    heard = cues.sound_cues(lips, bands, speech.lip_projection, speech.sound_projection)
    audible = cues.is_audible(bands)
    return np.where(audible, log_odds(speech.by_both, np.column_stack([odds, heard])), odds), audible


class Hearing:
    """A source's `band_powers`, from `first_tick` on. Ask for them in order."""

    def __init__(self, source: Source, first_tick: int) -> None:
        self._sound = None
        if source.media_path:
            from tracker.footage.sound import open_sound  # loads PyAV

            self._sound = open_sound(source, (first_tick - 0.5) / TICK_RATE, SOUND_RATE, mono=True)
        self._origin = self._end = first_tick
        self._bands = cues.band_powers(np.empty(0, np.float32))  # the ticks up to `_end`

    def bands(self, first: int, last: int) -> Array | None:
        if self._sound is None:
            return None
        self._bands = self._bands[max(0, len(self._bands) - self._end + first) :]
        if last > self._end:
            begin, end = ((tick - self._origin) * TICK_SAMPLES for tick in (max(first, self._end), last))
            self._sound.forget(begin)
            self._bands = np.concatenate([self._bands, cues.band_powers(self._sound.between(begin, end))])
            self._end = last
        return self._bands[: last - first]

    def close(self) -> None:
        if self._sound:
            self._sound.close()


class Scored(NamedTuple):
    result: Result
    speaking: list[float]  # for each of its faces; NaN if the model has no lips


class Speakers:
    """Takes results in order, and gives them back in order once they are scored.

    With `wait`, that is up to ten seconds later. Without, it is at once, by the lips' recent past alone.
    """

    def __init__(self, source: Source, model: Model, wait: bool) -> None:
        self._source, self._speech, self._wait = source, speech_model(model), wait
        self.has_lips = self._speech is not None
        self._hearing: Hearing | None = None
        self._now_s = -math.inf
        # Both hold each result with its time, which is kept from running back.
        self._past: deque[tuple[float, dict[int, Array]]] = deque()
        self._waiting: deque[tuple[float, Result]] = deque()

    def add(self, result: Result) -> list[Scored]:
        if self._speech is None:
            return [Scored(result, [math.nan] * len(result.faces))]
        self._now_s = now_s = max(self._now_s, result.timestamp_s)
        if self._hearing is None:
            self._hearing = Hearing(self._source, math.floor(now_s * TICK_RATE))
        self._past.append((now_s, {face.id: face.landmarks for face in result.faces}))
        self._waiting.append((now_s, result))
        scored = []
        while self._waiting and (not self._wait or now_s >= self._waiting[0][0] + _BATCH_S + _REACH_S):
            scored += self._score_batch()
        return scored

    def finish(self) -> list[Scored]:
        scored = []
        while self._waiting:
            scored += self._score_batch()
        return scored

    def close(self) -> None:
        if self._hearing:
            self._hearing.close()

    def _score_batch(self) -> list[Scored]:
        first_s, batch = self._waiting[0][0], []
        while self._waiting and self._waiting[0][0] < first_s + _BATCH_S:
            batch.append(self._waiting.popleft())
        while self._past[0][0] < first_s - (_REACH_S if self._wait else _LIVE_MEMORY_S):
            self._past.popleft()
        seen: dict[int, list[tuple[float, Array]]] = defaultdict(list)
        for time_s, faces in self._past:
            if time_s <= first_s + _BATCH_S + _REACH_S:
                for face_id, points in faces.items():
                    seen[face_id].append((time_s, points))
        rows: dict[int, list[int]] = defaultdict(list)  # each face's frames in the batch
        for row, (_, result) in enumerate(batch):
            for face in result.faces:
                rows[face.id].append(row)
        scores = self._scores(np.array([time_s for time_s, _ in batch]), rows, seen) if rows else {}
        return [
            Scored(result, [scores[face.id][row] for face in result.faces])
            for row, (_, result) in enumerate(batch)
        ]

    def _scores(
        self, times_s: Array, rows: dict[int, list[int]], seen: dict[int, list[tuple[float, Array]]]
    ) -> dict[int, list[float]]:
        assert self._speech and self._hearing
        first = math.floor(self._past[0][0] * TICK_RATE)
        bands = self._hearing.bands(first, math.ceil(max(seen[i][-1][0] for i in rows) * TICK_RATE) + 1)
        odds, audible = np.zeros((2, len(rows), len(times_s)))
        for face, (face_id, at) in enumerate(rows.items()):
            seen_s, points = map(np.array, zip(*seen[face_id], strict=True))
            ticks = np.arange(math.floor(seen_s[0] * TICK_RATE), math.ceil(seen_s[-1] * TICK_RATE) + 1)
            lips = cues.at_ticks(ticks, seen_s, cues.lip_measures(points))
            logs, heard = speech_odds(self._speech, lips, None if bands is None else bands[ticks - first])
            nearest = np.rint(times_s[at] * TICK_RATE).astype(int) - ticks[0]
            odds[face, at], audible[face, at] = np.exp(logs[nearest]), heard[nearest]
        # A voice has one owner, so the faces compete for it.
        rivals = np.where(audible, (odds * audible).sum(axis=0), odds)
        return dict(zip(rows, (odds / (1 + rivals)).tolist(), strict=True))
