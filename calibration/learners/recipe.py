"""What to learn: the chain's stages, from the widest learning radius to the narrowest, and the groups'."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from numpy.random import Generator

from calibration.examples.augment import Variation
from calibration.examples.source import ExampleSource
from tracker.features.kinds import Features
from tracker.model.markup import Markup
from tracker.model.stage import Stage


class Learner(Protocol):
    """Learns one stage. It runs in a worker process, so it must pickle. Its repr holds its settings."""

    def learn(
        self,
        training: ExampleSource,
        validation: ExampleSource,
        rng: Generator,
        report: Callable[[float], None],
        checkpoint: Path | None = None,
    ) -> Stage:
        """`report` takes the share of the work done. A slow learner keeps its state in `checkpoint`."""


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
    # For the front group and for a turned one. Without them, groups are of people.
    turn_stages: tuple[StageRecipe, ...] = ()
    mirror: Callable[[Stage, Markup], Stage] | None = None  # gives a turn's function for the other side

    @property
    def needs_colour(self) -> bool:
        return any(stage.features.needs_colour for stage in self.stages)
