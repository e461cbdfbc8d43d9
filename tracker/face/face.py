"""One face in one frame."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tracker.arrays import Array, Points
from tracker.face.expression import Expression, measure_expression
from tracker.face.pose import Pose, estimate_pose
from tracker.kernels.compiled import kernel
from tracker.model.appearance import Looks
from tracker.model.markup import Markup
from tracker.model.shape_model import ShapeModel

FACE_68 = "ibug68"
SPEAKS = 0.5  # the score from which a face counts as speaking


def describes_faces(markup: Markup) -> bool:
    """Whether its points give a pose and an expression."""
    return markup.name == FACE_68 and markup.point_count == 68


@dataclass(slots=True, eq=False)
class Face:
    """The properties are worked out when they are read, so unused ones cost nothing."""

    id: int
    landmarks: Points = field(repr=False)
    confidence: float  # the chance that the mean point error is under GOOD_FIT_ERROR
    group: str
    person: str | None  # the name of the matching profile
    markup: Markup = field(repr=False)
    shape_model: ShapeModel = field(repr=False)
    _point_logits: Array = field(repr=False)
    _frame_shape: tuple[int, ...] = field(repr=False)
    _looks: Looks | None = field(
        default=None, repr=False
    )  # its track's; they identify, so no pickle has them
    _parameters: Array | None = field(default=None, repr=False)
    speaking: float | None = field(default=None, repr=False)  # the chance of it, in a run that scores speech

    def __reduce__(self) -> tuple[Any, ...]:
        """The shape model's modes are most of its size, so what they would give travels in their place."""
        rigid = replace(
            self.shape_model, modes=self.shape_model.modes[:0], deviations=self.shape_model.deviations[:0]
        )
        light = replace(self, shape_model=rigid, _looks=None, _parameters=self.shape_parameters)
        return Face, tuple(getattr(light, name) for name in self.__slots__)

    @property
    def point_confidence(self) -> Array:
        """(N,): the chance that each point is visible."""
        return _chances_in_sight(self._point_logits, self.landmarks, *self._frame_shape[:2])

    @property
    def shape_parameters(self) -> Array:
        """(K,): the deformation along each mode of the shape model, in standard deviations."""
        return (
            self.shape_model.place(self.landmarks).parameters
            if self._parameters is None
            else self._parameters
        )

    @property
    def pose(self) -> Pose | None:
        if not describes_faces(self.markup):
            return None
        shape_model, (height, width, _) = self.shape_model, self._frame_shape
        return Pose(*estimate_pose(self.landmarks, shape_model.mean, shape_model.depths, width, height))

    @property
    def expression(self) -> Expression | None:
        return Expression(*measure_expression(self.landmarks)) if describes_faces(self.markup) else None


@kernel
def _chances_in_sight(logits: Array, points: Points, height: int, width: int) -> Array:
    chances = np.zeros_like(logits)
    for n in range(len(logits)):
        if -1 < points[n, 0] < width and -1 < points[n, 1] < height:
            chances[n] = 1 / (1 + np.exp(-logits[n]))
    return chances
