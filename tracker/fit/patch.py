"""Warps the object onto a small upright patch, touching no other part of the frame."""

from functools import lru_cache

import numpy as np
from numba import types

from tracker.arrays import Array, Image
from tracker.fit.compiled import typed_kernel
from tracker.fit.vectors import (
    LANES,
    floor,
    gather_grey,
    gather_luma,
    larger,
    load,
    prefetch,
    smaller,
    splat,
    store,
)

FRAME_TYPE = types.Array(types.uint8, 3, "A", readonly=True)
_AHEAD = 2  # patch rows between asking for pixels and reading them
_LANE_NUMBERS = np.arange(LANES, dtype=np.float32)


@typed_kernel(types.float32[:, ::1](FRAME_TYPE, types.float32[::1], types.intp, types.intp, types.float64))
def sample_patch(frame: Image, similarity: Array, rows: int, columns: int, object_width: float) -> Array:
    """A grey patch, centred on the model frame, on which the object is `object_width` wide.

    `frame` is from `checked_frame`.
    Each patch pixel blends four taps. They are neighbours, as in bilinear sampling, until the object
    shrinks by 3 or more; then they spread over the pixel's footprint, against aliasing. Beyond the
    frame, its border repeats.
    """
    height, width, channels = frame.shape
    a, b = similarity[0] / object_width, similarity[1] / object_width
    spread = int(smaller(larger(np.sqrt(a * a + b * b) / 2 + 0.5, 1.0), min(height, width) - 1.0))
    per_gap, lead, zero = splat(1 / spread), splat((spread - 1) / 2), splat(0)
    last_x, last_y = splat(width - 1), splat(height - 1)
    last_left, last_top = splat(width - 1 - spread), splat(height - 1 - spread)
    centre_x, centre_y = (columns - 1) / 2, (rows - 1) / 2
    # A large face in a fresh frame comes from main memory, and waiting for it would take most of the time.
    wide = np.sqrt(a * a + b * b) * channels > 3

    pixels = np.empty(rows * columns + LANES, np.float32)  # each row's last vector spills into the next
    for row in range(rows):
        row_x = splat(similarity[2] - a * centre_x - b * (row - centre_y))
        row_y = splat(similarity[3] - b * centre_x + a * (row - centre_y))
        lanes = load(_LANE_NUMBERS, 0)
        for column in range(0, columns, LANES):
            x = smaller(larger(row_x + lanes * splat(a), zero), last_x)
            y = smaller(larger(row_y + lanes * splat(b), zero), last_y)
            left = floor(smaller(larger(x - lead, zero), last_left))
            top = floor(smaller(larger(y - lead, zero), last_top))
            if wide:
                next_left = floor(smaller(larger(x - lead - splat(_AHEAD * b), zero), last_left))
                next_top = floor(smaller(larger(y - lead + splat(_AHEAD * a), zero), last_top))
                prefetch(frame, next_top, next_left, 0, 0)
                prefetch(frame, next_top, next_left, spread, 0)
            if channels == 1:
                unit = splat(1)
                top_left, top_right = (
                    gather_grey(frame, top, left, 0, 0, 0),
                    gather_grey(frame, top, left, 0, spread, 0),
                )
                low_left = gather_grey(frame, top, left, spread, 0, 0)
                low_right = gather_grey(frame, top, left, spread, spread, 0)
            else:
                unit = splat(1 / 256)
                # The right taps start a byte early, so that the last pixel's read ends inside the frame.
                top_left, top_right = (
                    gather_luma(frame, top, left, 0, 0, 0),
                    gather_luma(frame, top, left, 0, spread, 1),
                )
                low_left = gather_luma(frame, top, left, spread, 0, 0)
                low_right = gather_luma(frame, top, left, spread, spread, 1)
            across = (x - left) * per_gap
            upper, lower = (
                top_left + (top_right - top_left) * across,
                low_left + (low_right - low_left) * across,
            )
            store(pixels, row * columns + column, (upper + (lower - upper) * (y - top) * per_gap) * unit)
            lanes = lanes + splat(LANES)
    return pixels[: rows * columns].reshape(rows, columns)


def sample_thumbnail(frame: Image, longer_side: int) -> Array:
    """The whole frame in grey, at a cost that doesn't grow with its size."""
    similarity, rows, columns = _thumbnail_geometry(*frame.shape[:2], longer_side)
    return sample_patch(frame, similarity, rows, columns, 1.0)


@lru_cache(maxsize=32)
def _thumbnail_geometry(height: int, width: int, longer_side: int) -> tuple[Array, int, int]:
    cell = max(width, height) / longer_side
    similarity = np.array([cell, 0, (width - 1) / 2, (height - 1) / 2], np.float32)
    return similarity, max(1, round(height / cell)), max(1, round(width / cell))
