"""A trained model: a shape model, a chain of objective functions, and the groups' weights."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from math import tanh

import numpy as np

from tracker.arrays import Array, Points
from tracker.errors import HaartrackError
from tracker.features.kinds import Features, blank_features
from tracker.model.graph import Graph
from tracker.model.markup import FACE_68, Markup
from tracker.model.shape_model import ShapeModel

# Confidence is the chance that a fit's mean point error is under this many unit distances.
GOOD_FIT_ERROR = 0.12
FOUND_ODDS = 3.0  # the true log odds of a good fit at `found_logit`, measured on the tuning videos
GENERIC = "generic"


@dataclass(frozen=True, eq=False)
class Stage:
    """One objective function, for N points, A anchors with F features each, and K shape parameters.

    Its graph takes `features` (A, F), `shape` (1, K) and `readout` (E, 2N). It gives `embedding`
    (1, E), `offsets` (1, 2N) = embedding × readout, and `logits` (1, 1 + N): the log odds of a good
    fit, then of each point being visible. Groups and persons differ only in their readout.
    """

    features: Features
    learning_radius: float  # in object widths
    graph: Graph
    readout: Array  # the generic one


@dataclass(frozen=True, eq=False)
class Appearance:
    """Projects the last stage's features onto directions in which people differ and light doesn't."""

    mean: Array  # (A·F,)
    projection: Array  # (A·F, D)

    def describe(self, features: Array) -> Array:
        """(..., A, F) to unit vectors (..., D)."""
        projected = (features.reshape(*features.shape[:-2], -1) - self.mean) @ self.projection
        return projected / (np.linalg.norm(projected, axis=-1, keepdims=True) + np.float32(1e-9))


@dataclass(frozen=True, eq=False)
class Model:
    markup: Markup
    shape_model: ShapeModel
    box_shape: Points  # the mean shape in a detector's box, which is 1×1 with its centre at 0
    stages: tuple[Stage, ...]  # from the widest learning radius to the narrowest
    appearance: Appearance | None = None
    groups: dict[str, Array] = field(default_factory=dict)  # each one's readout for the last stage
    # From `description` (1, D) to `probabilities` (1, G), in the order of `groups`.
    classifier: Graph | None = None
    # Log odds of a good fit above which a search has found the object. Backgrounds reach well over 0.
    found_logit: float = 2.0
    # A slower narrow stage. On stills and hard frames, the fit is the mean of its and the last stage's.
    review_stage: Stage | None = None

    @property
    def all_stages(self) -> tuple[Stage, ...]:
        return (*self.stages, self.review_stage) if self.review_stage else self.stages

    @property
    def group_names(self) -> tuple[str, ...]:
        return tuple(self.groups)

    @property
    def describes_faces(self) -> bool:
        """Whether faces have a pose and an expression."""
        return self.markup.name == FACE_68 and self.markup.point_count == 68

    @property
    def needs_colour(self) -> bool:
        return any(stage.features.needs_colour for stage in self.all_stages)

    def confidence(self, logit: float) -> float:
        """Of a settled fit. The stages' own odds are calibrated on single steps, and a fit that has
        homed in on the wrong thing scores higher than those do."""
        return 0.5 + 0.5 * tanh(0.5 * (logit - max(self.found_logit - FOUND_ODDS, 0.0)))

    @cached_property
    def digest(self) -> str:
        """Changes with anything that was learned."""
        graphs = [stage.graph for stage in self.all_stages] + ([self.classifier] if self.classifier else [])
        arrays = b"".join(array.tobytes() for array in self._arrays())
        return hashlib.sha256(b"".join(graph.onnx for graph in graphs) + arrays).hexdigest()

    def validate(self) -> None:
        """Kernels check no bounds, so every size that they rely on is checked here."""
        points, modes = self.markup.point_count, self.shape_model.mode_count
        _require(
            self.shape_model.mean.shape == self.box_shape.shape == (points, 2), "its shapes and markup differ"
        )
        _require(len(self.stages) > 0, "it has no stage")
        _require(abs(self.found_logit) < 50, "its threshold is out of range")
        _require(
            all(a.dtype == np.float32 and np.isfinite(a).all() for a in self._arrays()), "a number is invalid"
        )
        for stage in self.all_stages:
            _require(0 < stage.learning_radius < 10, "a learning radius is out of range")
            _require(max(stage.features.anchors, default=0) < points, "an anchor is none of its points")
            features = blank_features(stage.features, points)
            outputs = stage.graph.run(
                features=features, shape=np.zeros((1, modes), np.float32), readout=stage.readout
            )
            sizes = {"embedding": len(stage.readout), "offsets": 2 * points, "logits": 1 + points}
            _require(
                all(
                    outputs[name].shape == (1, size) and outputs[name].dtype == np.float32
                    for name, size in sizes.items()
                ),
                "a regressor's outputs don't match the markup",
            )
        last = self.stages[-1]
        _require(
            all(readout.shape == last.readout.shape for readout in self.groups.values()),
            "a group is misshapen",
        )
        _require(not {"auto", GENERIC} & set(self.groups), "a group has a reserved name")
        _require(
            bool(self.groups) == bool(self.classifier and self.appearance), "its groups and classifier differ"
        )
        if self.appearance:
            inputs = (blank_features(last.features, points).size,)
            sized = self.appearance.mean.shape == self.appearance.projection.shape[:-1] == inputs
            _require(sized, "its appearance model doesn't match its features")
            if self.classifier:
                chances = self.classifier.run(description=self.appearance.projection[:1])["probabilities"]
                _require(chances.shape == (1, len(self.groups)), "its groups and classifier differ")

    def _arrays(self) -> list[Array]:
        appearance = vars(self.appearance).values() if self.appearance else ()
        readouts = [stage.readout for stage in self.all_stages]
        return [
            *vars(self.shape_model).values(),
            self.box_shape,
            *readouts,
            *appearance,
            *self.groups.values(),
        ]


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise HaartrackError(otherwise)
