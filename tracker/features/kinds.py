"""What every kind of feature offers, and the kinds that a model file may name."""

from typing import Any, ClassVar, Protocol

import numpy as np

from tracker.arrays import Array, Image, Points
from tracker.errors import require
from tracker.features.feature_bank import FeatureBank
from tracker.features.gradient_boxes import GradientBoxes


class Features(Protocol):
    """A frozen dataclass that checks its own fields, since they come from model files."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    kind: ClassVar[str]
    dtype: ClassVar[type]

    @property
    def needs_colour(self) -> bool: ...

    @property
    def object_width(self) -> float:
        """In the patch's pixels."""

    @property
    def anchors(self) -> tuple[int, ...]:
        """The A points around which features are read. With none named, every point is one."""

    @property
    def count(self) -> int:
        """Features for each anchor."""

    def extract(self, frame: Image, similarity: Array, model_points: Points, out: Array) -> None:
        """Fill `out` (A, count) from a (height, width, channels) frame."""


def anchor_points(features: Features, point_count: int) -> list[int]:
    """The point of each row of features."""
    return list(features.anchors or range(point_count))


def blank_features(features: Features, point_count: int) -> Array:
    """An array for `extract` to fill."""
    return np.zeros((len(anchor_points(features, point_count)), features.count), features.dtype)


def check_features(features: Features, shape: Points) -> None:
    """Refuse features that are for other points than this shape's."""
    require(max(features.anchors, default=0) < len(shape), "an anchor is none of its points")
    blank, similarity = np.zeros((2, 2, 3), np.uint8), np.ones(4, np.float32)
    features.extract(blank, similarity, shape, blank_features(features, len(shape)))


_KINDS: dict[str, Any] = {kind.kind: kind for kind in (GradientBoxes, FeatureBank)}


def features_from_json(fields: dict[str, Any]) -> Features:
    return _KINDS[fields["kind"]](**{key: _frozen(value) for key, value in fields.items() if key != "kind"})


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
