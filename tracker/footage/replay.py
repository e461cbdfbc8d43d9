"""Frames that wait without their pixels. A file is decoded a second time if those are asked for."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tracker.arrays import Image
from tracker.errors import HaartrackError
from tracker.source import Frame, Source, open_source

_NO_PIXELS = np.empty((0, 0), np.uint8)


def can_replay(source: Source) -> bool:
    return not source.live and (source.media_path is not None or Path(source.name).is_dir())


class Replay:
    """Ten seconds of 4K would take 3 GB. The frames' images must be asked for in order."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._again: Source | None = None
        self._frames: Iterator[Frame] = iter(())
        self._frame: Frame | None = None

    def light(self, frame: Frame) -> Frame:
        return Frame(frame.index, frame.timestamp_s, _NO_PIXELS, _Later(self, frame.index), frame.name)

    def frame(self, number: int) -> Frame:
        source = self._source
        if self._again is None:
            self._again = open_source(source.media_path or Path(source.name), **asdict(source.options))
            self._frames = iter(self._again)
        if self._frame is None or self._frame.index != number:
            self._frame = next((frame for frame in self._frames if frame.index == number), None)
        if self._frame is None:
            raise HaartrackError(f"{source.name}: changed while it was being read")
        return self._frame

    def close(self) -> None:
        if self._again:
            self._again.close()


class _Later(NamedTuple):
    replay: Replay
    number: int

    def grey(self) -> Image:
        return self.replay.frame(self.number).pixels

    def bgr(self) -> Image:
        return self.replay.frame(self.number).canvas()

    def bytes_with(self, grey: Image) -> int:
        return grey.nbytes
