"""Warps the object onto a small upright patch, touching no other part of the frame."""

from functools import lru_cache

import numpy as np
from numba import types

from tracker.arrays import Array, Image
from tracker.fit.compiled import typed_kernel
from tracker.fit.vectors import larger, load_byte, load_word, smaller

_FRAME = types.Array(types.uint8, 3, "A", readonly=True)
_BLUE, _GREEN, _RED = 29, 150, 77  # BT.601 luma, in 256ths


@typed_kernel(types.float32[:, ::1](_FRAME, types.float32[::1], types.intp, types.intp, types.float64))
def sample_patch(frame: Image, similarity: Array, rows: int, columns: int, object_width: float) -> Array:
    """A grey patch, centred on the model frame, on which the object is `object_width` wide.

    `frame` is from `checked_frame`.
    Each patch pixel blends four taps. They are neighbours, as in bilinear sampling, until the object
    shrinks by 3 or more; then they spread over the pixel's footprint, against aliasing. Beyond the
    frame, its border repeats.
    """
    f32, i32 = np.float32, np.int32
    height, width, channels = frame.shape
    row_bytes, pixel_bytes = i32(frame.strides[0]), i32(frame.strides[1])
    a, b = f32(similarity[0] / object_width), f32(similarity[1] / object_width)
    half_shrink = larger(f32(np.sqrt(a * a + b * b) / 2 + 0.5), f32(1))
    spread = i32(smaller(half_shrink, f32(min(height, width) - 1)))
    gap, per_gap, lead = f32(spread), f32(1 / spread), f32((spread - 1) / 2)
    last_x, last_y = f32(width - 1), f32(height - 1)
    across, down = np.intp(spread) * pixel_bytes, np.intp(spread) * row_bytes
    centre_x, centre_y = (columns - 1) / 2, (rows - 1) / 2

    patch = np.empty((rows, columns), np.float32)
    offsets = np.empty(columns, np.int32)
    weights = np.empty((2, columns), np.float32)
    taps = np.empty((4, columns), np.uint32)
    for row in range(rows):
        row_x = f32(similarity[2] - a * centre_x - b * (row - centre_y))
        row_y = f32(similarity[3] - b * centre_x + a * (row - centre_y))
        # Three loops, so that the first and the last vectorise around the scattered reads.
        for i in range(columns):
            x = smaller(larger(row_x + a * f32(i32(i)), f32(0)), last_x)
            y = smaller(larger(row_y + b * f32(i32(i)), f32(0)), last_y)
            left = i32(smaller(larger(x - lead, f32(0)), last_x - gap))
            top = i32(smaller(larger(y - lead, f32(0)), last_y - gap))
            weights[0, i] = (x - f32(left)) * per_gap
            weights[1, i] = (y - f32(top)) * per_gap
            offsets[i] = top * row_bytes + left * pixel_bytes
        if channels == 1:
            for i in range(columns):
                at = offsets[i]
                taps[0, i], taps[1, i] = load_byte(frame, at), load_byte(frame, at + across)
                taps[2, i], taps[3, i] = load_byte(frame, at + down), load_byte(frame, at + down + across)
        else:
            for i in range(columns):
                at = offsets[i]
                # The right taps start a byte early, so that the last pixel's word ends inside the frame.
                taps[0, i], taps[1, i] = load_word(frame, at), load_word(frame, at + across - 1)
                taps[2, i], taps[3, i] = load_word(frame, at + down), load_word(frame, at + down + across - 1)
            for tap in range(4):
                shift = np.uint32(8 * (tap & 1))
                for i in range(columns):
                    word = np.uint32(taps[tap, i] >> shift)
                    # One product weighs blue and red together, into the upper half of the word.
                    blue_red = np.uint32((word & 0xFF00FF) * (_BLUE << 16 | _RED)) >> 16
                    taps[tap, i] = blue_red + (word >> 8 & 0xFF) * _GREEN
        unit = f32(1 if channels == 1 else 1 / 256)
        for i in range(columns):
            top_left, low_left = f32(i32(taps[0, i])), f32(i32(taps[2, i]))
            upper = top_left + (f32(i32(taps[1, i])) - top_left) * weights[0, i]
            lower = low_left + (f32(i32(taps[3, i])) - low_left) * weights[0, i]
            patch[row, i] = (upper + (lower - upper) * weights[1, i]) * unit
    return patch


def sample_thumbnail(frame: Image, longer_side: int) -> Array:
    """The whole frame in grey, at a cost that doesn't grow with its size."""
    similarity, rows, columns = _thumbnail_geometry(*frame.shape[:2], longer_side)
    return sample_patch(frame, similarity, rows, columns, 1.0)


@lru_cache(maxsize=32)
def _thumbnail_geometry(height: int, width: int, longer_side: int) -> tuple[Array, int, int]:
    cell = max(width, height) / longer_side
    similarity = np.array([cell, 0, (width - 1) / 2, (height - 1) / 2], np.float32)
    return similarity, max(1, round(height / cell)), max(1, round(width / cell))
