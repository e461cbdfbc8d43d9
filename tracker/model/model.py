"""A trained model: a chain of objective functions, the groups' own, and what chooses between them."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tracker.arrays import Points
from tracker.errors import require
from tracker.model.appearance import Appearance
from tracker.model.detector import Detector
from tracker.model.graph import Graph
from tracker.model.markup import Markup
from tracker.model.parts import digest_of
from tracker.model.shape_model import ShapeModel
from tracker.model.signals import SignalModel
from tracker.model.speech import Speech
from tracker.model.stage import Stage

# Confidence is the chance that a fit's mean point error is under this many unit distances.
GOOD_FIT_ERROR = 0.12
AUTO, GENERIC = "auto", "generic"


@dataclass(frozen=True, eq=False)
class Model:
    markup: Markup
    shape_model: ShapeModel  # everybody's, in every view
    box_shape: Points  # the mean shape in a detector's box, which is 1×1 with its centre at 0
    stages: tuple[Stage, ...]  # from the widest learning radius to the narrowest
    # A slower narrow stage. On stills and hard frames, the fit is the mean of its and the last stage's.
    review_stage: Stage | None = None
    appearance: Appearance | None = None
    groups: dict[str, Stage] = field(default_factory=dict)  # each takes the place of the last stage
    # From `shape` (1, K) or `description` (1, D) to `probabilities` (1, G), in the order of `groups`.
    classifier: Graph | None = None
    found_logit: float = 2.0  # the log odds of a good fit from which a search has found the object
    format_1_digest: str = ""  # of a model that began in that format; its profiles name it so
    speech: Speech | None = None
    detector: Detector | None = None  # a face model without one uses the shipped model's
    signals: SignalModel | None = None  # likewise

    @property
    def all_stages(self) -> tuple[Stage, ...]:
        """The generic ones."""
        return (*self.stages, self.review_stage) if self.review_stage else self.stages

    @property
    def group_names(self) -> tuple[str, ...]:
        return tuple(self.groups)

    @property
    def needs_colour(self) -> bool:
        return any(stage.features.needs_colour for stage in (*self.all_stages, *self.groups.values()))

    @cached_property
    def digest(self) -> str:
        """Changes with anything that its file holds."""
        return digest_of(self)

    def validate(self) -> None:
        """Kernels check no bounds, so every size that they rely on is checked here."""
        points = self.markup.point_count
        require(
            self.shape_model.mean.shape == self.box_shape.shape == (points, 2), "its shapes and markup differ"
        )
        require(len(self.stages) > 0, "it has no stage")
        require(abs(self.found_logit) < 50, "its threshold is out of range")
        optional = self.appearance, self.signals, self.speech, self.detector
        for part in filter(None, (*self.all_stages, *self.groups.values(), *optional)):
            part.validate(points)
        require(not {AUTO, GENERIC} & set(self.groups), "a group has a reserved name")
        require(bool(self.groups) == bool(self.classifier), "its groups and classifier differ")
        if self.classifier:
            sizes = {
                "shape": self.shape_model.mode_count,
                "description": self.appearance.size if self.appearance else 0,
            }
            inputs = {name: np.zeros((1, sizes[name]), np.float32) for name in self.classifier.input_names}
            chances = self.classifier.run(**inputs)["probabilities"]
            require(chances.shape == (1, len(self.groups)), "its groups and classifier differ")
