"""One step of projection-based fitting: project onto the shape model, read features, regress offsets."""

from math import exp
from time import perf_counter

import numpy as np

from tracker.arrays import Array, Image, Points
from tracker.features.kinds import blank_features
from tracker.fit.place import Place
from tracker.kernels.similarity import move_points, place_shape
from tracker.model.graph import Binding
from tracker.model.model import Stage
from tracker.model.shape_model import ShapeModel


class Step:
    """A stage with working arrays of its own. They describe the latest run, so a thread needs its own."""

    def __init__(self, stage: Stage, shape_model: ShapeModel):
        self.stage = stage
        count = len(shape_model.mean)
        self.similarity = np.empty(4, np.float32)
        self.parameters = np.empty(shape_model.mode_count, np.float32)
        self.model_points = np.empty((count, 2), np.float32)
        self.features = blank_features(stage.features, count)
        self.embedding = np.empty(len(stage.readout), np.float32)
        self.offsets = np.empty((count, 2), np.float32)
        self.logits = np.empty(1 + count, np.float32)
        self.length = 0.0  # the offsets' mean, in object widths: the objective's value at the start
        self.logit, self.place = 0.0, Place(0.0, 0.0, 1.0)
        self.feature_seconds = self.regress_seconds = 0.0

        self._readout = stage.readout
        self._placement = (
            *(shape_model.mean, shape_model.modes, shape_model.deviations),
            *(self.similarity, self.parameters, self.model_points),
        )
        self._regressor = Binding(
            stage.graph,
            {"features": self.features, "shape": self.parameters[None], "readout": stage.readout},
            {
                "embedding": self.embedding[None],
                "offsets": self.offsets.reshape(1, -1),
                "logits": self.logits[None],
            },
        )

    @property
    def confidence(self) -> float:
        return 1 / (1 + exp(min(-self.logit, 50.0)))

    def run(self, frame: Image, start: Points, readout: Array | None = None) -> Points:
        """Better points than `start`, which must be float32 (N, 2). `frame` is from `checked_frame`."""
        began = perf_counter()
        place_shape(start, *self._placement)
        self.stage.features.extract(frame, self.similarity, self.model_points, self.features)
        read = perf_counter()
        points = self.regress(readout)
        self.feature_seconds += read - began
        self.regress_seconds += perf_counter() - read
        return points

    def regress(self, readout: Array | None = None) -> Points:
        """The second half of `run`, on the features as they stand."""
        if readout is None:
            readout = self.stage.readout
        if readout is not self._readout:
            self._regressor.bind_input("readout", readout)
            self._readout = readout
        self._regressor.run()
        points = self.model_points.copy()  # quicker than np.empty_like
        self.length, x, y, width = move_points(self.model_points, self.offsets, self.similarity, points)
        self.place = Place(x, y, width)
        self.logit = self.logits.item(0)
        return points
