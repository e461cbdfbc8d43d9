"""One step of projection-based fitting: project onto the shape model, read features, regress offsets."""

from time import perf_counter

import numpy as np

from tracker.arrays import Image, Points
from tracker.features.kinds import blank_features
from tracker.fit.fit import Fit
from tracker.fit.place import Place
from tracker.kernels.similarity import move_points, place_shape
from tracker.model.graph import Binding
from tracker.model.stage import Stage

_new = tuple.__new__  # makes a named tuple in a third of its constructor's time


class Step:
    """A stage with working arrays of its own, so a thread needs its own."""

    def __init__(self, stage: Stage):
        self.stage, shape_model = stage, stage.shape_model
        count = len(shape_model.mean)
        self.similarity = np.empty(4, np.float32)
        self.parameters = np.empty(shape_model.mode_count, np.float32)
        self.model_points = np.empty((count, 2), np.float32)
        self.features = blank_features(stage.features, count)
        self.embedding = np.empty(len(stage.readout), np.float32)
        self.offsets = np.empty((count, 2), np.float32)
        self.feature_seconds = self.regress_seconds = 0.0

        self._logits = np.empty(1 + count, np.float32)
        self._point_logits = self._logits[1:]
        self._placement = (
            *(shape_model.mean, shape_model.modes, shape_model.deviations),
            *(self.similarity, self.parameters, self.model_points),
        )
        readout = stage.readout if stage.correction is None else stage.readout + stage.correction
        self._regressor = Binding(
            stage.graph,
            {"features": self.features, "shape": self.parameters[None], "readout": readout},
            {
                "embedding": self.embedding[None],
                "offsets": self.offsets.reshape(1, -1),
                "logits": self._logits[None],
            },
        )

    def run(self, frame: Image, start: Points) -> Fit:
        """`start` must be float32 (N, 2), and `frame` from `checked_frame`."""
        began = perf_counter()
        place_shape(start, *self._placement)
        self.stage.features.extract(frame, self.similarity, self.model_points, self.features)
        read = perf_counter()
        fit = self.regress()
        self.feature_seconds += read - began
        self.regress_seconds += perf_counter() - read
        return fit

    def regress(self) -> Fit:
        """The second half of `run`, on the features as they stand."""
        self._regressor.run()
        points, stage = self.model_points.copy(), self.stage  # quicker than np.empty_like
        length, place = move_points(self.model_points, self.offsets, self.similarity, points)
        logit, radii = self._logits.item(0) + stage.logit_offset, length / stage.learning_radius
        return _new(
            Fit, (points, _new(Place, place), logit, self._point_logits.copy(), radii, self.features.copy())
        )
