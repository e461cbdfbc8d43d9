"""The detector's Haar features: sums over cells of 4×4 pixels, against those of the 3×3 cells around.

Channels 0 to 7 are gradient directions, 8 is the cell's grey less its surround's, and 9 is the surround's
contrast. Cell (j, i) covers the pixels from (4j + 1, 4i + 1). All values are bytes under 128.
"""

from functools import lru_cache
from math import isqrt
from typing import Any

import numpy as np
from numba import types

from tracker.arrays import Array, Image
from tracker.kernels.compiled import kernel, typed_kernel
from tracker.kernels.integer_vectors import (
    BYTE_LANES,
    SHORT_LANES,
    greatest,
    load_shorts,
    shorts_of,
    sum_fours,
)
from tracker.kernels.patch import FRAME_TYPE, sample_spans
from tracker.kernels.vectors import LANES, larger, load, root, smaller, splat, store

CELL, DIRECTIONS, CHANNELS = 4, 8, 10
_GREY, _ENERGY = 8, 9  # rows of sums, after the directions'
_MIRRORED = [4, 3, 2, 1, 0, 7, 6, 5, 8, 9]
_TOP = 127.0
# Added to a surround's gradients, so that noise in a flat region is not blown up: half a level a pixel.
ENERGY_FLOOR = 500.0
# These bring each kind of channel to the range of the bytes.
DIRECTION_SCALE, GREY_SCALE, CONTRAST_SCALE = 330.0, 2000.0, 120.0


@kernel
def _sum_cells(grey: Array, row: int, sums: Array) -> None:
    """Fill `sums` (CHANNELS, LANES + cells + LANES) for one row of cells."""
    width, pitch = grey.shape[1], sums.shape[1]
    # Five sevenths is the cosine of 45°. A gradient feeds the directions within 60° of it.
    zero, one, five, seven = shorts_of(0), shorts_of(1), shorts_of(5), shorts_of(7)
    for x in range(0, width, SHORT_LANES):
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = level = zero
        for y in range(CELL):
            at = (CELL * row + 1 + y) * width + x + 1
            dx = load_shorts(grey, at + 1) - load_shorts(grey, at - 1)
            dy = load_shorts(grey, at + width) - load_shorts(grey, at - width)
            d0, d1, d2, d3 = dx * seven, (dx + dy) * five, dy * seven, (dy - dx) * five
            d4, d5, d6, d7 = zero - d0, zero - d1, zero - d2, zero - d3
            straight = greatest(greatest(d0, d4), greatest(d2, d6))
            half = greatest(straight, greatest(greatest(d1, d5), greatest(d3, d7))) >> one
            s0, s1 = s0 + greatest(d0 - half, zero), s1 + greatest(d1 - half, zero)
            s2, s3 = s2 + greatest(d2 - half, zero), s3 + greatest(d3 - half, zero)
            s4, s5 = s4 + greatest(d4 - half, zero), s5 + greatest(d5 - half, zero)
            s6, s7 = s6 + greatest(d6 - half, zero), s7 + greatest(d7 - half, zero)
            level = level + load_shorts(grey, at)
        at = LANES + x // CELL
        store(sums, at, sum_fours(s0))
        store(sums, at + pitch, sum_fours(s1))
        store(sums, at + 2 * pitch, sum_fours(s2))
        store(sums, at + 3 * pitch, sum_fours(s3))
        store(sums, at + 4 * pitch, sum_fours(s4))
        store(sums, at + 5 * pitch, sum_fours(s5))
        store(sums, at + 6 * pitch, sum_fours(s6))
        store(sums, at + 7 * pitch, sum_fours(s7))
        store(sums, at + _GREY * pitch, sum_fours(level))
        store(sums, at + _ENERGY * pitch, sum_fours(s0 + s1 + s2 + s3 + s4 + s5 + s6 + s7))


