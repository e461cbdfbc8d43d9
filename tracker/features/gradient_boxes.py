"""The fast Haar features: box sums on eight gradient-direction channels, around each point."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from numba import types

from tracker.arrays import MAX_POINTS, Array, Image, Points
from tracker.errors import HaartrackError
from tracker.features.gradient_integral import MAX_PATCH_SIZE, MIN_PATCH_SIZE, read_corners
from tracker.kernels.compiled import kernel, typed_kernel
from tracker.kernels.patch import FRAME_TYPE, sample_spans
from tracker.kernels.vectors import LANES, lane_sum, larger, load, root, smaller, splat, store

# Added to a point's total, for each box, so that noise in a flat region is not blown up.
CONTRAST_FLOOR = 0.25
# Brings the square roots to bytes. Few boxes hold the sixth of a point's total that saturates.
BYTE_SCALE = 640.0


@kernel
def read_boxes(patch: Array, model_points: Points, object_width: float, edges: Array, out: Array) -> None:
    """Fill `out` (N, boxes × 8) with √(a box's mean ÷ the total of the point's means), as bytes."""
    corners, lines = read_corners(patch, model_points, object_width, edges), len(edges)
    boxes, zero = (lines - 1) ** 2, splat(0)
    means, per_length = np.empty(boxes * LANES, np.float32), np.empty(lines - 1, np.float32)
    for i in range(lines - 1):
        per_length[i] = 1 / (edges[i + 1] - edges[i])
    for n in range(len(model_points)):
        total = zero
        for j in range(lines - 1):
            top = (n * lines + j) * lines * LANES
            low = top + lines * LANES
            left = load(corners, low) - load(corners, top)
            for i in range(lines - 1):
                right = load(corners, low + (i + 1) * LANES) - load(corners, top + (i + 1) * LANES)
                mean = larger((right - left) * splat(per_length[i] * per_length[j]), zero)
                store(means, (j * (lines - 1) + i) * LANES, mean)
                total, left = total + mean, right
        scale = splat(BYTE_SCALE**2 / (lane_sum(total) + CONTRAST_FLOOR * boxes))
        for box in range(boxes):
            value = root(load(means, box * LANES) * scale) + splat(0.5)
            store(out, (n * boxes + box) * LANES, smaller(value, splat(255)))


@kernel
def _covered_spans(model_points: Points, size: int, object_width: float, edges: Array) -> Array:
    """The part of each patch row that the boxes need. A face leaves a fifth of the patch unread."""
    spans = np.zeros((size, 2), np.int32)
    spans[:, 0] = size
    # A box reaches into the pixel at its edge, whose gradient needs the next one.
    before, after = size / 2 + edges[0] - 1, size / 2 + edges[-1] + 2
    for n in range(len(model_points)):
        x, y = model_points[n, 0] * object_width, model_points[n, 1] * object_width
        left, right = _within(x + before, size), _within(x + after, size)
        for row in range(np.uintp(_within(y + before, size)), np.uintp(_within(y + after, size))):
            spans[row, 0], spans[row, 1] = min(spans[row, 0], left), max(spans[row, 1], right)
    return spans


@kernel
def _within(position: float, size: int) -> int:
    return int(smaller(larger(position, 0.0), float(size)))


_FLOATS, _TABLE, _BYTES = types.float32[::1], types.float32[:, ::1], types.uint8[:, ::1]


@typed_kernel(
    types.void(FRAME_TYPE, _FLOATS, _TABLE, _BYTES, types.intp, types.float64, _FLOATS, types.intp[::1])
)
def _extract(
    frame: Image,
    similarity: Array,
    points: Points,
    out: Array,
    size: int,
    width: float,
    edges: Array,
    anchors: Array,
) -> None:
    places = np.empty((len(out), 2), np.float32)
    for row in range(len(out)):
        point = anchors[row] if len(anchors) else row
        places[row, 0], places[row, 1] = points[point, 0], points[point, 1]
    spans = _covered_spans(places, size, width, edges)
    read_boxes(sample_spans(frame, similarity, spans, size, width), places, width, edges, out)


@dataclass(frozen=True)
class GradientBoxes:
    """A grid of boxes around each anchor. All lengths are patch pixels."""

    patch_size: int
    object_width: float
    edges: tuple[float, ...]  # the grid's lines, from the point, along both axes
    anchors: tuple[int, ...] = ()

    kind: ClassVar[str] = "gradient-boxes"
    dtype: ClassVar[type] = np.uint8
    needs_colour: ClassVar[bool] = False

    def __post_init__(self) -> None:
        sized = isinstance(self.patch_size, int) and MIN_PATCH_SIZE <= self.patch_size <= MAX_PATCH_SIZE
        rising = 2 <= len(self.edges) <= 16 and (np.diff(np.array(self.edges, np.float32)) > 0).all()
        indices = len(self.anchors) <= MAX_POINTS and all(type(n) is int and n >= 0 for n in self.anchors)
        if not (sized and rising and indices and 1 <= self.object_width <= MAX_PATCH_SIZE):
            raise HaartrackError(f"impossible feature geometry: {self}")

    @cached_property
    def _geometry(self) -> tuple[int, float, Array, Array]:
        edges, anchors = np.array(self.edges, np.float32), np.array(self.anchors, np.intp)
        return self.patch_size, float(self.object_width), edges, anchors

    @property
    def count(self) -> int:
        return (len(self.edges) - 1) ** 2 * LANES

    @property
    def mirror_order(self) -> Array:
        """Each feature's partner in a mirror, if the grid is symmetric."""
        # Boxes swap left for right, and a gradient's angle is taken from a half turn.
        grid = np.arange(self.count).reshape(len(self.edges) - 1, -1, LANES)
        return grid[:, ::-1, (LANES // 2 - np.arange(LANES)) % LANES].ravel()

    def extract(self, frame: Image, similarity: Array, model_points: Points, out: Array) -> None:
        _extract(frame, similarity, model_points, out, *self._geometry)
