"""One face over time."""

import numpy as np

from tracker.arrays import Array, Points
from tracker.classify.selection import Choice
from tracker.fit.step import Step
from tracker.kernels.motion import carry_on
from tracker.track.adaptation import Adaptation

# The next frame's fit starts this share of the last movement further on, unless that was mere noise.
MOMENTUM, MOMENTUM_NOISE = 0.95, 0.01
# A held face may score this much under a new one, in log odds, over about the last four frames.
TRUST_MARGIN, TRUST_MEMORY = 2.5, 0.75
# Only this much, until it has once scored this much over: a background that passed by luck never does.
UNPROVEN_MARGIN, PROOF = 0.5, 1.0


class Track:
    def __init__(self, points: Points, step: Step, choice: Choice):
        self.id = -1  # until it is reported
        self.choice = choice
        self.readout = choice.readout  # the choice's, or an adaptation of it
        self.adaptation: Adaptation | None = None
        self.age = 0  # frames in which it was fitted
        self.missing_s = 0.0
        self.descriptions: Array = np.zeros((), np.float32)  # the sum of its appearances
        self.description: Array | None = None  # that sum as a unit vector
        self.smoothed = points.copy()
        self.usual_change = 0.0  # of its features between frames
        self.trust = step.logit  # the recent frames' log odds
        self.margin = UNPROVEN_MARGIN
        self.points, self.expected = points, points.copy()
        self.record(points, step)

    def record(self, points: Points, step: Step) -> None:
        before, self.points = self.points, points
        self.expect(before)
        self.place, self.logit = step.place, step.logit
        self.logits, self.features = step.logits.copy(), step.features.copy()

    def expect(self, before: Points) -> None:
        """Set the next frame's start, from where the face was a frame ago."""
        carry_on(before, self.points, MOMENTUM, MOMENTUM_NOISE, self.expected)

    def trust_after(self, logit: float, found_logit: float) -> float:
        """With a frame's log odds taken in. They are capped, so that a good past soon runs out."""
        return TRUST_MEMORY * self.trust + (1 - TRUST_MEMORY) * min(logit, found_logit + TRUST_MARGIN)


def largest_first(tracks: list[Track]) -> list[Track]:
    return sorted(tracks, key=lambda track: -track.place.width)
