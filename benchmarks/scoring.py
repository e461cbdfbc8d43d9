"""Scores against the truth. Errors are in % of the outer eye distance; a lost face's is infinite."""

from collections.abc import Sequence

import numpy as np

CORNERS = [36, 39, 42, 45, 48, 54]  # of the eyes and the mouth: the points that every contender has
FAILURE_ERROR = 8.0  # the 300-W convention
AGREEING_ERROR = 15.0  # a face counts as found or tracked when its corners are this near, on average
SAME_FACE_ERROR = 50.0  # further off than half the eye distance, a shape is not on this face at all


def corners(shapes: np.ndarray) -> np.ndarray:
    """(..., 68 or 6, 2) to (..., 6, 2)."""
    return shapes if shapes.shape[-2] == len(CORNERS) else shapes[..., CORNERS, :]


def eye_distance(shapes: np.ndarray) -> np.ndarray:
    return np.linalg.norm(corners(shapes)[..., 0, :] - corners(shapes)[..., 3, :], axis=-1)


def point_errors(shapes: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(..., points). If either has only the corners, only those are compared."""
    if shapes.shape[-2] != truth.shape[-2]:
        shapes, truth = corners(shapes), corners(truth)
    return 100 * np.linalg.norm(shapes - truth, axis=-1) / eye_distance(truth)[..., None]


def nearest(shapes: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The one of (faces, points, 2) that lies on the true face, or NaNs if none does."""
    errors = point_errors(shapes, truth).mean(axis=1)
    return shapes[errors.argmin()] if (errors < SAME_FACE_ERROR).any() else np.full(shapes.shape[1:], np.nan)


def matched(found: Sequence[np.ndarray], truth: np.ndarray) -> np.ndarray:
    """(frames, points, 2): the nearest shape in each frame."""
    return np.array([nearest(shapes, points) for shapes, points in zip(found, truth, strict=True)])


def face_errors(shapes: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return np.nan_to_num(point_errors(shapes, truth).mean(axis=-1), nan=np.inf)


def summary(errors: np.ndarray) -> tuple[float, float]:
    """The mean error of the faces held, and the failures in %."""
    held = errors[np.isfinite(errors)]
    return held.mean() if len(held) else np.nan, 100 * (errors > FAILURE_ERROR).mean()


def openings(shapes: np.ndarray) -> dict[str, np.ndarray]:
    """How far the eyelids, the inner lips, and the brows and eyes are apart, in outer eye distances."""

    def gap(upper: list[int], lower: list[int]) -> np.ndarray:
        distances = np.linalg.norm(shapes[..., upper, :] - shapes[..., lower, :], axis=-1)
        return distances.mean(axis=-1) / eye_distance(shapes)

    return {
        "eyelids": gap([37, 38, 43, 44], [41, 40, 47, 46]),
        "lips": gap([61, 62, 63], [67, 66, 65]),
        "brows": gap([18, 20, 23, 25], [36, 39, 42, 45]),
    }


def spread(shapes: np.ndarray, truth: np.ndarray) -> float:
    """RMS scatter of the corners about their own means, once the truth's rigid motion is undone."""
    fitted, true = (corners(points) @ np.array([1, 1j]) for points in (shapes, truth))
    in_face = (fitted - true[:, :1]) / (true[:, 3:4] - true[:, :1])
    return 100 * float(np.sqrt(in_face.var(axis=0).mean()))


def lag_frames(signal: np.ndarray, delayed: np.ndarray, longest: int = 5) -> int:
    """The delay at which two signals correlate best. NaNs are left out."""
    pairs = (np.array([signal[: len(signal) - lag], delayed[lag:]]) for lag in range(longest + 1))
    return int(np.argmax([np.corrcoef(pair[:, np.isfinite(pair).all(axis=0)])[0, 1] for pair in pairs]))


def id_switches(ids: Sequence[int | None]) -> int:
    """How often one face's id changes. None is a frame in which it was lost."""
    return int(np.count_nonzero(np.diff([face_id for face_id in ids if face_id is not None])))
