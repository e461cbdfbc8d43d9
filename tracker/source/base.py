"""What every source has in common."""

import math
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np

from tracker.errors import HaartrackError

DEFAULT_RATE = 25.0  # FFmpeg's choice for a stream that names no rate


class SourceBroke(HaartrackError):
    """A source ended early. The frames before this point are good."""


class Convertible(Protocol):
    """A picture in a decoder's own form."""

    def grey(self) -> np.ndarray: ...

    def bgr(self) -> np.ndarray: ...

    def bytes_with(self, grey: np.ndarray) -> int: ...


@dataclass(slots=True)
class Frame:
    """One picture, as a player shows it."""

    index: int  # from 0 at the source's first frame
    timestamp_s: float
    pixels: np.ndarray  # for `Tracker.update`: BGR, or a decoder's read-only luma plane
    decoded: Convertible | None = None  # None when `pixels` is BGR already
    name: str | None = None  # the file that a still came from
    captured_s: float | None = None  # `time.perf_counter()` when a live frame arrived
    _bgr: np.ndarray | None = None

    @property
    def image(self) -> np.ndarray:
        """The frame in BGR, converted on first use."""
        if self._bgr is None:
            self._bgr = self.decoded.bgr() if self.decoded else self.pixels
        return self._bgr

    @property
    def nbytes(self) -> int:
        """The memory that holding it takes, until `image` is used."""
        return self.decoded.bytes_with(self.pixels) if self.decoded else self.pixels.nbytes

    def canvas(self) -> np.ndarray:
        """A BGR copy to draw on. It spares the memory of `image`, if nobody else asks for that."""
        return self.decoded.bgr() if self.decoded and self._bgr is None else self.image.copy()

    def picture(self, colour: bool) -> np.ndarray:
        """The cheapest form for a model that does, or doesn't, need colour."""
        return self.image if colour else self.pixels

    def __reduce__(self) -> tuple[Any, ...]:
        """Sends the decoder's planes alone, unless `image` is in use, as it may have been drawn on."""
        if self.decoded and self._bgr is None:
            return _decoded_frame, (self.index, self.timestamp_s, self.decoded, self.name, self.captured_s)
        return Frame, (self.index, self.timestamp_s, self.pixels, None, self.name, self.captured_s, self._bgr)


def _decoded_frame(index: int, timestamp_s: float, decoded: Convertible, *others: Any) -> Frame:
    return Frame(index, timestamp_s, decoded.grey(), decoded, *others)


@dataclass(frozen=True)
class SourceOptions:
    start_s: float = 0.0  # frames with start_s <= timestamp < end_s are read
    end_s: float = math.inf
    mirror: bool = False
    size: tuple[int, int] | None = None  # asked of a camera
    rate: float | None = None  # asked of a camera; the rate of images and of video with no timestamps
    threads: int = 0  # for decoding; 0 is one for each core

    def __post_init__(self) -> None:
        if not 0 <= self.start_s < self.end_s:
            raise HaartrackError(f"the start ({self.start_s:g} s) must be from 0 to before the end")
        if self.rate is not None and not 0.001 <= self.rate <= 10_000:
            raise HaartrackError(f"the rate must be from 0.001 to 10000 frames a second, not {self.rate:g}")


class Source:
    """Frames in order. Iterate once, inside a `with` block."""

    live = False
    is_camera = False
    media_path: Path | None = None  # the file to take audio from
    origin_s = 0.0  # the first frame's time on that file's own clock
    duration_s: float | None = None
    rate = DEFAULT_RATE
    dropped = 0  # live frames that a newer one replaced before they were taken
    damaged = 0  # packets, frames and segments that were faulty or missing
    stopped = False

    def __init__(self, name: str, options: SourceOptions) -> None:
        self.name, self.options = name, options
        self._frames = self._read()
        self._wrap: Callable[[Iterator[Frame]], Iterator[Frame]] = iter

    def _read(self) -> Generator[Frame]:
        raise NotImplementedError

    def __iter__(self) -> Iterator[Frame]:
        return self._wrap(self._wanted())

    def _wanted(self) -> Iterator[Frame]:
        start_s, end_s = self.options.start_s, self.options.end_s
        empty = True
        for frame in self._frames:
            if self.stopped or frame.timestamp_s >= end_s:
                break
            if frame.timestamp_s >= start_s or not empty:
                empty = False
                yield frame
        if empty and not self.stopped:
            cause = f"no frames from {start_s:g} s on" if start_s else "no frame could be decoded"
            raise HaartrackError(f"{self.name}: {cause}")

    def pass_through(self, wrap: Callable[[Iterator[Frame]], Iterator[Frame]]) -> None:
        """Before iterating: the frames then come by way of `wrap`."""
        self._wrap = wrap

    def stop(self) -> None:
        """Ends the iteration at the next frame. Safe from a signal handler or another thread."""
        self.stopped = True

    def close(self) -> None:
        self.stop()
        self._frames.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
