"""Fits one track to the next frame, with the function that suits it, and judges whether it goes on."""

from tracker.arrays import Image
from tracker.classify.selection import Selector
from tracker.fit.fit import Fit
from tracker.fit.fitter import Fitter
from tracker.model.model import Model
from tracker.track.cuts import Change
from tracker.track.identity import Identities
from tracker.track.state import State
from tracker.track.track import Track

# Log odds under which a tracking step is redone from a wider stage, and under which a fit loses the face.
DOUBTFUL_LOGIT, KEPT_LOGIT = -0.5, -2.5
# How far a track's trust, which is its log odds over about the last four frames, may lie under a new face's.
TRUSTED_MARGIN, TRIAL_MARGIN, TRUST_MEMORY = 2.5, 0.5, 0.75
# A head turns only as far as its steps are long, so its group is chosen again after this many learning radii.
CHOICE_TRAVEL = 1.0


class Follower:
    def __init__(self, model: Model, fitter: Fitter, selector: Selector, identities: Identities):
        self._fitter, self._selector, self._identities = fitter, selector, identities
        self._found_logit, self._generic = model.found_logit, selector.default.stage

    def begin(self, frame: Image, fit: Fit) -> Track:
        """A new track, from a fit by the selector's default function."""
        track = Track(fit, self._selector.default)
        self._identities.observe(track, frame, fit)
        self._choose(track, frame)
        track.begin_at(track.fit)
        return track

    def follow(self, track: Track, frame: Image) -> bool:
        """The usual case, in one step. False if the fit failed or the face changed suddenly."""
        fit = self._fitter.follow(frame, track.expected, track.choice.stage)
        sure = self._identities.unchanged(track, fit) and fit.logit > DOUBTFUL_LOGIT
        return sure and self._keep(track, frame, fit)

    def reconsider(self, track: Track, frame: Image, change: Change | None) -> Fit | None:
        """Fit a doubtful face from the wider stages. None if it goes on; otherwise what is in its place."""
        fit = self._fitter.converge(frame, track.expected, self._generic, first_stage=0 if change else -2)
        if fit.logit < KEPT_LOGIT or (change and not self._identities.goes_on(track, frame, fit, change)):
            return fit
        self._identities.question(track, strictly=track.jolted)
        choice = self._selector.choose(fit.points, track.memory.means, track.choice)
        own = (
            fit
            if choice.stage is self._generic
            else self._fitter.converge(frame, fit.points, choice.stage, -1)
        )
        held, track.choice = track.choice, choice
        if self._keep(track, frame, own):
            return None
        track.choice = held
        return fit

    def retry(self, track: Track, frame: Image) -> Track | None:
        """Look for a lost face where it was. That same face needs less confidence than a stranger there."""
        fit = self._fitter.try_converge(frame, track.fit.points, self._generic)
        if not (fit and fit.holds_object(frame, self._found_logit - _margin(track) / 2)):
            return None
        found = self.begin(frame, fit)
        return (
            found
            if fit.logit >= self._found_logit or self._identities.likeness_margin(found, track) >= 0
            else None
        )

    def _keep(self, track: Track, frame: Image, fit: Fit) -> bool:
        """A face survives a hard moment, but not a stay on something that is only like one."""
        capped = min(fit.logit, self._found_logit + TRUSTED_MARGIN)  # so that a good past soon runs out
        trust = TRUST_MEMORY * track.trust + (1 - TRUST_MEMORY) * capped
        if trust < self._found_logit - _margin(track) or not fit.holds_object(frame, KEPT_LOGIT):
            return False
        if not self._identities.observe(track, frame, fit):
            return False
        track.trust = trust
        track.travel += fit.length
        track.move_to(fit)
        if track.memory.age == track.age or track.travel > CHOICE_TRAVEL:
            self._choose(track, frame)
        return True

    def _choose(self, track: Track, frame: Image) -> None:
        held, track.choice = (
            track.choice,
            self._selector.choose(track.fit.points, track.memory.means, track.choice),
        )
        track.travel = 0.0
        if track.choice.stage is not held.stage:  # the next frame's features are compared with this one's
            track.fit = self._fitter.converge(frame, track.fit.points, track.choice.stage, first_stage=-1)


def _margin(track: Track) -> float:
    return TRUSTED_MARGIN if track.state is State.TRUSTED or track.state is State.LOST else TRIAL_MARGIN
