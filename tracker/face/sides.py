"""The two sides of a face as `SideModel` takes them: fine boxes on the eye and the mouth, and the points."""

import numpy as np

from tracker.arrays import Array, Image, Points
from tracker.features.gradient_boxes import GradientBoxes
from tracker.kernels.compiled import kernel
from tracker.kernels.similarity import align_shape
from tracker.model.signals import RAISED_TO, SIDE_POINT_COUNT, STABLE_POINTS, TOLD_BY_SIDE

# The middles of the right eye, the left eye and the mouth lie between these points.
MIDDLES = np.array([[36, 39], [42, 45], [48, 54]])
_MAGNIFICATIONS = np.array([1.0, 1.0, 1.5])  # of the boxes, so that an open mouth stays inside them
# Each point's partner in a mirror.
MIRROR_ORDER = np.r_[
    16:-1:-1,
    26:16:-1,
    27:31,
    35:30:-1,
    45:41:-1,
    47,
    46,
    39:35:-1,
    41,
    40,
    54:47:-1,
    59:54:-1,
    64:59:-1,
    67:64:-1,
]
_RIGHT_POINTS = np.delete(np.arange(len(MIRROR_ORDER)), [43, 44, 46, 47])
_POINTS_OF_SIDE = np.array([_RIGHT_POINTS, MIRROR_ORDER[_RIGHT_POINTS]])
_ORIGIN = np.zeros((1, 2), np.float32)


class Sides:
    """`read` fills its arrays, so a thread needs its own."""

    def __init__(self, mean: Points, boxes: GradientBoxes):
        self.mean, self._boxes = mean, boxes
        self.features = np.empty((2, 2 * boxes.count), np.uint8)
        self.shape = np.empty((2, 2 * SIDE_POINT_COUNT), np.float32)
        self.similarities = np.empty((len(MIDDLES), 4), np.float32)  # to each of the middles
        self._regions = np.empty((len(MIDDLES), 1, boxes.count), np.uint8)
        self._each = [*zip(self.similarities, self._regions, strict=True)]
        self._flipped = boxes.mirror_order.astype(np.uint32)

    def read(self, frame: Image, points: Points) -> None:
        _place(points, self.mean, self.similarities, self.shape)
        for similarity, region in self._each:
            self._boxes.extract(frame, similarity, _ORIGIN, region)
        _deal(self._regions, self._flipped, self.features)


@kernel
def _place(points: Points, mean: Points, similarities: Array, shape: Array) -> None:
    stable, similarity = np.empty_like(mean), np.empty(4)
    for row, n in enumerate(STABLE_POINTS):
        stable[row, 0], stable[row, 1] = points[n, 0], points[n, 1]
    align_shape(stable, mean, similarity, stable)
    linear, shift = complex(similarity[0], similarity[1]), complex(similarity[2], similarity[3])
    undo = linear.conjugate() * (1 / (abs(linear) ** 2 + 1e-12))
    for side in range(2):
        for column, n in enumerate(_POINTS_OF_SIDE[side]):
            point = (complex(points[n, 0], points[n, 1]) - shift) * undo
            shape[side, 2 * column], shape[side, 2 * column + 1] = (1 - 2 * side) * point.real, point.imag
    for region in range(len(MIDDLES)):
        for axis in range(2):
            similarities[region, axis] = similarity[axis] * _MAGNIFICATIONS[region]
            first, second = points[MIDDLES[region, 0], axis], points[MIDDLES[region, 1], axis]
            similarities[region, 2 + axis] = (first + second) / 2


@kernel
def _deal(regions: Array, flipped: Array, features: Array) -> None:
    count = len(flipped)
    for i in range(count):
        features[0, i], features[0, count + i] = regions[0, 0, i], regions[2, 0, i]
        features[1, i], features[1, count + i] = regions[1, 0, flipped[i]], regions[2, 0, flipped[i]]


@kernel
def join_sides(outputs: Array, similarities: Array, pupils: Points, blendshapes: Array) -> None:
    """Fill `pupils`, and `blendshapes`, which start at 0, from the graph's `outputs`."""
    for side in range(2):
        a, b, u, v = similarities[side, 0], similarities[side, 1], outputs[side, 0], outputs[side, 1]
        u = -u if side else u
        pupils[side, 0] = a * u - b * v + similarities[side, 2]
        pupils[side, 1] = b * u + a * v + similarities[side, 3]
        for column, index in enumerate(TOLD_BY_SIDE[side]):
            share = 0.5 if index == TOLD_BY_SIDE[1 - side, column] else 1.0
            blendshapes[index] += share * min(max(outputs[side, 2 + column], 0.0), 1.0) ** (1 / RAISED_TO)
