"""A decoder's picture, converted to what a player shows only when it is asked for."""

import threading
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tracker.source.colours import Colours, colour_table, grey_table
from tracker.source.geometry import Geometry
from tracker.source.pyav import av

_LUMA_IN_FIRST_PLANE = {"gray", "nv12", "nv21", "yuva420p"} | {
    f"{family}{sampling}p" for family in ("yuv", "yuvj") for sampling in (410, 411, 420, 422, 440, 444)
}


class _Converters(threading.local):
    """One for each target, as they are slow to set up, and for each thread, as they can't be shared."""

    def __init__(self) -> None:
        self.to: dict[str, av.video.reformatter.VideoReformatter] = defaultdict(
            av.video.reformatter.VideoReformatter
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _Converters, ()


@dataclass(frozen=True)
class Look:
    """How a run of pictures is shown."""

    geometry: Geometry
    canvas: tuple[int, int]
    colours: Colours
    converters: _Converters = field(default_factory=_Converters)


class Decoded:
    """Pickles as the decoder's own planes, which for most video are half the size of BGR."""

    __slots__ = "_look", "_picture"

    def __init__(self, picture: av.VideoFrame, look: Look) -> None:
        self._picture, self._look = picture, look

    def grey(self) -> np.ndarray:
        picture, look = self._picture, self._look
        if look.colours.is_hdr and self._needs_table():
            from tracker.source.lookup import look_up_grey

            stored = np.empty((picture.height, picture.width), np.uint8)
            look_up_grey(self._ten_bit_planes()[0], grey_table(look.colours), stored)
        else:
            if picture.format.name not in _LUMA_IN_FIRST_PLANE:
                picture = self._converted("gray")
            stored = _rows(picture.planes[0])[:, : picture.width]
        stored.flags.writeable = False  # the decoder may predict later frames from this memory
        return look.geometry.show(stored, look.canvas)

    def bgr(self) -> np.ndarray:
        picture, look = self._picture, self._look
        if self._needs_table():
            from tracker.source.lookup import look_up_colour

            stored = np.empty((picture.height, picture.width, 3), np.uint8)
            luma, first, second = self._ten_bit_planes()
            look_up_colour(
                luma, first, second, int(len(first) < len(luma)), colour_table(look.colours), stored
            )
        else:
            converted = self._converted("bgr24")
            stored = converted.to_ndarray().copy() if converted is picture else converted.to_ndarray()  # type: ignore[assignment]
        return np.ascontiguousarray(look.geometry.show(stored, look.canvas))

    def bytes_with(self, grey: np.ndarray) -> int:
        """Of its planes, and of `grey` unless it is one. Padding is left out, as it varies by processor."""
        picture = self._picture
        planes = picture.width * picture.height * picture.format.padded_bits_per_pixel // 8
        return planes if np.may_share_memory(grey, _rows(picture.planes[0])) else planes + grey.nbytes

    def _needs_table(self) -> bool:
        return self._look.colours.need_table and not self._picture.format.is_rgb

    def _converted(self, format: str) -> av.VideoFrame:
        # A matrix that FFmpeg lacks stops it even where no colour is converted.
        matrix = av.video.reformatter.Colorspace.ITU709 if self._look.colours.need_table else None
        return self._look.converters.to[format].reformat(
            self._picture, format=format, src_colorspace=matrix, dst_colorspace=matrix, threads=1
        )

    def _ten_bit_planes(self) -> list[np.ndarray]:
        halved = self._picture.format.chroma_height(2) == 1
        planes = self._converted("yuv420p10le" if halved else "yuv444p10le").planes
        return [np.ascontiguousarray(_rows(plane)).view(np.uint16) for plane in planes]

    def __reduce__(self) -> tuple[Any, ...]:
        picture = self._converted("bgr24") if self._picture.format.has_palette else self._picture
        planes = [np.ascontiguousarray(_rows(plane)) for plane in picture.planes]
        return _restored, (picture.width, picture.height, picture.format.name, planes, self._look)


def _restored(width: int, height: int, format: str, planes: list[np.ndarray], look: Look) -> Decoded:
    picture = av.VideoFrame(width, height, format)
    picture.colorspace, picture.color_trc, picture.color_primaries, picture.color_range = look.colours
    for rows, stored in zip(map(_rows, picture.planes), planes, strict=True):
        row_bytes = min(rows.shape[1], stored.shape[1])  # their padding differs
        rows[:, :row_bytes] = stored[:, :row_bytes]
    return Decoded(picture, look)


def _rows(plane: av.video.plane.VideoPlane) -> np.ndarray:
    """(height, bytes with padding), top row first."""
    rows = np.frombuffer(plane, np.uint8).reshape(plane.height, -1)
    return rows[::-1] if plane.line_size < 0 else rows
