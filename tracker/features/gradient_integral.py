"""The integral image of a patch's eight gradient-direction channels: whole, or only at boxes' corners."""

from typing import Any

import numpy as np

from tracker.arrays import Array, Points
from tracker.kernels.compiled import kernel
from tracker.kernels.vectors import LANES, larger, load, root, smaller, splat, store

_ANGLES = np.arange(LANES) * 2 * np.pi / LANES
DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], np.float32)
# A gradient feeds the channels within 60° of it. This is that angle's cosine.
SELECTIVITY = 0.5
MIN_PATCH_SIZE, MAX_PATCH_SIZE = LANES + 2, 512


@kernel
def _integrate_row(patch: Array, y: int, gradients: Array, integral: Array, above: int, at: int) -> None:
    """Write the integral's row `y` from element `at` on, given the row that starts at `above`."""
    size, inside = len(patch), len(patch) - 2
    for first in range(0, inside, LANES):
        x = min(first, inside - LANES)  # the last vector overlaps the one before it
        pixel = y * size + 1 + x
        dx = load(patch, pixel + 1) - load(patch, pixel - 1)
        dy = load(patch, pixel + size) - load(patch, pixel - size)
        store(gradients, x, dx)
        store(gradients, size + x, dy)
        store(gradients, 2 * size + x, splat(SELECTIVITY) * root(dx * dx + dy * dy))
    cosines, sines, zero = load(DIRECTIONS, 0), load(DIRECTIONS, LANES), splat(0)

    def channels(x: int) -> Any:
        along = splat(gradients[0, x]) * cosines - splat(gradients[2, x]) + splat(gradients[1, x]) * sines
        return larger(along, zero)

    def add(x: int, row_sum: Any) -> None:
        store(integral, at + (x + 1) * LANES, row_sum + load(integral, above + (x + 1) * LANES))

    running = zero
    for pair in range(inside // 2):  # in pairs, as each sum has to wait for the one before
        left = channels(2 * pair)
        add(2 * pair, running + left)
        running = running + (left + channels(2 * pair + 1))
        add(2 * pair + 1, running)
    if inside % 2:
        add(inside - 1, running + channels(inside - 1))


@kernel
def integrate_gradients(patch: Array) -> Array:
    """(S−1, S−1, 8): entry (y, x) sums each channel over the patch's rows 1…y and columns 1…x."""
    side = len(patch) - 1
    integral, gradients = np.zeros((side, side, LANES), np.float32), np.empty((3, side + 1), np.float32)
    for y in range(1, side):
        _integrate_row(patch, y, gradients, integral, (y - 1) * side * LANES, y * side * LANES)
    return integral


@kernel
def read_corners(patch: Array, model_points: Points, object_width: float, edges: Array) -> Array:
    """(N × lines, lines, 8): the integral where the grid's lines cross, around each point.

    Corners are interpolated, so features change smoothly as a point moves by less than a pixel. They are
    read as the integral's rows go by: a whole integral would push the regressor out of the cache.
    """
    f32 = np.float32
    side, lines, count = len(patch) - 1, len(edges), len(model_points)
    centre, last = f32((side - 1) / 2), f32(side - 1.001)
    cells, fractions = np.empty((2, count * lines), np.uint32), np.empty((2, count * lines), np.float32)
    # For each row of the integral, a linked list of the level lines that run just under it.
    first, following = np.full(side, -1, np.int32), np.empty(count * lines, np.int32)
    for n in range(count):
        for i in range(lines):
            line = np.uintp(n * lines + i)
            for axis in range(2):
                position = model_points[n, axis] * f32(object_width) + centre + edges[i]
                position = smaller(larger(position, f32(0)), last)
                cells[axis, line] = cell = np.int32(position)
                fractions[axis, line] = position - f32(cell)
            following[line], first[cells[1, line]] = first[cells[1, line]], line
    corners = np.empty((count * lines, lines, LANES), np.float32)
    integral, gradients = np.zeros((2, side, LANES), np.float32), np.empty((3, side + 1), np.float32)
    above, below = 0, side * LANES
    for y in range(cells[1].min(), cells[1].max() + 1):  # what lies higher cancels out of every box
        _integrate_row(patch, y + 1, gradients, integral, above, below)
        level = first[y]
        while level >= 0:
            down, uprights = splat(fractions[1, level]), np.uint32(level) // np.uint32(lines) * lines
            for i in range(lines):
                upright = np.uintp(uprights + i)
                at, across = cells[0, upright] * LANES, splat(fractions[0, upright])
                upper, lower = load(integral, above + at), load(integral, below + at)
                upper = upper + (load(integral, above + at + LANES) - upper) * across
                lower = lower + (load(integral, below + at + LANES) - lower) * across
                store(corners, (level * lines + i) * LANES, upper + (lower - upper) * down)
            level = following[level]
        above, below = below, above
    return corners
