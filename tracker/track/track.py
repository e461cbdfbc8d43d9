"""One face over time."""

from math import hypot
from typing import NamedTuple

import numpy as np

from tracker.arrays import Array, Points
from tracker.classify.selection import Choice
from tracker.fit.step import Step
from tracker.track.adaptation import Adaptation

# Shapes whose centres are closer than this many widths of the larger are on one face.
SAME_PLACE = 0.45


class Place(NamedTuple):
    x: float
    y: float
    width: float

    @classmethod
    def of(cls, similarity: Array) -> "Place":
        a, b, x, y = similarity.tolist()
        return cls(x, y, hypot(a, b))

    def distance(self, other: "Place") -> float:
        """In widths of the larger."""
        return hypot(self.x - other.x, self.y - other.y) / max(self.width, other.width)

    def overlaps(self, other: "Place") -> bool:
        return self.distance(other) < SAME_PLACE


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
        self.record(points, step)

    def record(self, points: Points, step: Step) -> None:
        self.points = points
        self.place = Place.of(step.similarity)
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
