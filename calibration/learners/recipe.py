"""What to learn: the chain's stages, from the widest learning radius to the narrowest."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from numpy.random import Generator

from calibration.examples.augment import Variation
from calibration.examples.source import ExampleSource
from tracker.features.kinds import Features
from tracker.model.model import Stage


class Learner(Protocol):
    """Learns one stage. It runs in a worker process, so it must pickle."""

    def learn(
        self,
        training: ExampleSource,
        validation: ExampleSource,
        rng: Generator,
        report: Callable[[float], None],
    ) -> Stage:
        """`report` takes the share of the work that is done."""


@dataclass(frozen=True)
class StageRecipe:
    features: Features
    learning_radius: float  # in object widths
    learner: Learner


@dataclass(frozen=True)
class Recipe:
    stages: tuple[StageRecipe, ...]
    variation: Variation = field(default_factory=Variation)
    review_stage: StageRecipe | None = None
