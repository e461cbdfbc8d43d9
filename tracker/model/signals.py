"""What a model may have learned about a 68-point face beyond its points: the head, pupils and blendshapes."""

from dataclasses import dataclass

import numpy as np

from tracker.arrays import Array, Points
from tracker.errors import require
from tracker.features.gradient_boxes import GradientBoxes
from tracker.model.graph import Graph

POINT_COUNT = 68
# Points that speech, blinks and brows leave in place: the top of the jaw line, the nose and the eye corners.
STABLE_POINTS = np.array([0, 1, 2, 3, 13, 14, 15, 16, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 39, 42, 45])

# MediaPipe's names, which are ARKit's less the tongue. Left is the person's left.
_SIDED = (
    *("browDown", "browOuterUp", "cheekSquint", "eyeBlink", "eyeLookDown", "eyeLookIn", "eyeLookOut"),
    *("eyeLookUp", "eyeSquint", "eyeWide", "jaw", "mouth", "mouthDimple", "mouthFrown", "mouthLowerDown"),
    *("mouthPress", "mouthSmile", "mouthStretch", "mouthUpperUp", "noseSneer"),
)
_CENTRAL = (
    *("browInnerUp", "cheekPuff", "jawForward", "jawOpen", "mouthClose", "mouthFunnel", "mouthPucker"),
    *("mouthRollLower", "mouthRollUpper", "mouthShrugLower", "mouthShrugUpper"),
)
BLENDSHAPES = tuple(sorted([*_CENTRAL, *(name + side for name in _SIDED for side in ("Left", "Right"))]))
# (2, 31): the blendshapes that each side of the face tells, the right's first. Both tell the central ones.
TOLD_BY_SIDE = np.array(
    [
        [BLENDSHAPES.index(name) for name in (*(name + side for name in _SIDED), *_CENTRAL)]
        for side in ("Right", "Left")
    ]
)
MIRRORED_BLENDSHAPES = np.empty(len(BLENDSHAPES), int)
MIRRORED_BLENDSHAPES[TOLD_BY_SIDE] = TOLD_BY_SIDE[::-1]
PUPIL_COLUMNS = tuple(f"{side}_pupil_{axis}" for side in ("right", "left") for axis in "xy")

HEAD_OUTPUTS, SIDE_OUTPUTS = 6, 2 + TOLD_BY_SIDE.shape[1]
RAISED_TO = 0.8  # blendshapes are learned at this power, which quietens those that rest near 0
SIDE_POINT_COUNT = 64  # all but the other eye's lids, so that a wink stays on its side


@dataclass(frozen=True, eq=False)
class HeadModel:
    """Its graph takes `shape` (1, 42): the stable points, aligned with `mean`.

    It gives `signals` (1, 6), in that frame: a rotation vector, the head's centre, and the log of an outer
    eye distance as it would look from the front.
    """

    mean: Points  # of the stable points
    graph: Graph

    def validate(self, point_count: int) -> None:
        _check(self, point_count, (1, HEAD_OUTPUTS), shape=np.zeros((1, self.mean.size), np.float32))


@dataclass(frozen=True, eq=False)
class SideModel:
    """Reads the right side of a face, and the left side in a mirror, so it has no bias to either.

    Its graph takes, for both sides, the `features` (2, 2F) of the eye and the mouth, and `shape` (2, 128). It
    gives `signals` (2, 33): the pupil from the middle of the eye's corners, then the blendshapes, raised.
    """

    mean: Points  # of the stable points
    boxes: GradientBoxes
    graph: Graph

    def validate(self, point_count: int) -> None:
        require(
            len(self.boxes.anchors) <= 1 and not any(self.boxes.anchors), "an anchor is none of its points"
        )
        features = np.zeros((2, 2 * self.boxes.count), np.uint8)
        shape = np.zeros((2, 2 * SIDE_POINT_COUNT), np.float32)
        _check(self, point_count, (2, SIDE_OUTPUTS), features=features, shape=shape)


@dataclass(frozen=True, eq=False)
class SignalModel:
    """What it lacks, as when the labels had only rotations, comes from the shipped model."""

    head: HeadModel | None = None
    sides: SideModel | None = None

    def validate(self, point_count: int) -> None:
        for piece in (self.head, self.sides):
            if piece:
                piece.validate(point_count)


def _check(piece: HeadModel | SideModel, point_count: int, size: tuple[int, int], **inputs: Array) -> None:
    suits = point_count == POINT_COUNT and piece.mean.shape == (len(STABLE_POINTS), 2)
    require(suits and piece.mean.dtype == np.float32, "its signals are for other points")
    signals = piece.graph.run(**inputs)["signals"]
    require(signals.shape == size and signals.dtype == np.float32, "its signals are misshapen")
