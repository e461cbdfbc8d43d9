"""The faces held and the faces lost, and the rules by which one becomes the other."""

from tracker.arrays import Image
from tracker.locate.search import least_width
from tracker.track.cuts import Change
from tracker.track.follower import Follower
from tracker.track.identity import Identities
from tracker.track.state import HELD, MISSING, TRANSITIONS, Event, State
from tracker.track.track import Track, largest_first

PROOF = 1.0  # a track is trusted once its trust is this far over the log odds that a new face needs
MISSING_LIMIT_S = 2.0  # a lost face is looked for this long
MOST_ABSENT = 16  # the latest; each is one more chance for a stranger to be taken for somebody
RETRIES_PER_FRAME = 2  # lost faces that are looked for where they were
JUST_LOST_S = 0.05


class Roster:
    """`held`, largest first, `missing` and `absent` are the tracks in those states. `apply` replaces them."""

    def __init__(self, follower: Follower, identities: Identities, found_logit: float, max_faces: int):
        self.held: list[Track] = []
        self.missing: list[Track] = []
        self.absent: list[Track] = []
        self.frame_index = 0
        self._follower, self._identities = follower, identities
        self._found_logit, self._max_faces = found_logit, max_faces
        self._next_id = 0

    def apply(self, event: Event, track: Track) -> None:
        track.state = TRANSITIONS[track.state, event]
        tracks = dict.fromkeys([*self.absent, *self.held, *self.missing, track])
        self.held = largest_first([each for each in tracks if each.state in HELD])
        self.missing = [each for each in tracks if each.state in MISSING]
        self.absent = [each for each in tracks if each.state is State.ABSENT][-MOST_ABSENT:]

    def follow(self, frame: Image) -> list[Track]:
        """Fit each held face again. Returns those that need to be reconsidered."""
        doubtful = []
        for track in self.held:
            if not self._follower.follow(track, frame):
                doubtful.append(track)
            elif track.state is State.ON_TRIAL and track.trust >= self._found_logit + PROOF:
                self.apply(Event.PROVED, track)
        return doubtful

    def reconsider(
        self, frame: Image, doubtful: list[Track], change: Change | None
    ) -> tuple[list[Track], bool]:
        """Returns the faces now in the places of those lost, and whether one vanished from plain view.

        A gradual `change` jolts no face, so then those that were followed with ease are checked too.
        """
        others, vanished, goes_on = [], False, self._identities.goes_on
        for track in self.held:
            suspect = change and change.gradual and not goes_on(track, frame, track.fit, change)
            if not (suspect or track in doubtful):
                continue
            if other := self._follower.reconsider(track, frame, change):
                self.apply(Event.MISSED, track)
                vanished, track.cut_off = vanished or track.jolted, bool(change)
                if other.holds_object(frame, self._found_logit):
                    others.append(self._follower.begin(frame, other))
        return others, vanished

    def retry(self, frame: Image, interval_s: float) -> None:
        """Look for lost faces where they were, taking turns."""
        for track in self.missing:
            track.missing_s += interval_s
            if track.missing_s > MISSING_LIMIT_S:
                self.apply(Event.EXPIRED, track)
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
        margins = {lost: self._identities.likeness_margin(found, lost) for lost in self.missing + self.absent}
        track = max((lost for lost in margins if margins[lost] >= 0), key=margins.__getitem__, default=found)
        if track is found:
            if any(self._identities.is_too_soon(found, lost) for lost in self.missing):
                return None
            self.numbered(found)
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

    def numbered(self, track: Track) -> Track:
        track.id, track.admitted, self._next_id = self._next_id, self.frame_index, self._next_id + 1
        return track

    def reunite(self, new_id: int, old_id: int) -> bool:
        """Give a face numbered in this frame the id of one that was merely lost. Returns whether it did."""
        new = [track for track in self.held if track.id == new_id and track.admitted == self.frame_index]
        old = [t for t in self.missing + self.absent if t.id == old_id and not (t.jolted or t.cut_off)]
        if not (new and old):
            return False
        new[0].id, new[0].admitted = old_id, old[0].admitted
        self._next_id -= new_id == self._next_id - 1
        self.apply(Event.FORGOTTEN, old[0])
        return True

    def tidy(self) -> None:
        """Sort by size. Of two shapes on one face, as when people cross, the less confident goes missing."""
        kept: list[Track] = []
        for track in sorted(self.held, key=lambda t: (-round(min(t.fit.logit, self._found_logit)), t.id)):
            if rival := next((other for other in kept if track.fit.place.overlaps(other.fit.place)), None):
                self._identities.question(rival, strictly=True)  # the face may be either's
                self.apply(Event.MISSED, track)
            else:
                kept.append(track)
        self.held = largest_first(kept)

    def begin_shot(self, frame: Image) -> None:
        """No id that was reported goes on."""
        seen = [track for track in self.held if track.admitted < self.frame_index]
        for track in seen + self.missing + self.absent:
            self.apply(Event.FORGOTTEN, track)
        for track in seen:
            self.admit(self._follower.begin(frame, track.fit))

    def forget(self) -> None:
        for track in self.held + self.missing + self.absent:
            self.apply(Event.FORGOTTEN, track)
