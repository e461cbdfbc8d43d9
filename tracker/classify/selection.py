"""Chooses a face's objective function: a person's, a group's or the generic one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tracker.arrays import Array, Points
from tracker.errors import HaartrackError
from tracker.model.appearance import Appearance
from tracker.model.graph import Binding
from tracker.model.model import AUTO, GENERIC, Model
from tracker.model.profile import Profile
from tracker.model.stage import Stage

SURE_OF_GROUP = (
    0.75  # the probability at which a face changes to another group; well over half, or it would flicker
)
# A profile's function has seen one range of views: those within so many deviations along its leading modes.
KNOWN_DEVIATIONS, VIEW_MODES = 3.5, 3

type Descriptions = dict[Appearance, Array]  # a face's mean look so far, in each way that is asked for


class Choice(NamedTuple):
    group: str
    profile: Profile | None
    stage: Stage


class Selector:
    def __init__(self, model: Model, group: str, profiles: Sequence[Profile]):
        self._stages = {GENERIC: model.stages[-1], **model.groups}
        if group != AUTO and group not in self._stages:
            raise HaartrackError(
                f"no group {group!r} in this model: choose from {', '.join([AUTO, *self._stages])}"
            )
        self._model, self._profiles, self._names = model, profiles, model.group_names
        first = GENERIC if group == AUTO else group
        self.default = Choice(first, None, self._stages[first])
        self.appearances = [
            *dict.fromkeys(filter(None, [model.appearance, *(p.appearance for p in profiles)]))
        ]
        self._classifier = None
        if group == AUTO and model.classifier:
            (name,) = model.classifier.input_names
            self._by_looks = model.appearance if name == "description" else None
            size = self._by_looks.size if self._by_looks else model.shape_model.mode_count
            self._traits, self._chances = (
                np.empty((1, size), np.float32),
                np.empty((1, len(self._names)), np.float32),
            )
            self._classifier = Binding(
                model.classifier, {name: self._traits}, {"probabilities": self._chances}
            )

    def choose(self, points: Points, descriptions: Descriptions, held: Choice) -> Choice:
        group, profile = (
            self._group(points, descriptions, held.group),
            self._profile(descriptions) or held.profile,
        )
        own = profile.stage if profile and knows_view(profile.stage, points) else None
        return Choice(group, profile, own or self._stages[group])

    def _group(self, points: Points, descriptions: Descriptions, held: str) -> str:
        if self._classifier is None:
            return held
        by_looks = self._by_looks
        self._traits[0] = (
            descriptions[by_looks] if by_looks else self._model.shape_model.place(points).parameters
        )
        self._classifier.run()
        best = self._chances.argmax()
        return self._names[best] if held == GENERIC or self._chances[0, best] >= SURE_OF_GROUP else held

    def _profile(self, descriptions: Descriptions) -> Profile | None:
        margins = [
            p.description @ descriptions[p.appearance] - p.appearance.same.named for p in self._profiles
        ]
        return self._profiles[margins.index(max(margins))] if margins and max(margins) >= 0 else None


def knows_view(stage: Stage, points: Points) -> bool:
    return bool(np.abs(stage.shape_model.place(points).parameters[:VIEW_MODES]).max() < KNOWN_DEVIATIONS)
