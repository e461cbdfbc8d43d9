"""Describes a face in the ways in which people differ and light doesn't."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tracker.arrays import Array, Image, Points
from tracker.errors import require
from tracker.features.kinds import Features, blank_features, check_features
from tracker.model.shape_model import ShapeModel


@dataclass(frozen=True)
class Likenesses:
    """The cosines from which two descriptions count as one person's. The defaults suit format 1's."""

    covered: float = 0.12  # a face that was followed behind a hand
    in_place: float = 0.3  # a face where one just was
    anywhere: float = 0.5  # a face elsewhere in the same shot
    across_cut: float = 0.6  # a face that stays where it is while the picture changes
    named: float = 0.4  # a track and a profile
    joined: float = 0.6  # two tracks of any shots or clips


class Looks(NamedTuple):
    """What a track has seen of its face so far."""

    description: Array  # (D,): their mean, as a unit vector
    number: int


@dataclass(frozen=True, eq=False)
class Appearance:
    """It reads features of its own, so a description means the same whichever function fitted the points."""

    shape_model: ShapeModel
    features: Features
    mean: Array  # (A·F,)
    projection: Array  # (A·F, D)
    same: Likenesses = Likenesses()

    def describe(self, frame: Image, points: Points) -> Array:
        """A unit vector (D,). `frame` is from `checked_frame`."""
        similarity, _, model_points = self.shape_model.place(points)
        features = blank_features(self.features, len(points))
        self.features.extract(frame, similarity, model_points, features)
        return self.project(features)

    def project(self, features: Array) -> Array:
        """(..., A, F) to unit vectors (..., D)."""
        return unit_vectors((features.reshape(*features.shape[:-2], -1) - self.mean) @ self.projection)

    @property
    def size(self) -> int:
        return self.projection.shape[1]

    def validate(self, point_count: int) -> None:
        require(len(self.shape_model.mean) == point_count, "its shapes and markup differ")
        check_features(self.features, self.shape_model.mean)
        inputs = (blank_features(self.features, point_count).size,)
        require(
            self.mean.shape == self.projection.shape[:-1] == inputs,
            "its appearance model doesn't match its features",
        )


def unit_vectors(vectors: Array) -> Array:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + np.float32(1e-9))
