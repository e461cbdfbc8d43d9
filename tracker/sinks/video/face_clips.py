"""Each track as a steady, face-centred video with its sound."""

from collections import Counter, deque
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from tracker.arrays import Array, Image
from tracker.face.crop import CROP_SIZE, cut_out
from tracker.face.face import Face
from tracker.footage.result import Result
from tracker.footage.sound import Sound, open_sound
from tracker.footage.tracks import TrackLog
from tracker.sinks.tables.tracks import TracksTable
from tracker.sinks.video.audio import SOUND_RATE, Soundtrack
from tracker.sinks.video.encoder import H264Writer
from tracker.source import Source

MOST_AT_ONCE = 100  # each has an encoder and an open file
_SIDE = 6.0  # the picture's side, in the points' root mean square distance from their centre
_STEADYING_S, _MOST_FRAMES_AHEAD = 0.3, 8  # the frame follows the face's mean place this far either way
_ZOOM_S = 1.5  # its size follows more slowly, or it would breathe with each word and turn
_LONGEST_GAP_S = 2.0  # a face that is lost for longer goes on in another video


class _Clip:
    """While its face is lost, the frame stays put. Those pictures count only if the face comes back."""

    def __init__(self, path: Path, rate: float, sound: Sound | None, start_s: float, side: float) -> None:
        self._video, self._rate, self._start_s = H264Writer(path, ".mp4", rate, threads=1), rate, start_s
        self._soundtrack = sound and Soundtrack(sound, self._video.container, start_s)
        self._unsure: list[tuple[Image, float]] = []
        self._centre, self._side, self.seen_s = 0j, side, start_s

    def write(self, image: Image, time_s: float, place: Array | None, seen: bool) -> None:
        """`place` is the face's mean centre and side around this time, if it was seen then."""
        if place is not None:
            self._centre = place[0]
            self._side += (place[1].real - self._side) * min(1, 1 / (self._rate * _ZOOM_S))
        self._unsure.append((cut_out(image, self._centre, self._side / CROP_SIZE), time_s - self._start_s))
        if seen:
            for picture, at_s in self._unsure:
                self._video.write(picture, at_s)
            if self._soundtrack:
                self._soundtrack.copy_until(at_s + 1 / self._rate)
            self._unsure, self.seen_s = [], time_s

    def finish(self) -> None:
        if self._soundtrack:
            self._soundtrack.finish()
        self._video.finish()

    def close(self) -> None:
        self._video.container.close()


class FaceClips(TracksTable):
    """The folder also gets the table of tracks, which says who is in each video and whether they speak."""

    def __init__(self, folder: Path, source: Source, log: TrackLog) -> None:
        super().__init__(folder / "tracks.csv", log)
        self._folder, self._source = folder, source
        self._ahead = min(_MOST_FRAMES_AHEAD, round(_STEADYING_S * source.rate))
        self._weights = np.hanning(2 * self._ahead + 3)[1:-1]
        self._places: deque[dict[int, Array]] = deque([{}] * (2 * self._ahead), 2 * self._ahead + 1)
        self._waiting: deque[Result | None] = deque([None] * self._ahead)
        self._clips: dict[int, _Clip] = {}
        self._parts: Counter[int] = Counter()  # each face's videos so far
        self._sound: Sound | None = None
        self._first_s: float | None = None
        self._now_s, self._shot = 0.0, 0

    def write(self, result: Result) -> None:
        if self._first_s is None:
            self._first_s = result.timestamp_s
            self._sound = open_sound(self._source, self._first_s, SOUND_RATE)
        if result.frame.pixels.size == 0:
            _ = result.image  # a replayed frame can't be had once another output has asked for a later one
        self._advance(result)

    def finish(self) -> None:
        for _ in range(self._ahead):
            self._advance(None)
        for clip in self._clips.values():
            clip.finish()
        super().finish()

    def close(self) -> None:
        with ExitStack() as stack:
            for each in filter(None, (self._sound, *self._clips.values())):
                stack.callback(each.close)
            self._clips, self._sound = {}, None

    def _advance(self, result: Result | None) -> None:
        self._waiting.append(result)
        self._places.append({face.id: _place(face) for face in result.faces} if result else {})
        if due := self._waiting.popleft():
            self._cut(due)

    def _cut(self, result: Result) -> None:
        """`result` is the one in the middle of `_places`."""
        self._now_s = now_s = max(self._now_s, result.timestamp_s - (self._first_s or 0))
        present = self._places[self._ahead]
        for face_id in [i for i in self._clips if i not in present]:
            if self._clips[face_id].seen_s < now_s - _LONGEST_GAP_S or result.shot != self._shot:
                self._clips[face_id].finish()
                del self._clips[face_id]
        self._shot = result.shot
        if self._sound:
            needed_s = min((clip.seen_s for clip in self._clips.values()), default=now_s)
            self._sound.forget(round(needed_s * SOUND_RATE) - 1)
        for face_id in (i for i in present if i not in self._clips):
            self._begin(face_id, now_s)
        for face_id, clip in self._clips.items():
            clip.write(result.image, now_s, self._steadied(face_id), face_id in present)

    def _begin(self, face_id: int, now_s: float) -> None:
        if len(self._clips) >= MOST_AT_ONCE:
            self.notes = (f"only {MOST_AT_ONCE} faces at a time get a video, so some are missing",)
            return
        self._parts[face_id] += 1
        part = f"_{self._parts[face_id]}" if self._parts[face_id] > 1 else ""
        path, place = self._folder / f"face_{face_id:03d}{part}.mp4", self._steadied(face_id)
        assert place is not None
        self._clips[face_id] = _Clip(path, self._source.rate, self._sound, now_s, place[1].real)

    def _steadied(self, face_id: int) -> Array | None:
        frames = [index for index, places in enumerate(self._places) if face_id in places]
        if not frames:
            return None
        weights = self._weights[frames]
        return weights @ np.array([self._places[index][face_id] for index in frames]) / weights.sum()


def _place(face: Face) -> Array:
    """The centre as x + iy, and the picture's side."""
    points = face.landmarks @ np.array([1, 1j])
    return np.array([points.mean(), _SIDE * points.std()])
