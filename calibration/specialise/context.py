"""What every step of a training is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.random import Generator

from calibration.data.crops import Crop
from calibration.data.labels import Sample
from calibration.data.labels.scenes import Scene
from calibration.data.sets import LabelledSet, TrainingData, load_sets
from calibration.examples.augment import Augmenter
from calibration.examples.source import ExampleSource
from calibration.learners.recipe import Recipe, StageRecipe
from calibration.learners.workshop import Lesson, Workshop
from tracker.model.markup import Markup
from tracker.model.shape_model import ShapeModel


@dataclass(frozen=True)
class Context:
    sets: Sequence[LabelledSet]
    markup: Markup
    recipe: Recipe
    group_count: int | None  # None for the number that errs least
    workshop: Workshop
    scratch: Path  # a file for the images' pixels
    people: Sequence[Sample] = ()  # photos from which to learn who is who
    speech: Path | None = None  # a folder of talking clips
    scenes: Sequence[Scene] = ()

    @cached_property
    def data(self) -> TrainingData:
        return load_sets(self.sets, self.markup, self.recipe.needs_colour, self.scratch, self.workshop.report)

    def rng(self, part: str) -> Generator:
        """Each part has its own, so it comes out the same when it is learned alone."""
        return np.random.default_rng([self.workshop.seed, *part.encode()])

    def lesson(
        self,
        name: str,
        stage: StageRecipe,
        crops: Sequence[Sequence[Crop]] = (),
        shape_model: ShapeModel | None = None,
        one_sided: bool = False,
    ) -> Lesson:
        """On these training and validation `crops`, or on all."""
        data, variation = self.data, self.recipe.variation
        training, validation = (
            ExampleSource(
                Augmenter(part, data.shape_model, data.markup, variation, one_sided),
                stage.features,
                stage.learning_radius,
                shape_model,
            )
            for part in crops or (data.training, data.validation)
        )
        return Lesson(name, stage.learner, training, validation)
