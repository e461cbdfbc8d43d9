"""The result of fitting."""

from math import tanh
from typing import NamedTuple

from tracker.arrays import Array, Image, Points
from tracker.fit.place import Place

SMALLEST_WIDTH = 16.0  # pixels
# From the frame's edge to a centre, in the fit's widths, which run large there. Any nearer, it goes wrong.
EDGE_MARGIN = 0.22


class Fit(NamedTuple):
    """Every threshold on confidence, in fitting, locating and tracking, is on the scale of `logit`."""

    points: Points
    place: Place
    logit: float  # the log odds that the mean point error is under GOOD_FIT_ERROR
    point_logits: Array  # (N,): the log odds of each point being visible
    length: float  # of the last step's offsets, in learning radii: the objective's value where it began
    features: Array  # that the last step read

    @property
    def confidence(self) -> float:
        return 0.5 + 0.5 * tanh(0.5 * self.logit)

    def holds_object(self, frame: Image, least_logit: float) -> bool:
        """Whether it has those log odds, and lies mostly inside the frame."""
        x, y, width = self.place
        rows, columns, _ = frame.shape
        margin = EDGE_MARGIN * width
        return (
            self.logit >= least_logit
            and width > SMALLEST_WIDTH
            and margin < x < columns - margin
            and margin < y < rows - margin
        )
