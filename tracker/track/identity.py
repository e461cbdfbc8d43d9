"""Keeps an id with its person: through occlusions, but never onto somebody else."""

from collections.abc import Sequence

import numpy as np

from tracker.arrays import Array, Image
from tracker.fit.fit import Fit
from tracker.model.appearance import Appearance, Likenesses, Looks
from tracker.model.model import Model
from tracker.track.change import normalised_change
from tracker.track.cuts import Change
from tracker.track.memory import Memory
from tracker.track.state import MISSING
from tracker.track.track import Track

# A face is described on its first frames, so that its description firms up, and then whenever its features'
# changes add up to STALE, each as at least LEAST_CHANGE: about each second, and sooner as it turns.
FIRST_LOOKS, STALE, LEAST_CHANGE = 5, 7.0, 0.2
CALM = 0.25  # a face whose usual change is less is not turning, so it has no reason to be unlike itself
CLEAR = 1.0  # log odds over a new face's. A less sure fit is blurred or covered, and may be like nobody
# Between two people, features change by more than the large amount. Between the two amounts, a change is
# suspect if it is this many times the face's usual one.
SMALL_CHANGE, LARGE_CHANGE, CHANGE_RATIO, CHANGE_MEMORY = 0.4, 0.68, 2.0, 0.7
NEARBY, SPEED = 1.5, 4.0  # where a lost face is expected: within so many widths, and so many more a second
LEAP = 0.75  # widths. A face that turns up further off as the picture jumps is seen by another camera
PATIENCE_S = 0.5  # for a blur or a hand to pass
# A face that goes on while the picture changes moves less than so many widths, and grows less than this.
STAYED, SAME_SIZE = 0.3, 1.2


class Identities:
    def __init__(self, model: Model, appearances: Sequence[Appearance]):
        self._appearance, self._appearances = model.appearance, appearances
        self._same = model.appearance.same if model.appearance else Likenesses()
        self._found_logit, self._clear_logit = model.found_logit, model.found_logit + CLEAR
        blank: Array = np.zeros((1, 1), model.stages[-1].features.dtype)
        normalised_change(blank, blank, 1.0)  # loads the kernel now, not in the middle of a video

    def unchanged(self, track: Track, fit: Fit) -> bool:
        """Whether the fit is too like the track's last to be somebody else, or another camera's view."""
        change, usual = normalised_change(track.fit.features, fit.features, 1e-3), track.usual_change
        track.usual_change = change + CHANGE_MEMORY * (usual - change)
        track.staleness += change if change > LEAST_CHANGE else LEAST_CHANGE
        resized = not 1 / SAME_SIZE < fit.place.width / track.fit.place.width < SAME_SIZE
        sudden = resized or (change > SMALL_CHANGE and change > min(LARGE_CHANGE, CHANGE_RATIO * usual))
        track.jolted = sudden and track.fit.logit >= self._clear_logit
        return not sudden

    def question(self, track: Track, strictly: bool) -> None:
        """Have it judged at its next clear fit. Until then it learns nothing."""
        track.owed = max(track.owed or -1.0, self._same.in_place if strictly else self._same.covered)

    def observe(self, track: Track, frame: Image, fit: Fit) -> bool:
        """Call with each new fit of a track. False if it is on somebody else."""
        track.age += 1
        if track.owed is not None:
            due = fit.logit >= self._clear_logit
        else:
            due = track.memory.number < FIRST_LOOKS or (
                track.staleness > STALE and fit.logit >= self._found_logit
            )
        if not due:
            return True
        look = {way: way.describe(frame, fit.points) for way in self._appearances}
        if (
            track.earlier
            and track.usual_change < CALM
            and fit.logit >= self._clear_logit
            and not _is_covered(fit)
        ):
            self.question(track, strictly=False)  # an inset may have dissolved
        if self._appearance and track.owed is not None:
            least = self._same.covered if _is_covered(fit) else track.owed
            if self._likeness(track, look[self._appearance]) < least:
                return False
        track.owed, track.staleness = None, 0.0
        if track.memory.number:
            track.earlier.append(track.memory)
        self._remember(track, track.memory.with_look(look, track.age))
        return True

    def goes_on(self, track: Track, frame: Image, fit: Fit, change: Change) -> bool:
        """Whether the fit shows the person as they were before the picture began to change.

        Looks since then are forgotten: one from within a dissolve shows both people.
        """
        while track.earlier and track.memory.age > track.age - change.frames_ago:
            self._remember(track, track.earlier.pop())
        before, now, same = track.fit.place, fit.place, self._same
        stayed = now.distance(before) < STAYED and 1 / SAME_SIZE < now.width / before.width < SAME_SIZE
        if not (stayed and self._appearance):
            return False
        # A dissolve is judged again and again as it goes on, and a doubtful change may be a hand.
        steps = (same.in_place, same.anywhere) if change.gradual else (same.anywhere, same.across_cut)
        least = same.covered if _is_covered(fit) and not change.sure else steps[change.sure]
        return self._likeness(track, self._appearance.describe(frame, fit.points)) >= least

    def likeness_margin(self, found: Track, lost: Track) -> float:
        """At least 0 where `found` may be the face that was `lost`."""
        distance, same, travel = found.fit.place.distance(lost.fit.place), self._same, SPEED * lost.missing_s
        if lost.cut_off and lost.missing_s < PATIENCE_S and distance > LEAP + travel:
            return -1.0
        reach = NEARBY + travel - distance
        expected = reach > 0 and lost.state in MISSING and not lost.cut_off
        if found.looks is None:
            return reach if expected else -1.0
        lenient = _is_covered(found.fit) or (lost.missing_s < PATIENCE_S and not lost.jolted)
        least = same.anywhere if not expected else same.covered if lenient else same.in_place
        return self._likeness(lost, found.looks.description) - least

    def is_too_soon(self, found: Track, lost: Track) -> bool:
        """To call `found` somebody else: it is a poor sight of a face, where `lost` has just been."""
        return (
            found.fit.logit < self._clear_logit
            and lost.missing_s < PATIENCE_S
            and found.fit.place.overlaps(lost.fit.place)
        )

    def _likeness(self, track: Track, look: Array) -> float:
        """To its mean look, or to its last, which is nearer in pose."""
        assert self._appearance
        return float(
            max(look @ track.memory.means[self._appearance], look @ track.memory.last[self._appearance])
        )

    def _remember(self, track: Track, memory: Memory) -> None:
        track.memory = memory
        if self._appearance:
            track.looks = Looks(memory.means[self._appearance], memory.number)


def _is_covered(fit: Fit) -> bool:
    """In part, by something or by its own turn."""
    return bool(fit.point_logits.min() < 0)
