"""The source with the faces drawn on it, as a video."""

from pathlib import Path

from tracker.footage.result import Result
from tracker.footage.sound import Sound, open_sound
from tracker.sinks.base import Sink
from tracker.sinks.drawing import draw_on
from tracker.sinks.video.audio import SOUND_RATE, Soundtrack
from tracker.sinks.video.encoder import H264Writer
from tracker.source import Source


class Overlay(Sink):
    def __init__(self, path: Path, suffix: str, source: Source) -> None:
        self._source, self._video = source, H264Writer(path, suffix, source.rate)
        self._sound: Sound | None = None
        self._soundtrack: Soundtrack | None = None
        self._first_s: float | None = None

    def write(self, result: Result) -> None:
        source = self._source
        if self._first_s is None:
            self._first_s = result.timestamp_s
            self._sound = open_sound(source, self._first_s, SOUND_RATE)
            self._soundtrack = Soundtrack(self._sound, self._video.container) if self._sound else None
        timestamp_s = result.timestamp_s - self._first_s
        self._video.write(draw_on(result.frame.canvas(), result.faces), timestamp_s)
        if self._soundtrack:
            self._soundtrack.copy_until(timestamp_s + 1 / source.rate, forget=True)

    def finish(self) -> None:
        if self._soundtrack:
            self._soundtrack.finish()
        self._video.finish()

    def close(self) -> None:
        if self._sound:
            self._sound.close()
        self._video.container.close()
