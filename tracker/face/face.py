"""One face in one frame."""

from dataclasses import dataclass, field, replace
from typing import Any

from tracker.arrays import Array, Points
from tracker.errors import HaartrackError
from tracker.face.expression import Expression, measure_expression
from tracker.face.gaze import Gaze, measure_gaze
from tracker.face.pose import Pose
from tracker.face.sight import chances_in_sight
from tracker.face.signals import SignalReader, Signals
from tracker.model.appearance import Looks
from tracker.model.markup import Markup
from tracker.model.shape_model import ShapeModel
from tracker.model.signals import BLENDSHAPES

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
    _pose: SignalReader | Pose | None = field(default=None, repr=False)
    _signals: Signals | None = field(default=None, repr=False)  # read at once, as the frame is the caller's
    _parameters: Array | None = field(default=None, repr=False)
    speaking: float | None = field(default=None, repr=False)  # the chance of it, in a run that scores speech

    def __reduce__(self) -> tuple[Any, ...]:
        """The shape model's modes and the estimators are large, so what they give travels in their place."""
        rigid = replace(
            self.shape_model, modes=self.shape_model.modes[:0], deviations=self.shape_model.deviations[:0]
        )
        light = replace(
            self, shape_model=rigid, _looks=None, _pose=self.pose, _parameters=self.shape_parameters
        )
        return Face, tuple(getattr(light, name) for name in self.__slots__)

    @property
    def point_confidence(self) -> Array:
        """(N,): the chance that each point is visible."""
        return chances_in_sight(self._point_logits, self.landmarks, *self._frame_shape[:2])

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
        reader = self._pose
        return (
            reader.pose(self.landmarks, *self._frame_shape[:2])
            if isinstance(reader, SignalReader)
            else reader
        )

    @property
    def expression(self) -> Expression | None:
        return Expression(*measure_expression(self.landmarks)) if describes_faces(self.markup) else None

    @property
    def signals(self) -> Signals:
        """What the next four are read from."""
        if self._signals:
            return self._signals
        if not describes_faces(self.markup):
            raise HaartrackError(f"signals need a model of the 68-point face, not of {self.markup.name}")
        raise HaartrackError("pupils, gaze, blendshapes and blinks need the tracker's option signals=True")

    @property
    def pupils(self) -> Points:
        """(2, 2): the right one's pixel, then the left one's."""
        return self.signals.pupils

    @property
    def gaze(self) -> Gaze:
        blendshapes, pose = self.signals.blendshapes, self.pose
        assert pose
        return Gaze(*measure_gaze(blendshapes, pose.rotation))

    @property
    def blendshapes(self) -> dict[str, float]:
        return dict(zip(BLENDSHAPES, self.signals.blendshapes.tolist(), strict=True))

    @property
    def blinks(self) -> int:
        """Of its track, so far."""
        return self.signals.blinks
