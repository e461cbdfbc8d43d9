"""Piecewise-affine warps that carry labelled points exactly to new places."""

import cv2
import numpy as np

from calibration.data.mesh import with_ring
from tracker.arrays import Array, Image, Points
from tracker.kernels.compiled import kernel


def warp(
    image: Image,
    points: Points,
    moved_points: Points,
    size: tuple[int, int],
    triangles: Array | None,
    border: int = cv2.BORDER_REPLICATE,
) -> Image:
    """An image of `size` (width, height) that shows each of `points` at its moved place.

    Without `triangles`, the move must be affine.
    """
    centre, moved_centre = points.mean(0), moved_points.mean(0)
    centred = points - centre
    linear = np.linalg.solve(centred.T @ centred, centred.T @ (moved_points - moved_centre))
    inverse = np.linalg.inv(linear)
    affine = np.vstack([inverse, centre - moved_centre @ inverse]).astype(np.float32)
    if triangles is None:
        return cv2.warpAffine(image, affine.T, size, None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, border)
    source, maps = with_ring(points), np.empty((2, size[1], size[0]), np.float32)
    target = np.vstack([moved_points, (source[len(points) :] - centre) @ linear + moved_centre])
    _fill_affine(maps, affine)
    _fill_triangles(maps, source, target, triangles)
    return cv2.remap(image, maps[0], maps[1], cv2.INTER_LINEAR, borderMode=border)


@kernel
def _fill_affine(maps: Array, affine: Array) -> None:
    for axis in range(2):
        for y in range(maps.shape[1]):
            start, step = np.float32(affine[1, axis] * y + affine[2, axis]), affine[0, axis]
            for x in range(maps.shape[2]):
                maps[axis, y, x] = start + step * np.float32(np.int32(x))


@kernel
def _fill_triangles(maps: Array, source: Array, target: Array, triangles: Array) -> None:
    """For each pixel inside a target triangle, the same place in its source triangle."""
    _, height, width = maps.shape
    for a, b, c in triangles:
        ax, ay = target[a, 0], target[a, 1]
        bx, by, cx, cy = target[b, 0] - ax, target[b, 1] - ay, target[c, 0] - ax, target[c, 1] - ay
        area = bx * cy - by * cx
        if abs(area) < 1e-6:
            continue
        for y in range(max(0, int(ay + min(0, by, cy))), min(height, int(ay + max(0, by, cy)) + 1)):
            for x in range(max(0, int(ax + min(0, bx, cx))), min(width, int(ax + max(0, bx, cx)) + 1)):
                toward_b = ((x - ax) * cy - (y - ay) * cx) / area
                toward_c = ((y - ay) * bx - (x - ax) * by) / area
                toward_a = 1 - toward_b - toward_c
                if min(toward_a, toward_b, toward_c) >= -1e-6:
                    for axis in range(2):
                        maps[axis, y, x] = (
                            toward_a * source[a, axis]
                            + toward_b * source[b, axis]
                            + toward_c * source[c, axis]
                        )
