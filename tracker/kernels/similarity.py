"""Between the image and the model frame, in which the mean shape is centred and one unit wide.

A similarity is (a, b, tx, ty): image x = a·u − b·v + tx, image y = b·u + a·v + ty.
"""

import numpy as np

from tracker.arrays import Array, Points
from tracker.kernels.compiled import kernel

# In standard deviations. Wide, as yawns and near profiles lie far out and must not be cut short.
PARAMETER_LIMIT = 6.0


@kernel
def align_shape(image_points: Points, mean: Points, similarity: Array, model_points: Points) -> None:
    """Fill the least-squares `similarity` from `mean` to the points, and the points with it undone."""
    count = len(mean)
    tx = ty = a = b = norm = 0.0
    for n in range(count):
        tx += image_points[n, 0]
        ty += image_points[n, 1]
    tx /= count
    ty /= count
    for n in range(count):
        x, y, u, v = image_points[n, 0] - tx, image_points[n, 1] - ty, mean[n, 0], mean[n, 1]
        a += u * x + v * y
        b += u * y - v * x
        norm += u * u + v * v
    a /= norm
    b /= norm
    similarity[0], similarity[1], similarity[2], similarity[3] = a, b, tx, ty
    inverse = 1 / (a * a + b * b + 1e-12)
    for n in range(count):
        x, y = image_points[n, 0] - tx, image_points[n, 1] - ty
        model_points[n, 0] = (a * x + b * y) * inverse
        model_points[n, 1] = (a * y - b * x) * inverse


@kernel
def place_shape(
    image_points: Points,
    mean: Points,
    modes: Array,
    deviations: Array,
    similarity: Array,
    parameters: Array,
    model_points: Points,
) -> None:
    """Project onto the shape model: fill the similarity, the parameters and the nearest plausible shape."""
    align_shape(image_points, mean, similarity, model_points)
    flat, flat_mean = model_points.reshape(-1), mean.reshape(-1)
    for k in range(len(modes)):
        weight = np.float32(0)
        for i in range(len(flat)):
            weight += modes[k, i] * (flat[i] - flat_mean[i])
        parameters[k] = min(max(weight / deviations[k], -PARAMETER_LIMIT), PARAMETER_LIMIT)
    for i in range(len(flat)):
        flat[i] = flat_mean[i]
    for k in range(len(modes)):
        weight = parameters[k] * deviations[k]
        for i in range(len(flat)):
            flat[i] += weight * modes[k, i]


@kernel
def move_points(
    model_points: Points, offsets: Points, similarity: Array, image_points: Points
) -> tuple[float, tuple[float, float, float]]:
    """Fill `image_points` with the points plus their offsets.

    Returns the offsets' mean length, then the moved shape's centre and the similarity's scale.
    """
    a, b, tx, ty = similarity[0], similarity[1], similarity[2], similarity[3]
    count = len(model_points)
    length = sum_x = sum_y = np.float32(0)
    for n in range(count):
        u, v = model_points[n, 0] + offsets[n, 0], model_points[n, 1] + offsets[n, 1]
        x, y = a * u - b * v + tx, b * u + a * v + ty
        image_points[n, 0], image_points[n, 1] = x, y
        length += np.sqrt(offsets[n, 0] * offsets[n, 0] + offsets[n, 1] * offsets[n, 1])
        sum_x += x
        sum_y += y
    return float(length / count), (float(sum_x / count), float(sum_y / count), float(np.sqrt(a * a + b * b)))
