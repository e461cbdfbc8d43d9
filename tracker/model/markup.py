"""What a model's points mean."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tracker.arrays import MAX_POINTS, Array
from tracker.errors import HaartrackError


class Contour(NamedTuple):
    points: tuple[int, ...]
    closed: bool


@dataclass(frozen=True)
class Markup:
    name: str
    point_count: int
    contours: tuple[Contour, ...]
    # The unit distance runs between the centres of these two sets of points.
    unit: tuple[tuple[int, ...], tuple[int, ...]]
    # Points that swap in a mirror image. Without any, training does not mirror.
    mirror_pairs: tuple[tuple[int, ...], ...] = ()
    # (moving, resting) points that can meet, as an upper eyelid meets the lower one.
    closing_pairs: tuple[tuple[int, ...], ...] = ()
    # The rim of a cavity that can open, as the inner lips are.
    opening: tuple[int, ...] = ()
    rigid: bool = False
    # Whether the face detector finds this object.
    is_face: bool = False
    # The unit counts as at least this share of the shape's extent: an eye distance vanishes in profile.
    least_unit: float = 0.0

    def __post_init__(self) -> None:
        if not isinstance(self.point_count, int) or not 3 <= self.point_count <= MAX_POINTS:
            raise HaartrackError(f"a markup has 3 to {MAX_POINTS} points, not {self.point_count}")
        pairs = (*self.mirror_pairs, *self.closing_pairs)
        if any(len(pair) != 2 for pair in pairs):
            raise HaartrackError("each mirror pair and closing pair names two points")
        if len(self.unit) != 2 or not all(self.unit) or set(self.unit[0]) == set(self.unit[1]):
            raise HaartrackError("the unit distance needs two different ends")
        for indices in (*(contour.points for contour in self.contours), *self.unit, *pairs, self.opening):
            for index in indices:
                if not isinstance(index, int) or not 0 <= index < self.point_count:
                    raise HaartrackError(
                        f"the markup names point {index}, outside 0 to {self.point_count - 1}"
                    )

    @property
    def mirror_order(self) -> Array:
        order = np.arange(self.point_count)
        for left, right in self.mirror_pairs:
            order[left], order[right] = right, left
        return order

    def unit_distance(self, points: Array) -> Any:
        """(..., N, 2) to (...)."""
        first, second = (points[..., list(end), :].mean(-2) for end in self.unit)
        return np.fmax(
            np.linalg.norm(first - second, axis=-1), self.least_unit * np.ptp(points, axis=-2).max(-1)
        )
