"""A file's sound, in step with its pictures."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import repeat
from pathlib import Path

import numpy as np

from tracker.arrays import Array
from tracker.source.base import Source
from tracker.source.clock import Splicer
from tracker.source.ffmpeg import av, open_video

_DRIFT_S = 0.02  # this near its timestamp, sound runs on without a click
_LEAD_IN_S = 1.0  # decoders need the packets just before the start


class Sound:
    """Read it forward, and `forget` what is done with. Sample 0 is at `start_s` on the file's own clock."""

    def __init__(self, path: Path, start_s: float, rate: int, mono: bool) -> None:
        self._input, self._video = open_video(path, str(path))
        self._start_s, self.rate = start_s, rate
        best = self._input.streams.best("audio", self._video)  # the default track, of the same programme
        self.channels = 0
        if isinstance(best, av.AudioStream) and best.cctx and best.cctx.channels:
            self.channels = 1 if mono else min(2, best.cctx.channels)
            self._blocks = self._gapless(best)
        self.layout = "mono" if self.channels == 1 else "stereo"
        self._held = np.empty((self.channels, 0), np.float32)  # the samples up to `_end`
        self._end = self._forgotten = 0

    def between(self, first: int, last: int) -> Array:
        """(channels, last - first). Where the file has no sound, there is silence."""
        blocks = [self._held]
        while self._end < last:
            blocks.append(next(self._blocks))
            self._end += blocks[-1].shape[1]
            if self._end <= self._forgotten:
                blocks.clear()
        held = np.concatenate(blocks, axis=1) if len(blocks) > 1 else blocks[0]
        begin = self._end - held.shape[1]
        self._held = held[:, max(0, self._forgotten - begin) :]
        return held[:, first - begin : last - begin]

    def forget(self, before: int) -> None:
        self._forgotten = before

    def close(self) -> None:
        self._input.close()

    def _gapless(self, source: av.AudioStream) -> Iterator[Array]:
        """Blocks of (channels, samples) from the start on: silence fills gaps, and overlaps are cut."""
        drift = round(_DRIFT_S * self.rate)
        for time_s, block in self._decoded(source):
            gap = 0 if time_s is None else round((time_s - self._start_s) * self.rate) - self._end
            if self._end and abs(gap) < drift:
                gap = 0
            for done in range(0, gap, drift):
                yield np.zeros((len(block), min(drift, gap - done)), np.float32)
            if block.shape[1] > -gap:
                yield block[:, max(0, -gap) :]
        yield from repeat(np.zeros((self.channels, drift), np.float32))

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
                            resampler = av.AudioResampler("fltp", self.layout, self.rate)
                        yield from ((part.time, part.to_ndarray()) for part in resampler.resample(sound))

    def _spliced(self, source: av.AudioStream) -> Iterator[av.Packet]:
        """The sound's packets, moved in time wherever the video's were."""
        splicer = Splicer(self._video)
        for packet in self._input.demux(self._video, source):
            if packet.stream is self._video:
                splicer.mend(packet)
            elif splicer.mend_sound(packet):
                yield packet


def open_sound(source: Source, timestamp_s: float, rate: int, mono: bool = False) -> Sound | None:
    """From the frame with this timestamp on, which must have been read. None if there is no sound to read."""
    if source.media_path is None:
        return None
    sound = Sound(source.media_path, source.origin_s + timestamp_s, rate, mono)
    if sound.channels:
        return sound
    sound.close()
    return None
