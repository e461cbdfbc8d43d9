"""One face over time."""

from collections import deque
from copy import copy

from tracker.arrays import Points
from tracker.classify.selection import Choice
from tracker.face.blinks import Blinks
from tracker.fit.fit import Fit
from tracker.kernels.motion import carry_on
from tracker.model.appearance import Looks
from tracker.track.adaptation import Adaptation
from tracker.track.memory import NO_MEMORY, Memory
from tracker.track.state import State

# The next frame's fit starts this share of the last movement further on, unless that was mere noise.
MOMENTUM, MOMENTUM_NOISE = 0.95, 0.01
EARLIER_MEMORIES = 8  # enough to reach back to before a dissolve


class Track:
    def __init__(self, fit: Fit, choice: Choice):
        self.id, self.state = -1, State.NEW  # only the roster changes these
        self.choice = choice
        self.adaptation: Adaptation | None = None
        self.admitted = 0  # the frame in which it got its id
        self.blinks = Blinks()
        self.age = 0  # frames in which it was fitted
        self.memory = NO_MEMORY
        self.earlier: deque[Memory] = deque(maxlen=EARLIER_MEMORIES)
        self.looks: Looks | None = None  # that memory, as a Face carries it
        self.staleness = 0.0  # its features' changes since its last look
        self.usual_change = 0.0  # of those, between frames
        self.owed: float | None = None  # the likeness that it must show, as it may be on somebody else by now
        self.begin_at(fit)

    def begin_at(self, fit: Fit) -> None:
        """When it is first found, and each time that it is found again."""
        self.fit, self.expected, self.smoothed = fit, fit.points.copy(), fit.points.copy()
        self.trust = fit.logit  # the recent frames' log odds
        self.jolted = False  # whether its features last changed far more, in plain view
        self.cut_off = False  # whether it was lost as the picture changed
        self.travel = 0.0  # its steps' lengths since its function was chosen
        self.missing_s = self.retried_s = 0.0

    def twin(self) -> Track:
        """It goes its own way from here, and is dropped at the first doubt unless this one is trusted."""
        twin = copy(self)
        twin.earlier, twin.adaptation = self.earlier.copy(), None
        twin.begin_at(self.fit)
        return twin

    def move_to(self, fit: Fit) -> None:
        before, self.fit = self.fit.points, fit
        self.expect(before)

    def expect(self, before: Points) -> None:
        """Set the next frame's start, from where the face was a frame ago."""
        carry_on(before, self.fit.points, MOMENTUM, MOMENTUM_NOISE, self.expected)


def largest_first(tracks: list[Track]) -> list[Track]:
    return sorted(tracks, key=lambda track: -track.fit.place.width)
