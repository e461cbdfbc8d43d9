"""Keeps an id with its person: through occlusions, but never onto somebody else."""

import numpy as np

from tracker.arrays import Array
from tracker.classify.selection import Selector
from tracker.fit.step import Step
from tracker.model.model import Model
from tracker.track.cuts import normalised_change
from tracker.track.track import Track

# A face is described on its first frames, so that its group firms up, and then now and again.
FIRST_LOOKS, LOOK_PERIOD = 5, 30
CLEAR_LOOK = 2.2  # the log odds that a later look needs
# Cosines between appearances. On the tuning clips, 99% of strangers in the same place are under 0.3.
SAME_ACROSS_CUT, SAME_IN_PLACE, SAME_ANYWHERE, SAME_WHEN_COVERED = 0.6, 0.3, 0.5, 0.12
JUST_LOST_S = 0.05
NEARBY = 1.5  # face widths
# Between two people, features change by more than the large amount. Between the two amounts, a change is
# suspect if it is this many times the face's usual one.
SMALL_CHANGE, LARGE_CHANGE, CHANGE_RATIO = 0.4, 0.55, 2.0


class Identities:
    def __init__(self, model: Model, selector: Selector):
        self._appearance, self._selector = model.appearance, selector
        self._next_id = 0
        blank: Array = np.zeros((1, 1), model.stages[-1].features.dtype)
        normalised_change(blank, blank, 1.0)  # loads the kernel now, not in the middle of a video

    def observe(self, track: Track) -> None:
        """Call once for each frame in which the track was fitted."""
        due = track.age < FIRST_LOOKS or (track.age % LOOK_PERIOD == 0 and track.logit >= CLEAR_LOOK)
        track.age += 1
        if not due or self._appearance is None:
            return
        track.descriptions = track.descriptions + self._appearance.describe(track.features)
        track.description = track.descriptions / (np.linalg.norm(track.descriptions) + np.float32(1e-9))
        choice = self._selector.choose(track.description, track.choice)
        if choice.readout is not track.choice.readout:
            track.choice, track.readout, track.adaptation = choice, choice.readout, None

    def unchanged(self, track: Track, step: Step) -> bool:
        """Whether the features that `step` holds are too like the track's last to be somebody else's."""
        change, usual = normalised_change(track.features, step.features, 1e-3), track.usual_change
        track.usual_change += 0.3 * (change - usual)
        return change < SMALL_CHANGE or change < min(LARGE_CHANGE, CHANGE_RATIO * usual)

    def alike(self, track: Track, step: Step, cut: bool) -> bool:
        """Whether the fit that `step` holds looks like the track's person."""
        if self._appearance is None:
            return not cut
        now = self._appearance.describe(step.features)
        likeness = max(now @ self._appearance.describe(track.features), now @ track.description)
        covered = step.logits[1:].min() < 0
        return bool(likeness >= (SAME_ACROSS_CUT if cut else SAME_WHEN_COVERED if covered else SAME_IN_PLACE))

    def identify(self, found: Track, missing: list[Track]) -> Track:
        """`found` with a new id, or as the track that it takes out of `missing`."""
        margins = [self.likeness_margin(found, track) for track in missing]
        if margins and max(margins) >= 0:
            known = missing.pop(margins.index(max(margins)))
            found.id, found.age = known.id, known.age
            found.descriptions, found.description = known.descriptions, known.description
            found.choice, found.readout, found.adaptation = known.choice, known.readout, known.adaptation
            found.margin = max(found.margin, known.margin)
            if known.missing_s < JUST_LOST_S:  # it outran the fit, so start further on next time
                found.expect(known.points)
        else:
            found.id, self._next_id = self._next_id, self._next_id + 1
        return found

    @staticmethod
    def likeness_margin(found: Track, track: Track) -> float:
        """At least 0 where `found` may be the face that `track` lost."""
        distance, first, second = found.place.distance(track.place), found.description, track.description
        if first is None or second is None:
            return NEARBY - distance
        return float(first @ second) - (SAME_IN_PLACE if distance < NEARBY else SAME_ANYWHERE)
