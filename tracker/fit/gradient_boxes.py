"""The fast Haar features: box sums on eight gradient-direction channels, around each point."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from numba import types

from tracker.arrays import Array, Image, Points
from tracker.errors import HaartrackError
from tracker.fit.compiled import kernel, typed_kernel
from tracker.fit.patch import FRAME_TYPE, sample_patch
from tracker.fit.vectors import LANES, lane_sum, larger, load, root, smaller, splat, store

_ANGLES = np.arange(LANES) * 2 * np.pi / LANES
DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], np.float32)
# A gradient feeds the channels within 60° of it. This is that angle's cosine.
SELECTIVITY = 0.5
# Added to a point's total, for each box, so that noise in a flat region is not blown up.
CONTRAST_FLOOR = 0.25
# Brings the square roots to bytes. Few boxes hold the sixth of a point's total that saturates.
BYTE_SCALE = 640.0
MAX_PATCH_SIZE = 512


@kernel
def integrate_gradients(patch: Array) -> Array:
    """(S−1, S−1, 8): entry (y, x) sums each channel over the patch's rows 1…y and columns 1…x."""
    side = len(patch) - 1
    integral = np.empty((side, side, LANES), np.float32)
    gradients = np.empty((3, side), np.float32)
    cosines, sines, zero = load(DIRECTIONS, 0), load(DIRECTIONS, LANES), splat(0)
    for x in range(side):
        store(integral, x * LANES, zero)
    for y in range(1, side):
        above, row, below = patch[y - 1, 1:], patch[y], patch[y + 1, 1:]
        ahead = row[2:]
        for x in range(side - 1):
            dx, dy = ahead[x] - row[x], below[x] - above[x]
            gradients[0, x], gradients[1, x] = dx, dy
            gradients[2, x] = np.float32(SELECTIVITY) * np.sqrt(dx * dx + dy * dy)
        running = zero
        at = y * side * LANES
        store(integral, at, zero)
        for x in range(side - 1):
            along = splat(gradients[0, x]) * cosines - splat(gradients[2, x]) + splat(gradients[1, x]) * sines
            running = running + larger(along, zero)
            at += LANES
            store(integral, at, running + load(integral, at - side * LANES))
    return integral


@kernel
def read_boxes(integral: Array, model_points: Points, object_width: float, edges: Array, out: Array) -> None:
    """Fill `out` (N, boxes × 8) with √(a box's mean ÷ the total of the point's means), as bytes.

    Corners are interpolated, so features change smoothly as a point moves by less than a pixel.
    """
    f32 = np.float32
    side, lines = len(integral), len(edges)
    boxes = (lines - 1) ** 2
    centre, last = f32((side - 1) / 2), f32(side - 1.001)
    cells, fractions = np.empty((2, lines), np.intp), np.empty((2, lines), np.float32)
    corners, means = np.empty(lines * lines * LANES, np.float32), np.empty(boxes * LANES, np.float32)
    per_length = np.empty(lines - 1, np.float32)
    for i in range(lines - 1):
        per_length[i] = 1 / (edges[i + 1] - edges[i])
    zero, row = splat(0), side * LANES
    for n in range(len(model_points)):
        for axis in range(2):
            position = model_points[n, axis] * f32(object_width) + centre
            for i in range(lines):
                line = smaller(larger(position + edges[i], f32(0)), last)
                cells[axis, i] = np.intp(line)
                fractions[axis, i] = line - f32(cells[axis, i])
        for j in range(lines):
            down, row_start = splat(fractions[1, j]), cells[1, j] * row
            for i in range(lines):
                at, across = row_start + cells[0, i] * LANES, splat(fractions[0, i])
                upper, lower = load(integral, at), load(integral, at + row)
                upper = upper + (load(integral, at + LANES) - upper) * across
                lower = lower + (load(integral, at + row + LANES) - lower) * across
                store(corners, (j * lines + i) * LANES, upper + (lower - upper) * down)
        total = zero
        for j in range(lines - 1):
            for i in range(lines - 1):
                top = (j * lines + i) * LANES
                low = top + lines * LANES
                box = (load(corners, low + LANES) - load(corners, low)) - (
                    load(corners, top + LANES) - load(corners, top)
                )
                mean = larger(box * splat(per_length[i] * per_length[j]), zero)
                store(means, (j * (lines - 1) + i) * LANES, mean)
                total = total + mean
        scale = splat(BYTE_SCALE**2 / (lane_sum(total) + CONTRAST_FLOOR * boxes))
        for box_index in range(boxes):
            value = root(load(means, box_index * LANES) * scale) + splat(0.5)
            store(out, (n * boxes + box_index) * LANES, smaller(value, splat(255)))


_FLOATS, _TABLE = types.float32[::1], types.float32[:, ::1]


@typed_kernel(
    types.void(FRAME_TYPE, _FLOATS, _TABLE, types.intp, types.float64, _FLOATS, types.uint8[:, ::1])
)
def _extract(
    frame: Image, similarity: Array, points: Points, size: int, width: float, edges: Array, out: Array
) -> None:
    read_boxes(
        integrate_gradients(sample_patch(frame, similarity, size, size, width)), points, width, edges, out
    )


@dataclass(frozen=True)
class GradientBoxes:
    """A grid of boxes around each point. All lengths are patch pixels."""

    patch_size: int
    object_width: float
    edges: tuple[float, ...]  # the grid's lines, from the point, along both axes

    kind: ClassVar[str] = "gradient-boxes"
    dtype: ClassVar[type] = np.uint8
    needs_colour: ClassVar[bool] = False

    def __post_init__(self) -> None:
        sized = isinstance(self.patch_size, int) and 4 <= self.patch_size <= MAX_PATCH_SIZE
        rising = 2 <= len(self.edges) <= 16 and (np.diff(self._edges) > 0).all()
        if not (sized and rising and 1 <= self.object_width <= MAX_PATCH_SIZE):
            raise HaartrackError(f"impossible feature geometry: {self}")

    @cached_property
    def _edges(self) -> Array:
        return np.array(self.edges, np.float32)

    @property
    def count(self) -> int:
        return (len(self.edges) - 1) ** 2 * LANES

    def extract(self, frame: Image, similarity: Array, model_points: Points, out: Array) -> None:
        _extract(frame, similarity, model_points, self.patch_size, float(self.object_width), self._edges, out)
