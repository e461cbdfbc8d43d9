"""Roughly where an object is."""

from math import hypot
from typing import NamedTuple

# Shapes whose centres are closer than this many widths of the larger are on one object.
SAME_PLACE = 0.45


class Place(NamedTuple):
    """In image pixels."""

    x: float
    y: float
    width: float

    def distance(self, other: Place) -> float:
        """In widths of the larger."""
        return hypot(self.x - other.x, self.y - other.y) / max(self.width, other.width)

    def overlaps(self, other: Place) -> bool:
        return self.distance(other) < SAME_PLACE
