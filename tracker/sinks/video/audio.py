"""A file's sound, carried into a video that we write."""

from fractions import Fraction

import numpy as np

from tracker.footage.sound import Sound
from tracker.source.ffmpeg import av

SOUND_RATE = 48_000


class Soundtrack:
    """Re-encodes `sound` from `start_s` on to AAC, the one codec that all browsers play."""

    def __init__(self, sound: Sound, output: av.container.OutputContainer, start_s: float = 0.0) -> None:
        self._sound, self._output = sound, output
        self._stream = output.add_stream("aac", sound.rate, {"aac_coder": "fast"}, layout=sound.layout)
        self._first, self._written = round(start_s * sound.rate), 0

    def copy_until(self, timestamp_s: float, forget: bool = False) -> None:
        """With `forget`, nobody else reads the sound."""
        sound = self._sound
        while (count := min(round(timestamp_s * sound.rate) - self._written, sound.rate)) > 0:
            first = self._first + self._written
            if forget:
                sound.forget(first)
            samples = np.ascontiguousarray(sound.between(first, first + count))
            block = av.AudioFrame.from_ndarray(samples, "fltp", sound.layout)
            block.sample_rate, block.pts, block.time_base = sound.rate, self._written, Fraction(1, sound.rate)
            self._written += count
            self._output.mux(self._stream.encode(block))

    def finish(self) -> None:
        if self._written:
            self._output.mux(self._stream.encode(None))
