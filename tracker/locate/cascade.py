"""Reads OpenCV's Haar cascades and evaluates them on eight windows at once.

OpenCV's own scan is several times slower, too slow to look for new faces between frames.
"""

from dataclasses import dataclass
from functools import cache
from xml.etree import ElementTree

import numpy as np

from tracker.arrays import Array
from tracker.kernels.compiled import kernel
from tracker.kernels.vectors import LANES, lane_sum, load, splat, store, where_less

WINDOW_STRIDE = 2
MAX_COLUMNS = 224  # of a patch, whose sums then stay exact in float32
# Floats in half a row of the integral image. Even and odd columns are kept apart, so that the same
# corner of eight neighbouring windows is one load.
_HALF_ROW = MAX_COLUMNS // 2 + LANES
_ROW = 2 * _HALF_ROW


@dataclass(frozen=True, eq=False)
class Cascade:
    """Each tree's nodes are listed from its deepest to its root, which ends the tree."""

    window: int
    corners: Array  # (nodes, 12): offsets of three rectangles' corners in the integral image
    # (nodes, 9): three weights, the threshold, the left and right value, whether the left and the
    # right branch lead to the previous node, and whether this is a root
    nodes: Array
    stage_ends: Array  # (stages,): indices into the nodes
    stage_thresholds: Array

    def depths(self, patch: Array, least_contrast: float) -> Array:
        """How many stages each window of a float32 patch passes. Entry (j, i) has its corner at (2i, 2j)."""
        if patch.shape[1] > MAX_COLUMNS or min(patch.shape) < self.window:
            raise ValueError(f"a patch of {patch.shape} doesn't suit the cascade")
        integral, contrasts = _integrate(patch, self.window)
        stages = (self.corners, self.nodes, self.stage_ends, self.stage_thresholds)
        depths = _count_stages(integral, contrasts, least_contrast * (self.window - 2) ** 2, *stages)
        return depths[:, : (patch.shape[1] - self.window) // WINDOW_STRIDE + 1]


@cache
def read_cascade(path: str) -> Cascade:
    """One of the face cascades that ship with OpenCV: square, upright, with one or two nodes a tree."""
    root = ElementTree.parse(path).getroot()[0]
    rectangles = [
        " ".join(str(rectangle.text) for rectangle in feature) + " 0" * 5 * (3 - len(feature))
        for feature in root.iterfind("features/_/rects")
    ]
    x, y, width, height, weights = (
        np.array(" ".join(rectangles).split(), float).reshape(-1, 3, 5).transpose(2, 0, 1)
    )
    columns, rows = np.stack([x, x + width] * 2, -1), np.stack([y, y, y + height, y + height], -1)
    corners = (rows * _ROW + columns % 2 * _HALF_ROW + columns // 2).reshape(-1, 12).astype(np.uint32)

    features, nodes, ends, thresholds = [], [], [], []
    for stage in root.iterfind("stages/_"):
        for tree in stage.iterfind("weakClassifiers/_"):
            splits, leaves = ([float(word) for word in str(part.text).split()] for part in tree)
            for at in range(len(splits) - 4, -1, -4):
                left, right, feature, threshold = splits[at : at + 4]
                values = [0 if branch > 0 else leaves[-int(branch)] for branch in (left, right)]
                features.append(int(feature))
                nodes.append([threshold, *values, left > 0, right > 0, at == 0])
        ends.append(len(nodes))
        thresholds.append(float(stage.findtext("stageThreshold", "")) - 1e-5)  # OpenCV's own tolerance
    table = np.hstack([weights[features], nodes]).astype(np.float32)
    return Cascade(
        int(root.findtext("width", "")),
        corners[features],
        table,
        np.array(ends),
        np.array(thresholds, np.float32),
    )


@kernel
def _integrate(patch: Array, window: int) -> tuple[Array, Array]:
    """The integral image, and each window's standard deviation times its area, both without its rim."""
    rows, columns = patch.shape
    integral = np.zeros((rows + 1, _ROW), np.float32)
    # Only odd rows and columns bound a window's inside.
    squares = np.zeros((rows + 1, columns // 2 + 1), np.int64)
    for y in range(rows):
        total = squared = np.int64(0)
        for x in range(columns):
            value = np.int32(patch[y, x] + np.float32(0.5))
            total += value
            squared += value * value
            at = np.uintp((~x & 1) * _HALF_ROW + (x + 1 >> 1))
            integral[y + 1, at] = integral[y, at] + np.float32(total)
            if x & 1 == 0:
                squares[y + 1, x >> 1] = squares[y, x >> 1] + squared
    down, across = (rows - window) // 2 + 1, (columns - window) // 2 + 1
    contrasts = np.zeros((down, (across + LANES - 1) // LANES * LANES), np.float32)
    inside = window - 2
    for j in range(down):
        top, low = integral[2 * j + 1, _HALF_ROW:], integral[2 * j + 1 + inside, _HALF_ROW:]
        top_squares, low_squares = squares[2 * j + 1], squares[2 * j + 1 + inside]
        for i in range(across):
            end = i + inside // 2
            total = np.int64((low[end] - low[i]) - (top[end] - top[i]))
            squared = low_squares[end] - low_squares[i] - top_squares[end] + top_squares[i]
            contrasts[j, i] = np.sqrt(np.float32(inside * inside * squared - total * total))
    return integral, contrasts


@kernel
def _count_stages(
    integral: Array,
    contrasts: Array,
    least: float,
    corners: Array,
    nodes: Array,
    ends: Array,
    thresholds: Array,
) -> Array:
    depths = np.empty_like(contrasts)
    zero = splat(0)
    for j in range(contrasts.shape[0]):
        for i in range(0, contrasts.shape[1], LANES):
            contrast, origin = load(contrasts, j * contrasts.shape[1] + i), 2 * j * _ROW + i
            alive, depth, first = where_less(splat(least), contrast, splat(1), zero), zero, 0
            for stage in range(len(ends)):
                if lane_sum(alive) == 0:
                    break
                score = value = zero
                for n in range(np.uintp(first), np.uintp(ends[stage])):
                    feature = zero
                    for r in range(3):
                        if r < 2 or nodes[n, 2] != 0:
                            top = load(integral, origin + corners[n, 4 * r]) - load(
                                integral, origin + corners[n, 4 * r + 1]
                            )
                            low = load(integral, origin + corners[n, 4 * r + 3]) - load(
                                integral, origin + corners[n, 4 * r + 2]
                            )
                            feature = feature + (top + low) * splat(nodes[n, r])
                    left = splat(nodes[n, 4]) + value * splat(nodes[n, 6])
                    right = splat(nodes[n, 5]) + value * splat(nodes[n, 7])
                    value = where_less(feature, splat(nodes[n, 3]) * contrast, left, right)
                    score = score + value * splat(nodes[n, 8])
                alive = where_less(score, splat(thresholds[stage]), zero, alive)
                depth, first = depth + alive, ends[stage]
            store(depths, j * contrasts.shape[1] + i, depth)
    return depths
