"""The faces held and the faces lost, and the rules by which one becomes the other."""

from tracker.arrays import Image
from tracker.locate.search import least_width
from tracker.track.follower import Follower
from tracker.track.identity import Identities
from tracker.track.state import HELD, MISSING, TRANSITIONS, Event, State
from tracker.track.track import Track, largest_first

PROOF = 1.0  # a track is trusted once its trust is this far over the log odds that a new face needs
MISSING_LIMIT_S = 2.0  # a lost face keeps its id this long
RETRIES_PER_FRAME = 2  # lost faces that are looked for where they were
JUST_LOST_S = 0.05


class Roster:
    """`held`, largest first, and `missing` are the tracks in those states. `apply` replaces them."""

    def __init__(self, follower: Follower, identities: Identities, found_logit: float, max_faces: int):
        self.held: list[Track] = []
        self.missing: list[Track] = []
        self._follower, self._identities = follower, identities
        self._found_logit, self._max_faces = found_logit, max_faces
        self._next_id = 0

    def apply(self, event: Event, track: Track) -> None:
        track.state = TRANSITIONS[track.state, event]
        tracks = dict.fromkeys([*self.held, *self.missing, track])
        self.held = largest_first([each for each in tracks if each.state in HELD])
        self.missing = [each for each in tracks if each.state in MISSING]

    def follow(self, frame: Image) -> list[Track]:
        """Fit each held face again. Returns those that need to be reconsidered."""
        doubtful = []
        for track in self.held:
            if not self._follower.follow(track, frame):
                doubtful.append(track)
            elif track.state is State.ON_TRIAL and track.trust >= self._found_logit + PROOF:
                self.apply(Event.PROVED, track)
        return doubtful

    def reconsider(self, frame: Image, doubtful: list[Track], cut: bool) -> list[Track]:
        """Returns the strangers that have taken the place of one of them."""
        strangers = []
        for track in doubtful:
            if other := self._follower.reconsider(track, frame, cut):
                replaced = other.holds_object(frame, self._found_logit)
                self.apply(Event.FORGOTTEN if replaced else Event.MISSED, track)
                if replaced:
                    strangers.append(self._follower.begin(frame, other))
        return strangers

    def retry(self, frame: Image, interval_s: float) -> None:
        """Look for lost faces where they were, taking turns."""
        for track in self.missing:
            track.missing_s += interval_s
            if track.missing_s > MISSING_LIMIT_S:
                self.apply(Event.FORGOTTEN, track)
        for track in sorted(self.missing, key=lambda each: each.retried_s - each.missing_s)[
            :RETRIES_PER_FRAME
        ]:
            track.retried_s = track.missing_s
            if found := self._follower.retry(track, frame):
                self.admit(found)

    def admit(self, found: Track) -> Track | None:
        """Hold `found` under a new id, or as the missing track like it. None if it gets no place."""
        places = [track.fit.place for track in self.held]
        if any(map(found.fit.place.overlaps, places)) or found.fit.place.width < least_width(
            places, self._max_faces
        ):
            return None
        margins = {lost: self._identities.likeness_margin(found, lost) for lost in self.missing}
        track = max((lost for lost in margins if margins[lost] >= 0), key=margins.__getitem__, default=found)
        if track is found:
            found.id, self._next_id = self._next_id, self._next_id + 1
        else:
            before, outran = track.fit.points, track.missing_s < JUST_LOST_S
            track.choice = found.choice._replace(profile=track.choice.profile or found.choice.profile)
            track.begin_at(found.fit)
            if outran:  # it was too fast for the fit, so start further on next time
                track.expect(before)
        self.apply(Event.ADMITTED, track)
        if len(self.held) > self._max_faces:
            self.apply(Event.MISSED, self.held[-1])
        return track

    def tidy(self) -> None:
        """Sort by size. Of two shapes on one face, as when people cross, the less confident goes missing."""
        kept: list[Track] = []
        for track in sorted(self.held, key=lambda t: (-round(min(t.fit.logit, self._found_logit)), t.id)):
            if any(track.fit.place.overlaps(other.fit.place) for other in kept):
                self.apply(Event.MISSED, track)
            else:
                kept.append(track)
        self.held = largest_first(kept)

    def forget(self, tracks: list[Track]) -> None:
        for track in tracks:
            self.apply(Event.FORGOTTEN, track)
