"""A file's sound, carried into the overlay in step with its pictures."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import numpy as np

from tracker.arrays import Array
from tracker.source.clock import Splicer
from tracker.source.ffmpeg import av, open_video

_RATE = 48_000
_DRIFT_SAMPLES = _RATE // 50  # within 20 ms of its timestamp, sound runs on without a click
_LEAD_IN_S = 1.0  # decoders need the packets just before the start


class Soundtrack:
    """Re-encodes to AAC, the one codec that all browsers play. `start_s` is on the file's own clock."""

    def __init__(self, path: Path, output: av.container.OutputContainer, start_s: float) -> None:
        self._input, self._video = open_video(path, str(path))
        self._output, self._start_s = output, start_s
        best = self._input.streams.best("audio", self._video)  # the default track, of the same programme
        self._source = (
            best if isinstance(best, av.AudioStream) and best.codec_context and best.channels else None
        )
        self._written = 0
        if self._source is not None:
            self._layout = "mono" if self._source.channels == 1 else "stereo"
            self._stream = output.add_stream("aac", _RATE, {"aac_coder": "fast"}, layout=self._layout)
            self._blocks = self._gapless(self._source)

    def copy_until(self, timestamp_s: float) -> None:
        while self._source is not None and self._written < timestamp_s * _RATE:
            block = next(self._blocks, None)
            if block is None:
                return
            sound = av.AudioFrame.from_ndarray(np.ascontiguousarray(block), "fltp", self._layout)
            sound.sample_rate, sound.pts, sound.time_base = _RATE, self._written, Fraction(1, _RATE)
            self._written += sound.samples
            self._output.mux(self._stream.encode(sound))

    def finish(self) -> None:
        if self._written:
            self._output.mux(self._stream.encode(None))

    def close(self) -> None:
        self._input.close()

    def _gapless(self, source: av.AudioStream) -> Iterator[Array]:
        """Blocks of (channels, samples) from the start on: silence fills gaps, and overlaps are cut."""
        for time_s, block in self._decoded(source):
            gap = 0 if time_s is None else round((time_s - self._start_s) * _RATE) - self._written
            if self._written and abs(gap) < _DRIFT_SAMPLES:
                gap = 0
            for done in range(0, gap, _DRIFT_SAMPLES):
                yield np.zeros((len(block), min(_DRIFT_SAMPLES, gap - done)), np.float32)
            if block.shape[1] > -gap:
                yield block[:, max(0, -gap) :]

    def _decoded(self, source: av.AudioStream) -> Iterator[tuple[float | None, Array]]:
        setup = None
        with suppress(av.FFmpegError):  # where the file breaks off, the video's reader says so
            for packet in self._spliced(source):
                if packet.pts is not None and packet.pts * packet.time_base < self._start_s - _LEAD_IN_S:
                    continue
                with suppress(av.FFmpegError):  # a damaged packet becomes silence
                    for sound in packet.decode():
                        # Broadcasts switch between stereo and surround.
                        if setup != (setup := (sound.format.name, sound.layout.name, sound.sample_rate)):
                            resampler = av.AudioResampler("fltp", self._layout, _RATE)
                        yield from ((part.time, part.to_ndarray()) for part in resampler.resample(sound))

    def _spliced(self, source: av.AudioStream) -> Iterator[av.Packet]:
        """The sound's packets, moved in time wherever the video's were."""
        splicer = Splicer(self._video)
        for packet in self._input.demux(self._video, source):
            if packet.stream is self._video:
                splicer.mend(packet)
            elif splicer.mend_sound(packet):
                yield packet
