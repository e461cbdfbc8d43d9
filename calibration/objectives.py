"""Learned, designed and ideal objective functions behind one interface. Each is bound to one image."""

from abc import ABC, abstractmethod

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import map_coordinates

from tracker.arrays import Array, Image, Points
from tracker.errors import HaartrackError
from tracker.features.feature_bank import FeatureBank
from tracker.fit.step import Step
from tracker.kernels.frames import checked_frame
from tracker.model.model import Model
from tracker.model.shape_model import ShapeModel, to_image, to_model


def shape_of(shape_model: ShapeModel, parameters: ArrayLike) -> Points:
    """The points for p = (x, y, width, angle, b…) in pixels, radians and σ. Missing b are 0."""
    values = np.asarray(parameters, float)
    if values.ndim != 1 or not 4 <= len(values) <= 4 + shape_model.mode_count:
        raise HaartrackError(f"parameters are x, y, width, angle and up to {shape_model.mode_count} modes")
    x, y, width, angle = values[:4]
    deformed = shape_model.deform(np.pad(values[4:], (0, 4 + shape_model.mode_count - len(values))))
    return to_image(deformed, np.array([width * np.cos(angle), width * np.sin(angle), x, y]))


def parameters_of(shape_model: ShapeModel, points: Points) -> Array:
    (a, b, x, y), deformation, _ = shape_model.place(points)
    return np.array([x, y, np.hypot(a, b), np.arctan2(b, a), *deformation], float)


class Objective(ABC):
    """Lower is better. A subclass gives `values`; the rest follows."""

    @abstractmethod
    def values(self, points: Points) -> Array:
        """(N,): each point's local objective, at the pixel where `points` puts it."""

    def around(self, points: Points, shifts: Array) -> Array:
        """(S, N): the values with the whole shape moved by each of `shifts` (S, 2)."""
        return np.array([self.values(points + shift) for shift in shifts])

    def at_pixel(self, point: int, pixel: ArrayLike, shape: Points) -> float:
        """One point's objective at a pixel. `shape` tells the object's size and turn, and moves along."""
        return float(self.values(shape + (np.asarray(pixel) - shape[point]))[point])

    def at_parameters(self, shape_model: ShapeModel, parameters: ArrayLike) -> float:
        """The global objective (thesis Eq. 2.3): the sum of the local ones."""
        return float(np.nansum(self.values(shape_of(shape_model, parameters))))


class IdealObjective(Objective):
    """Eq. 3.1: the distance to the labelled point, in units of `unit` pixels."""

    def __init__(self, truth: Points, unit: float = 1.0):
        self._truth, self._unit = truth, unit

    def values(self, points: Points) -> Array:
        return np.linalg.norm(points - self._truth, axis=-1) / self._unit


class EdgeObjective(Objective):
    """Eq. 2.4: 1 − the edge magnitude over its greatest, after a Gaussian of `smoothing` pixels."""

    def __init__(self, image: Image, smoothing: float):
        frame = checked_frame(image)
        grey = frame[..., 0] if frame.shape[2] == 1 else cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
        smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), max(smoothing, 1e-3))
        edges = cv2.magnitude(cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1))
        self._costs = 1 - edges / max(edges.max(), 1e-3)

    def values(self, points: Points) -> Array:
        return map_coordinates(self._costs, (points[..., 1], points[..., 0]), order=1, mode="nearest")

    def around(self, points: Points, shifts: Array) -> Array:
        return self.values(points + shifts[:, None])


class LearnedObjective(Objective):
    """A stage's estimate of the ideal objective, in the unit distance of the markup."""

    def __init__(self, model: Model, image: Image, stage: int = -1):
        self.step, self._frame = Step(model.stages[stage]), checked_frame(image)
        self._shape_model = model.shape_model
        self._unit = float(model.markup.unit_distance(model.shape_model.mean))

    def values(self, points: Points) -> Array:
        step, features = self.step, self.step.stage.features
        step.similarity[:], step.parameters[:], _ = self._shape_model.place(points)
        step.model_points[:] = to_model(points, step.similarity)
        features.extract(self._frame, step.similarity, step.model_points, step.features)
        step.regress()
        if not (isinstance(features, FeatureBank) and features.selected):
            return np.linalg.norm(step.offsets, axis=1) / self._unit
        # Trees: their own outputs lead the embedding, while the offsets are already projected.
        found = step.embedding[: step.offsets.size].reshape(-1, 2) * (step.stage.learning_radius / self._unit)
        return found[:, 1] if features.search_directions else np.linalg.norm(found, axis=1)

    def moved(self, points: Points) -> Points:
        """Where the stage sends the points: one step of the tracker."""
        return self.step.run(self._frame, np.ascontiguousarray(points, np.float32)).points
