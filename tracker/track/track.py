"""One face over time."""

from tracker.arrays import Array, Points
from tracker.classify.selection import Choice, Descriptions
from tracker.face.blinks import Blinks
from tracker.fit.fit import Fit
from tracker.kernels.motion import carry_on
from tracker.model.appearance import Looks
from tracker.track.adaptation import Adaptation
from tracker.track.state import State

# The next frame's fit starts this share of the last movement further on, unless that was mere noise.
MOMENTUM, MOMENTUM_NOISE = 0.95, 0.01


class Track:
    def __init__(self, fit: Fit, choice: Choice):
        self.id, self.state = -1, State.NEW  # only the roster changes these
        self.choice = choice
        self.adaptation: Adaptation | None = None
        self.blinks = Blinks()
        self.age = 0  # frames in which it was fitted
        self.look_sums: Descriptions = {}
        self.descriptions: Descriptions = {}  # those sums as unit vectors
        self.looks: Looks | None = None  # in the model's own way
        self.last_look: Array | None = None
        self.begin_at(fit)

    def begin_at(self, fit: Fit) -> None:
        """When it is first found, and each time that it is found again."""
        self.fit, self.expected, self.smoothed = fit, fit.points.copy(), fit.points.copy()
        self.trust = fit.logit  # the recent frames' log odds
        self.usual_change = 0.0  # of its features between frames
        self.travel = 0.0  # its steps' lengths since its function was chosen
        self.missing_s = self.retried_s = 0.0

    def move_to(self, fit: Fit) -> None:
        before, self.fit = self.fit.points, fit
        self.expect(before)

    def expect(self, before: Points) -> None:
        """Set the next frame's start, from where the face was a frame ago."""
        carry_on(before, self.fit.points, MOMENTUM, MOMENTUM_NOISE, self.expected)


def largest_first(tracks: list[Track]) -> list[Track]:
    return sorted(tracks, key=lambda track: -track.fit.place.width)
