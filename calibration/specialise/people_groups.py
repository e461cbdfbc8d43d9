"""Groups of people: their members, their lessons and the classifier that tells them from a description."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from calibration.data.crops import Crop
from calibration.learners.export import export_classifier
from calibration.learners.workshop import Lesson
from calibration.specialise.context import Context
from calibration.specialise.observations import Observations
from calibration.specialise.partition import best_partition, group_classifier, group_error
from tracker.arrays import Array
from tracker.model.graph import Graph
from tracker.model.model import Model
from tracker.model.stage import Stage

OTHERS_WEIGHT = 0.25  # a function also learns from everybody else, as one group's images are too few


@dataclass(frozen=True)
class PeopleGroups:
    by_description: LogisticRegression
    error: float  # held out

    @property
    def names(self) -> list[str]:
        return [f"group{number + 1}" for number in self.by_description.classes_]

    def lessons(self, model: Model, context: Context) -> list[Lesson]:
        parts = context.data.training, context.data.validation
        members = [self.by_description.predict(_described(model, crops)) for crops in parts]

        def weighted(crops: list[Crop], own: Array) -> list[Crop]:
            shares = np.where(own, 1, OTHERS_WEIGHT).tolist()
            return [
                replace(crop, weight=crop.weight * share) for crop, share in zip(crops, shares, strict=True)
            ]

        return [
            context.lesson(
                name,
                context.recipe.stages[-1],
                [*map(weighted, parts, (m == group for m in members), strict=True)],
            )
            for group, name in enumerate(self.names)
        ]

    def stages(self, learned: list[Stage], context: Context) -> dict[str, Stage]:
        return dict(zip(self.names, learned, strict=True))

    def classifier(self, model: Model, context: Context) -> Graph:
        return export_classifier(self.by_description, "description")


def best_people_groups(seen: Observations, count: int, seed: int) -> PeopleGroups | None:
    """`seen` holds descriptions. None where there are too few people."""
    if count > len(set(seen.people)):
        return None
    _, members = np.unique(best_partition(seen, seen.features, count, seed), return_inverse=True)
    error = sum(group_error(seen, members == group) for group in range(members.max() + 1))
    return PeopleGroups(group_classifier().fit(seen.features, members), error) if members.any() else None


def _described(model: Model, crops: list[Crop]) -> Array:
    assert model.appearance
    return np.array([model.appearance.describe(np.atleast_3d(crop.image), crop.points) for crop in crops])
