"""Reads a face's pose, pupils, gaze and blendshapes with a model's estimator."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from tracker.arrays import Array, Image, Points
from tracker.errors import HaartrackError
from tracker.face.blinks import Blinks
from tracker.face.pose import Pose, estimate_pose, lens_of
from tracker.face.sides import Sides, join_sides
from tracker.model.graph import Binding
from tracker.model.model import Model
from tracker.model.model_file import load_model
from tracker.model.signals import BLENDSHAPES, SIDE_OUTPUTS, HeadModel

_BLINK_RIGHT, _BLINK_LEFT = BLENDSHAPES.index("eyeBlinkRight"), BLENDSHAPES.index("eyeBlinkLeft")


class Signals(NamedTuple):
    pupils: Points  # the right one's, then the left one's
    blendshapes: Array  # in the order of `BLENDSHAPES`
    blinks: int


class SignalReader:
    """`pose` is for any thread, and `read` for the tracker's. Neither loads anything until it is called."""

    def __init__(self, model: Model, fov: float | None):
        if fov is not None and not 1 <= fov <= 170:
            raise HaartrackError(f"the field of view must be from 1 to 170 degrees, not {fov}")
        self._own, self._fov = model.signals, fov

    def pose(self, points: Points, height: int, width: int) -> Pose:
        return estimate_pose(self._head, points, lens_of(height, width, self._fov))

    def read(self, frame: Image, points: Points, blinks: Blinks, timestamp_s: float) -> Signals:
        sides, outputs, graph = self._workplace
        sides.read(frame, points)
        graph.run()
        pupils, blendshapes = np.empty((2, 2), np.float32), np.zeros(len(BLENDSHAPES), np.float32)
        join_sides(outputs, sides.similarities, pupils, blendshapes)
        blinks.update(min(blendshapes.item(_BLINK_RIGHT), blendshapes.item(_BLINK_LEFT)), timestamp_s)
        return Signals(pupils, blendshapes, blinks.count)

    @cached_property
    def _head(self) -> HeadModel:
        return getattr(self._own, "head", None) or getattr(load_model().signals, "head")  # noqa: B009

    @cached_property
    def _workplace(self) -> tuple[Sides, Array, Binding]:
        model = getattr(self._own, "sides", None) or getattr(load_model().signals, "sides")  # noqa: B009
        sides, outputs = Sides(model.mean, model.boxes), np.empty((2, SIDE_OUTPUTS), np.float32)
        inputs: dict[str, Array] = {"features": sides.features, "shape": sides.shape}
        return sides, outputs, Binding(model.graph, inputs, {"signals": outputs})
