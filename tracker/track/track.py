"""One face over time."""

import numpy as np

from tracker.arrays import Array, Points
from tracker.classify.selection import Choice
from tracker.fit.step import Step
from tracker.track.adaptation import Adaptation

# A face that moved more than this many widths is expected to go on by this share of its last move.
MOVING, MOMENTUM = 0.01, 0.8


class Track:
    def __init__(self, points: Points, step: Step, choice: Choice):
        self.id = -1  # until it is reported
        self.choice = choice
        self.readout = choice.readout  # the choice's, or an adaptation of it
        self.adaptation: Adaptation | None = None
        self.age = 0  # frames in which it was fitted
        self.missing_s = 0.0
        self.descriptions: Array | None = None  # the sum of its appearances
        self.smoothed = points.copy()
        self.usual_change = 0.0  # of its features between frames
        self.place = step.place
        self.record(points, step)

    def record(self, points: Points, step: Step) -> None:
        dx, dy = step.place.x - self.place.x, step.place.y - self.place.y
        self.points = self.expected = points  # `expected` is where the next frame's fit starts
        if abs(dx) + abs(dy) > MOVING * step.place.width:
            self.expected = points + np.array((MOMENTUM * dx, MOMENTUM * dy), np.float32)
        self.place = step.place
        self.confidence = step.confidence
        self.logits = step.logits.copy()
        self.features = step.features.copy()

    @property
    def description(self) -> Array | None:
        return (
            None
            if self.descriptions is None
            else self.descriptions / (np.linalg.norm(self.descriptions) + 1e-9)
        )
