"""The last step of projection-based fitting, as a readout: from the points' own moves to a shape."""

import numpy as np

from tracker.arrays import Array, Points
from tracker.model.markup import Markup
from tracker.model.shape_model import ShapeModel

# In learning radii: wide enough to hold nothing back, but it settles a motion that no normal can see.
POSE_DEVIATION = 3.0


def contour_normals(shape: Points, markup: Markup) -> Array:
    """(N, 2) unit vectors across each point's contour. A point on none looks away from the centre."""
    normals = (shape - shape.mean(0)).astype(float)
    for indices, closed in markup.contours:
        if len(indices) > 1:
            line = np.pad(shape[list(indices)], ((1, 1), (0, 0)), "wrap" if closed else "edge")
            normals[list(indices)] = (line[2:] - line[:-2])[:, ::-1] * (1, -1)
    normals[np.linalg.norm(normals, axis=1) < 1e-6] = (0, 1)
    return normals / np.linalg.norm(normals, axis=1, keepdims=True)


def projecting_readout(shape_model: ShapeModel, directions: Array, errors: Array, radius: float) -> Array:
    """(2N + K + 1, 2N): the most probable move of the shape, given two measurements a point.

    Each measures its point's move along `directions` (N, 2, 2), with `errors` (N, 2), in learning radii.
    """
    mean, count = shape_model.mean, len(shape_model.mean)
    poses = [np.tile((1, 0), (count, 1)), np.tile((0, 1), (count, 1)), mean, mean[:, ::-1] * (-1, 1)]
    # Each row is the move for one standard deviation of one parameter.
    moves = np.vstack(
        [
            np.reshape(poses, (4, -1)) * POSE_DEVIATION * radius,
            shape_model.modes * shape_model.deviations[:, None],
        ]
    )
    measured = (
        np.einsum("pnx,nmx->pnm", moves.reshape(-1, count, 2), directions).reshape(len(moves), -1) / radius
    )
    weighted, prior = measured / errors.ravel() ** 2, np.eye(len(moves))
    # The prior pulls the deformation that the shape already has, not only its change, toward the mean.
    changes = np.linalg.solve(weighted @ measured.T + prior, np.hstack([weighted, -prior[:, 4:]]))
    return np.vstack([changes.T @ moves, np.zeros(2 * count)]).astype(np.float32)
