"""Warps the object onto a small upright patch, touching no other part of the frame."""

from functools import lru_cache

import numpy as np
from numba import types

from tracker.arrays import Array, Image
from tracker.kernels.compiled import typed_kernel
from tracker.kernels.pixels import gather_grey, gather_left_luma, gather_right_luma, prefetch, store_offsets
from tracker.kernels.vectors import LANES, floor, larger, load, smaller, splat, store

FRAME_TYPE = types.Array(types.uint8, 3, "A", readonly=True)
_AHEAD = 3  # patch rows between asking for pixels and reading them: a fresh frame is in main memory
_RING = _AHEAD + 1
_LANE_NUMBERS = np.arange(LANES, dtype=np.float32)


@typed_kernel(
    types.float32[:, ::1](FRAME_TYPE, types.float32[::1], types.int32[:, ::1], types.intp, types.float64)
)
def sample_spans(frame: Image, similarity: Array, spans: Array, columns: int, object_width: float) -> Array:
    """A grey patch, centred on the model frame, on which the object is `object_width` wide.

    `frame` is from `checked_frame`. `spans` (rows, 2) holds each row's first column and end, within 0 to
    `columns`. Pixels outside them may be left 0.
    Each patch pixel blends four taps. They are neighbours, as in bilinear sampling, until the object
    shrinks by 3 or more; then they spread over the pixel's footprint, against aliasing. Beyond the
    frame, its border repeats.
    """
    (height, width, channels), rows = frame.shape, len(spans)
    a, b = similarity[0] / object_width, similarity[1] / object_width
    spread = int(smaller(larger(np.sqrt(a * a + b * b) / 2 + 0.5, 1.0), min(height, width) - 1.0))
    per_gap, lead, zero = splat(1 / spread), splat((spread - 1) / 2), splat(0)
    last_x, last_y = splat(width - 1), splat(height - 1)
    last_left, last_top = splat(width - 1 - spread), splat(height - 1 - spread)
    centre_x, centre_y = (columns - 1) / 2, (rows - 1) / 2
    down, right = spread * frame.strides[0], spread * frame.strides[1]

    # For the rows between asking and reading: each pixel's first tap, and its weights across and down.
    padded = columns + LANES
    offsets, weights = np.empty(_RING * padded, np.int32), np.empty(2 * _RING * padded, np.float32)
    pixels = np.zeros(rows * columns + LANES, np.float32)  # a row's last vector may spill into the next
    for row in range(-_AHEAD, rows):
        coming, asked, all_asked = row + _AHEAD, 0, 0
        if coming < rows:
            row_x = splat(similarity[2] - a * centre_x - b * (coming - centre_y))
            row_y = splat(similarity[3] - b * centre_x + a * (coming - centre_y))
            lanes, base = load(_LANE_NUMBERS, 0) + splat(spans[coming, 0]), coming % _RING * padded
            asked, all_asked = base + spans[coming, 0], base + spans[coming, 1]
            for at in range(asked, all_asked, LANES):
                x = smaller(larger(row_x + lanes * splat(a), zero), last_x)
                y = smaller(larger(row_y + lanes * splat(b), zero), last_y)
                left = floor(smaller(larger(x - lead, zero), last_left))
                top = floor(smaller(larger(y - lead, zero), last_top))
                store_offsets(offsets, at, frame, top, left)
                store(weights, 2 * at, (x - left) * per_gap)
                store(weights, 2 * at + LANES, (y - top) * per_gap)
                lanes = lanes + splat(LANES)
        column, end = (spans[row, 0], spans[row, 1]) if row >= 0 else (0, 0)
        # Asking and reading take turns, as a burst of requests would only queue.
        while column < end or asked < all_asked:
            if asked < all_asked:
                prefetch(offsets, asked, frame, 0)
                prefetch(offsets, asked, frame, down)
                asked += LANES
            if column >= end:
                continue
            at = row % _RING * padded + column
            if channels == 1:
                unit = splat(1)
                top_left = gather_grey(offsets, at, frame, 0)
                top_right = gather_grey(offsets, at, frame, right)
                low_left = gather_grey(offsets, at, frame, down)
                low_right = gather_grey(offsets, at, frame, down + right)
            else:
                unit = splat(1 / 256)
                top_left = gather_left_luma(offsets, at, frame, 0)
                top_right = gather_right_luma(offsets, at, frame, right)
                low_left = gather_left_luma(offsets, at, frame, down)
                low_right = gather_right_luma(offsets, at, frame, down + right)
            upper = top_left + (top_right - top_left) * load(weights, 2 * at)
            lower = low_left + (low_right - low_left) * load(weights, 2 * at)
            grey = upper + (lower - upper) * load(weights, 2 * at + LANES)
            store(pixels, row * columns + column, grey * unit)
            column += LANES
    return pixels[: rows * columns].reshape(rows, columns)


def sample_patch(frame: Image, similarity: Array, rows: int, columns: int, object_width: float) -> Array:
    """As `sample_spans`, with every pixel."""
    return sample_spans(frame, similarity, _whole_spans(rows, columns), columns, object_width)


@lru_cache(maxsize=1024)
def _whole_spans(rows: int, columns: int) -> Array:
    return np.tile(np.array([0, columns], np.int32), (rows, 1))


def sample_thumbnail(frame: Image, longer_side: int) -> Array:
    """The whole frame in grey, at a cost that doesn't grow with its size."""
    similarity, rows, columns = _thumbnail_geometry(*frame.shape[:2], longer_side)
    return sample_patch(frame, similarity, rows, columns, 1.0)


@lru_cache(maxsize=32)
def _thumbnail_geometry(height: int, width: int, longer_side: int) -> tuple[Array, int, int]:
    cell = max(width, height) / longer_side
    similarity = np.array([cell, 0, (width - 1) / 2, (height - 1) / 2], np.float32)
    return similarity, max(1, round(height / cell)), max(1, round(width / cell))
