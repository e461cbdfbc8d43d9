"""Triangles over a shape and its surround, along which a picture can be warped."""

import numpy as np
from scipy.spatial import Delaunay

from tracker.arrays import Array, Points

_RING_ANGLES = np.arange(12) * np.pi / 6
# In object widths. Beyond this ring the picture only follows the object's affine motion.
_RING = 0.95 * np.column_stack([np.cos(_RING_ANGLES), np.sin(_RING_ANGLES)])


def triangulate(points: Points) -> Array:
    return Delaunay(with_ring(points)).simplices


def with_ring(points: Points) -> Array:
    return np.vstack([points, points.mean(0) + _RING * np.ptp(points, axis=0).max()])
