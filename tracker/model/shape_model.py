"""The point distribution model: a similarity, and deformation along principal modes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tracker.arrays import Array, Points
from tracker.errors import HaartrackError
from tracker.kernels.similarity import place_shape


class Placement(NamedTuple):
    similarity: Array  # (4,), see tracker.kernels.similarity
    parameters: Array  # (K,), in standard deviations
    model_points: Points


@dataclass(frozen=True, eq=False)
class ShapeModel:
    """All float32, in the model frame."""

    mean: Points
    modes: Array  # (K, 2N), orthonormal
    deviations: Array  # (K,)
    depths: Array  # (N,): the mean shape's third axis, away from the camera

    def __post_init__(self) -> None:
        points, modes = len(self.mean), len(self.modes)
        shapes = (self.mean.shape, self.modes.shape, self.deviations.shape, self.depths.shape)
        if shapes != ((points, 2), (modes, 2 * points), (modes,), (points,)):
            raise HaartrackError(f"the shape model's arrays don't fit together: {shapes}")
        if any(array.dtype != np.float32 for array in vars(self).values()):
            raise HaartrackError("the shape model holds something other than floats")
        if not (self.deviations > 0).all() or not 0.1 < np.ptp(self.mean) < 10:
            raise HaartrackError("the shape model has no extent")

    @property
    def mode_count(self) -> int:
        return len(self.modes)

    def place(self, image_points: Points) -> Placement:
        """The plausible shape nearest to these points."""
        if image_points.shape != self.mean.shape:
            raise HaartrackError(f"expected points of shape {self.mean.shape}, not {image_points.shape}")
        placement = Placement(
            np.empty(4, np.float32), np.empty_like(self.deviations), np.empty_like(self.mean)
        )
        points = np.ascontiguousarray(image_points, np.float32)
        place_shape(points, self.mean, self.modes, self.deviations, *placement)
        return placement

    def deform(self, parameters: Array) -> Points:
        """Model-frame points (..., N, 2) for deformation parameters (..., K)."""
        moves = ((parameters * self.deviations) @ self.modes).reshape(*parameters.shape[:-1], -1, 2)
        return (self.mean + moves).astype(np.float32)


def to_image(model_points: Array, similarity: Array) -> Array:
    """Also for a stack of shapes (..., N, 2), each with its similarity (..., 4)."""
    points, linear, shift = _as_complex(model_points, similarity)
    return (points * linear + shift).view(np.float32)


def to_model(image_points: Array, similarity: Array) -> Array:
    """The inverse of `to_image`."""
    points, linear, shift = _as_complex(image_points, similarity)
    return ((points - shift) / linear).view(np.float32)


def _as_complex(points: Array, similarity: Array) -> tuple[Array, Array, Array]:
    pairs = np.ascontiguousarray(similarity, np.float32).view(np.complex64)[..., None, :]
    return np.ascontiguousarray(points, np.float32).view(np.complex64), pairs[..., :1], pairs[..., 1:]
