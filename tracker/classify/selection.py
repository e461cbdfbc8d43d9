"""Chooses a face's objective function: a person's, a group's, or when unsure the generic one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tracker.arrays import Array
from tracker.errors import HaartrackError
from tracker.model.model import GENERIC, Model
from tracker.model.profile import Profile

AUTO = "auto"
# The wrong specialist is worse than the generic function, so a group needs this probability.
SURE_OF_GROUP = 0.6
# Cosine between appearances above which a profile fits better than the group's function.
PROFILE_MATCH = 0.4


class Choice(NamedTuple):
    group: str
    person: str | None
    readout: Array


class Selector:
    def __init__(self, model: Model, group: str, profiles: Sequence[Profile]):
        generic = model.stages[-1].readout
        self._readouts = {GENERIC: generic, **model.groups}
        if group != AUTO and group not in self._readouts:
            raise HaartrackError(
                f"no group {group!r} in this model: choose from {', '.join([AUTO, *self._readouts])}"
            )
        self._model, self._group = model, group
        self._profiles = [(profile, generic + profile.correction) for profile in profiles]
        first = GENERIC if group == AUTO else group
        self.default = Choice(first, None, self._readouts[first])

    def choose(self, description: Array, held: Choice) -> Choice:
        """For a face's mean appearance so far. A group, once chosen, is kept, so it can't flicker."""
        group = held.group
        if self._group == AUTO and group == GENERIC and self._model.classifier:
            chances = self._model.classifier.run(description=description[None])["probabilities"][0]
            if chances.max() >= SURE_OF_GROUP:
                group = self._model.group_names[chances.argmax()]
        matches = [profile.description @ description for profile, _ in self._profiles]
        if matches and max(matches) >= PROFILE_MATCH:
            profile, readout = self._profiles[np.argmax(matches)]
            return Choice(group, profile.name, readout)
        return held if held.person and group == held.group else Choice(group, None, self._readouts[group])
