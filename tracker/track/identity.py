"""Keeps an id with its person: through occlusions, but never onto somebody else."""

from collections.abc import Sequence

import numpy as np

from tracker.arrays import Array, Image
from tracker.fit.fit import Fit
from tracker.model.appearance import Appearance, Looks, unit_vectors
from tracker.model.model import Model
from tracker.track.cuts import normalised_change
from tracker.track.track import Track

# A face is described on its first frames, so that its description firms up, and then now and again.
FIRST_LOOKS, LOOK_PERIOD = 5, 30
CLEAR_LOOK = 0.2  # the log odds that a later look needs
NEARBY = 1.5  # face widths
# Between two people, features change by more than the large amount. Between the two amounts, a change is
# suspect if it is this many times the face's usual one.
SMALL_CHANGE, LARGE_CHANGE, CHANGE_RATIO = 0.4, 0.55, 2.0


class Identities:
    def __init__(self, model: Model, appearances: Sequence[Appearance]):
        self._appearance, self._appearances = model.appearance, appearances
        blank: Array = np.zeros((1, 1), model.stages[-1].features.dtype)
        normalised_change(blank, blank, 1.0)  # loads the kernel now, not in the middle of a video

    def observe(self, track: Track, frame: Image) -> bool:
        """Call once for each frame in which the track was fitted. Returns whether it took a look."""
        age, track.age = track.age, track.age + 1
        if age >= FIRST_LOOKS and (age % LOOK_PERIOD or track.fit.logit < CLEAR_LOOK):
            return False
        for appearance in self._appearances:
            look = appearance.describe(frame, track.fit.points)
            track.look_sums[appearance] = total = track.look_sums.get(appearance, 0) + look
            track.descriptions[appearance] = unit_vectors(total)
            if appearance is self._appearance:
                track.last_look = look
                track.looks = Looks(
                    track.descriptions[appearance], track.looks.number + 1 if track.looks else 1
                )
        return True

    def unchanged(self, track: Track, fit: Fit) -> bool:
        """Whether the fit's features are too like the track's last to be somebody else's."""
        change, usual = normalised_change(track.fit.features, fit.features, 1e-3), track.usual_change
        track.usual_change += 0.3 * (change - usual)
        return change < SMALL_CHANGE or change < min(LARGE_CHANGE, CHANGE_RATIO * usual)

    def alike(self, track: Track, frame: Image, fit: Fit, cut: bool) -> bool:
        """Whether the fit is on the track's person."""
        if self._appearance is None:
            return not cut
        now = self._appearance.describe(frame, fit.points)
        likeness = max(now @ track.last_look, now @ track.descriptions[self._appearance])
        same, covered = self._appearance.same, fit.point_logits.min() < 0
        return bool(likeness >= (same.across_cut if cut else same.covered if covered else same.in_place))

    def likeness_margin(self, found: Track, lost: Track) -> float:
        """At least 0 where `found` may be the face that was `lost`."""
        distance = found.fit.place.distance(lost.fit.place)
        if self._appearance is None:
            return NEARBY - distance
        likeness = float(found.descriptions[self._appearance] @ lost.descriptions[self._appearance])
        same = self._appearance.same
        return likeness - (same.in_place if distance < NEARBY else same.anywhere)
