"""The faces held and the faces lost, and the rules by which one becomes the other."""

from tracker.arrays import Image, Points
from tracker.classify.selection import Selector
from tracker.fit.fitter import Fitter
from tracker.fit.place import Place
from tracker.locate.finder import holds_object
from tracker.model.model import Model
from tracker.track.adaptation import Adaptation
from tracker.track.identity import Identities
from tracker.track.track import PROOF, TRUST_MARGIN, Track, largest_first

# A newcomer must be this much wider than a held face to take its place, or two of a size would alternate.
TAKEOVER = 1.2
# Log odds under which a tracking step is redone from a wider stage, and under which a fit loses the face.
DOUBTFUL_LOGIT, KEPT_LOGIT = 1.5, -0.5
MISSING_LIMIT_S = 2.0  # a lost face keeps its id this long
RETRIES_PER_FRAME = 2  # lost faces that are looked for where they were


class Roster:
    def __init__(self, model: Model, fitter: Fitter, selector: Selector, max_faces: int, adapt: bool):
        self.held: list[Track] = []
        self.missing: list[Track] = []
        self._fitter, self._step, self._found_logit = fitter, fitter.last, model.found_logit
        self._identities, self._first_choice = Identities(model, selector), selector.default
        self._max_faces, self._adapt = max_faces, adapt

    def follow(self, frame: Image) -> list[Track]:
        """Fit each held face again. Lets go of, and returns, those that failed or changed suddenly."""
        step, tracks, doubtful, self.held = self._step, self.held, [], []
        for track in tracks:
            points = self._fitter.follow(frame, track.expected, track.readout)
            sure = step.logit > DOUBTFUL_LOGIT and self._identities.unchanged(track, step)
            if not (sure and self._keep(track, points, frame)):
                doubtful.append(track)
        return doubtful

    def reconsider(self, frame: Image, tracks: list[Track], cut: bool) -> list[Track]:
        """Fit doubtful faces from the wider stages. Returns the faces that have taken the place of one."""
        strangers = []
        for track in tracks:
            points = self._fitter.converge(frame, track.expected, track.readout, first_stage=0 if cut else -2)
            if self._identities.alike(track, self._step, cut) and self._keep(track, points, frame):
                continue
            if holds_object(self._step, frame, self._found_logit):
                strangers.append(self.new_track(points))
            else:
                self.missing.append(track)
        return strangers

    def retry(self, frame: Image, interval_s: float) -> None:
        """Look for lost faces where they were, taking turns."""
        for track in self.missing:
            track.missing_s += interval_s
        waiting = [track for track in self.missing if track.missing_s <= MISSING_LIMIT_S]
        self.missing = waiting[RETRIES_PER_FRAME:] + waiting[:RETRIES_PER_FRAME]
        for track in waiting[:RETRIES_PER_FRAME]:
            points = self._fitter.try_converge(frame, track.points, track.readout)
            if points is not None and holds_object(self._step, frame, self._found_logit - track.margin / 2):
                found = self.new_track(points)
                if found.trust >= self._found_logit or self._identities.likeness_margin(found, track) >= 0:
                    self.admit(found)

    def new_track(self, points: Points) -> Track:
        """For the fit that the fitter holds."""
        track = Track(points, self._step, self._first_choice)
        self._identities.observe(track)
        return track

    def least_width(self, tracks: list[Track]) -> float:
        """That a newcomer needs to win a place beside these."""
        if len(tracks) < self._max_faces:
            return 0.0
        return TAKEOVER * largest_first(tracks)[self._max_faces - 1].place.width

    def admit(self, found: Track) -> None:
        taken = any(found.place.overlaps(track.place) for track in self.held)
        if taken or found.place.width < self.least_width(self.held):
            return
        self.held = largest_first([*self.held, self._identities.identify(found, self.missing)])
        if len(self.held) > self._max_faces:
            self.missing.append(self.held.pop())

    def tidy(self) -> None:
        """Sort by size. Of two shapes on one face, as when people cross, the less confident goes missing."""
        places: list[Place] = []
        for track in sorted(
            self.held, key=lambda track: (-round(min(track.logit, self._found_logit)), track.id)
        ):
            if any(track.place.overlaps(place) for place in places):
                self.held.remove(track)
                self.missing.append(track)
            else:
                places.append(track.place)
        self.held = largest_first(self.held)

    def _keep(self, track: Track, points: Points, frame: Image) -> bool:
        """A face survives a hard moment, but not a stay on something that is only like one."""
        step, found_logit = self._step, self._found_logit
        trust = track.trust_after(step.logit, found_logit)
        if trust < found_logit - track.margin or not holds_object(step, frame, KEPT_LOGIT):
            return False
        track.trust = trust
        if trust >= found_logit + PROOF:
            track.margin = TRUST_MARGIN
        track.record(points, step)
        self._identities.observe(track)
        self.held.append(track)
        if self._adapt:
            track.adaptation = track.adaptation or Adaptation()
            readout = track.adaptation.learn(step, track.choice.readout)
            if readout is not None:
                track.readout = readout
        return True
