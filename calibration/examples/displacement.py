"""Random wrong starts around known shapes, from which objective functions learn the way back."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from tracker.arrays import Array, Points
from tracker.model.shape_model import ShapeModel, to_image

# Standard deviations, as multiples of the learning radius. Rotation is in radians, scale in logarithms.
SHIFT, ROTATION, SCALE = 0.5, 1.1, 0.7
# A mode whose deviation is under this many radii may be forgotten whole, as a blink is between frames.
DEFORMATION = 2.0


def displace(shape_model: ShapeModel, shapes: Sequence[Points], radii: Array, rng: Generator) -> list[Points]:
    """A start for each shape, displaced by up to about its radius (in object widths)."""
    count = len(shapes)
    similarities, parameters, _ = map(np.array, zip(*map(shape_model.place, shapes), strict=True))
    rigid, deforming = radii * rng.uniform(0.3, 1.2, count), radii * rng.uniform(0.5, 1.2, count)
    share = np.minimum(DEFORMATION * deforming[:, None] / shape_model.deviations, 1)
    stranger = rng.standard_normal(parameters.shape) * rng.uniform(0, 1, (count, 1))
    parameters = parameters * (1 - share) + share * stranger
    noise = rng.standard_normal((4, count)) * rigid
    linear, shift = (similarities[:, i] + 1j * similarities[:, i + 1] for i in (0, 2))
    shift = shift + linear * SHIFT * (noise[0] + 1j * noise[1])
    linear = linear * np.exp(SCALE * noise[2] + 1j * ROTATION * noise[3])
    moved = np.column_stack([linear.real, linear.imag, shift.real, shift.imag])
    return list(to_image(shape_model.deform(parameters), moved))