@kernel
def cell_channels(grey: Array) -> Array:
    """(CHANNELS, rows, columns) for a contiguous picture whose width is a multiple of CELL, from 32 up.

    The first and the last two rows and columns mean nothing. Spare rows follow, for a vector to read into.
    """
    rows, columns = grey.shape[0] // CELL, grey.shape[1] // CELL
    planes = np.zeros((CHANNELS, rows + BYTE_LANES // columns + 1, columns), np.uint8)
    pitch, plane = columns + 2 * LANES, planes[0].size
    sums = np.zeros((3, CHANNELS, pitch), np.float32)  # the latest three rows
    top, rounding = splat(_TOP), splat(0.5)

    def surround(at: int) -> Any:
        total = splat(0)
        for row in range(3):
            middle = at + row * CHANNELS * pitch
            total = total + (load(sums, middle - 1) + load(sums, middle) + load(sums, middle + 1))
        return total

    for row in range(rows - 1):
        _sum_cells(grey, row, sums[row % 3])
        if row < 2:
            continue
        for x in range(0, columns, LANES):
            at, out = (row - 1) % 3 * CHANNELS * pitch + LANES + x, (row - 1) * columns + x
            energy, level = surround(_ENERGY * pitch + LANES + x), surround(_GREY * pitch + LANES + x)
            per_energy = splat(1) / (energy + splat(ENERGY_FLOOR))
            scale = per_energy * splat(DIRECTION_SCALE**2)
            for channel in range(DIRECTIONS):
                value = root(load(sums, at + channel * pitch) * scale) + rounding
                store(planes, out + channel * plane, smaller(value, top))
            excess = load(sums, at + _GREY * pitch) - level * splat(1 / 9)
            value = excess * per_energy * splat(GREY_SCALE) + splat(_TOP / 2 + 0.5)
            store(planes, out + _GREY * plane, smaller(larger(value, rounding), top))
            value = root(energy / (energy + level + splat(ENERGY_FLOOR))) * splat(CONTRAST_SCALE)
            store(planes, out + _ENERGY * plane, value + rounding)
    return planes


@lru_cache(maxsize=64)
def _offsets(strides: tuple[int, ...], cells: int, quarter_turns: int) -> Array:
    channel, row, column = np.indices((CHANNELS, cells, cells)).reshape(3, -1)
    for _ in range(quarter_turns):
        channel = np.where(channel < DIRECTIONS, (channel + 2) % DIRECTIONS, channel)
        row, column = column, cells - 1 - row
    return (channel * strides[0] + row * strides[1] + column).astype(np.uintp)


def window_offsets(planes: Array, cells: int, quarter_turns: int = 0) -> Array:
    """Where each feature of a window lies, from its first cell. Their order is (channel, row, column).

    An object that is turned clockwise needs no new channels, only these other places to read them.
    """
    return _offsets(planes.strides, cells, quarter_turns)


@kernel
def read_windows(planes: Array, origins: Array, offsets: Array) -> Array:
    """(windows, features)"""
    flat, features = planes.reshape(-1), np.empty((len(origins), len(offsets)), np.uint8)
    for n in range(len(origins)):
        origin = np.uintp(origins[n])
        for i in range(len(offsets)):
            features[n, i] = flat[origin + offsets[i]]
    return features


def mirror_windows(features: Array) -> Array:
    """Those that the windows' mirror images would give."""
    cells = isqrt(features.shape[1] // CHANNELS)
    return features.reshape(-1, CHANNELS, cells, cells)[:, _MIRRORED, :, ::-1].reshape(features.shape)


@kernel
def sample_tile(frame: Image, box: Array, cells: int, object_width: float) -> Array:
    """Grey floats (side, side) for a window of `cells` around a box, which is a similarity."""
    side = CELL * (cells + 2) + 2
    spans = np.zeros((side, 2), np.int32)
    spans[:, 1] = side
    return sample_spans(frame, box, spans, side, object_width)


@kernel
def blank_tiles(count: int, cells: int) -> Array:
    """Each has room for a window, a ring of cells around it, and the pixels beyond those."""
    return np.zeros((count, CELL * (cells + 3), CELL * (cells + 3)), np.uint8)


@typed_kernel(types.uint8[:, :, ::1](FRAME_TYPE, types.float32[:, ::1], types.intp, types.float64))
def sample_tiles(frame: Image, boxes: Array, cells: int, object_width: float) -> Array:
    tiles = blank_tiles(len(boxes), cells)
    for n in range(len(boxes)):
        patch = sample_tile(frame, boxes[n], cells, object_width)
        for y in range(len(patch)):
            for x in range(len(patch)):
                tiles[n, y, x] = np.int32(patch[y, x] + np.float32(0.5))
    return tiles


def read_tiles(tiles: Array) -> Array:
    """The features of each tile's one window."""
    side = tiles.shape[1] // CELL
    planes = cell_channels(tiles.reshape(-1, CELL * side))
    origins = np.arange(side + 1, len(tiles) * side**2, side**2)
    return read_windows(planes, origins, window_offsets(planes, side - 3))
