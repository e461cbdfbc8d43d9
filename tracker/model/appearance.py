"""Describes a face in the ways in which people differ and light doesn't."""

from dataclasses import astuple, dataclass
from typing import NamedTuple

import numpy as np

from tracker.arrays import Array, Image, Points
from tracker.errors import require
from tracker.features.kinds import Features, blank_features, check_features
from tracker.kernels.compiled import kernel
from tracker.kernels.similarity import align_shape
from tracker.model.shape_model import ShapeModel

# The nearer side's share of a turned face's features grows by this much a radian. Best on validation people.
NEAR_SIDE_GAIN = 0.9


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
class Folding:
    """Lays one side of a face over the other, which halves the features and evens out light and turns."""

    context: Features  # coarser ones, which follow the appearance's own
    twins: Array  # (2, I) int32: a feature on the picture's left, and its mirror image

    def read(self, shape_model: ShapeModel, fine: Features, frame: Image, points: Points) -> Array:
        """(I,) bytes. They are read at the points themselves: a shape model would blur who it is."""
        mean, depths = shape_model.mean, shape_model.depths
        require(points.shape == mean.shape, "the points are not those of the model")
        similarity, model_points = np.empty(4, np.float32), np.empty_like(mean)
        align_shape(np.ascontiguousarray(points, np.float32), mean, similarity, model_points)
        scales = [blank_features(features, len(mean)) for features in (fine, self.context)]
        for features, out in zip((fine, self.context), scales, strict=True):
            features.extract(frame, similarity, model_points, out)
        return _fold(np.concatenate(scales, axis=None), self.twins, model_points, depths)

    def validate(self, shape_model: ShapeModel, fine: Features) -> None:
        check_features(self.context, shape_model.mean)
        scales, twins = [blank_features(f, len(shape_model.mean)) for f in (fine, self.context)], self.twins
        paired = twins.dtype == np.int32 and twins.ndim == 2 and len(twins) == 2
        require(
            paired
            and all(scale.dtype == np.uint8 for scale in scales)
            and bool(((twins >= 0) & (twins < sum(scale.size for scale in scales))).all()),
            "its appearance model doesn't match its features",
        )


@dataclass(frozen=True, eq=False)
class Appearance:
    """It reads features of its own, so a description means the same whichever function fitted the points.

    One that was learned from photos of people has a `folding`, and projects bytes with bytes.
    """

    shape_model: ShapeModel
    features: Features
    mean: Array  # (I,): of the features
    projection: Array  # (I, D) floats, or with a folding (D, I) int8
    same: Likenesses = Likenesses()
    folding: Folding | None = None

    def describe(self, frame: Image, points: Points) -> Array:
        """A unit vector (D,). `frame` is from `checked_frame`."""
        if self.folding:
            folded = self.folding.read(self.shape_model, self.features, frame, points)
            return project_bytes(folded, self.mean, self.projection)
        similarity, _, model_points = self.shape_model.place(points)
        features = blank_features(self.features, len(points))
        self.features.extract(frame, similarity, model_points, features)
        return unit_vectors((features.ravel() - self.mean) @ self.projection)

    @property
    def size(self) -> int:
        return self.projection.shape[0 if self.folding else 1]

    def validate(self, point_count: int) -> None:
        require(len(self.shape_model.mean) == point_count, "its shapes and markup differ")
        require(all(abs(cosine) <= 1 for cosine in astuple(self.same)), "a likeness is out of range")
        check_features(self.features, self.shape_model.mean)
        if self.folding:
            self.folding.validate(self.shape_model, self.features)
            in_bytes = (self.mean.dtype, self.projection.dtype) == (np.uint8, np.int8)
            fits = in_bytes and self.mean.shape == self.projection.shape[1:] == self.folding.twins.shape[1:]
        else:
            inputs = (blank_features(self.features, point_count).size,)
            fits = self.mean.shape == self.projection.shape[:-1] == inputs
        require(fits, "its appearance model doesn't match its features")


def unit_vectors(vectors: Array) -> Array:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + np.float32(1e-9))


@kernel
def _fold(features: Array, twins: Array, model_points: Points, depths: Array) -> Array:
    """A turn moves each point sideways by its depth, and shows more of the side to which the ears go."""
    centred = depths - depths.mean()
    turn = (centred * model_points[:, 0]).sum() / ((centred * centred).sum() + 1e-6)
    right = np.float32(min(max(0.5 + NEAR_SIDE_GAIN * turn, 0.0), 1.0))
    folded = np.empty(twins.shape[1], np.uint8)
    for i in range(len(folded)):
        first, second = (
            np.float32(features[np.uint32(twins[0, i])]),
            np.float32(features[np.uint32(twins[1, i])]),
        )
        folded[i] = np.int32(first + right * (second - first) + np.float32(0.5))
    return folded


@kernel
def project_bytes(features: Array, mean: Array, projection: Array) -> Array:
    """`projection` (D, I) × (`features` − `mean`), as a unit vector."""
    centred, description = np.empty(len(mean), np.int16), np.empty(len(projection), np.float32)
    for i in range(len(mean)):
        centred[i] = np.int16(features[i]) - np.int16(mean[i])
    for d in range(len(projection)):
        row, total = projection[d], np.int32(0)
        for i in range(len(centred)):
            total = np.int32(total + np.int32(row[i]) * np.int32(centred[i]))
        description[d] = total
    return description / np.float32(np.sqrt((description * description).sum()) + 1e-9)
