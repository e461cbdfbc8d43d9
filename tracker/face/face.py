"""One face in one frame."""

from dataclasses import dataclass, field

import numpy as np

from tracker.arrays import Array, Points
from tracker.face.meaning import Expression, Pose, estimate_pose, measure_expression
from tracker.model.model import Model


@dataclass(slots=True, eq=False)
class Face:
    """The properties are worked out when they are read, so unused ones cost nothing."""

    id: int
    landmarks: Points = field(repr=False)
    confidence: float  # the chance that the mean point error is under GOOD_FIT_ERROR
    group: str
    person: str | None  # the name of the profile in use
    model: Model = field(repr=False)
    _logits: Array = field(repr=False)
    _frame_shape: tuple[int, ...] = field(repr=False)

    @property
    def point_confidence(self) -> Array:
        """(N,): the chance that each point is visible."""
        return 0.5 + 0.5 * np.tanh(0.5 * self._logits[1:])

    @property
    def shape_parameters(self) -> Array:
        """(K,): the deformation along each mode of the shape model, in standard deviations."""
        return self.model.shape_model.place(self.landmarks).parameters

    @property
    def pose(self) -> Pose | None:
        if not self.model.describes_faces:
            return None
        shape_model, (height, width, _) = self.model.shape_model, self._frame_shape
        return Pose(*estimate_pose(self.landmarks, shape_model.mean, shape_model.depths, width, height))

    @property
    def expression(self) -> Expression | None:
        return Expression(*measure_expression(self.landmarks)) if self.model.describes_faces else None
