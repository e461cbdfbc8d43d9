"""One objective function."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tracker.arrays import Array
from tracker.errors import require
from tracker.features.kinds import Features, blank_features, check_features
from tracker.model.graph import Graph
from tracker.model.shape_model import ShapeModel


@dataclass(frozen=True, eq=False)
class Stage:
    """For N points, A anchors with F features each, and K shape parameters.

    Its graph takes `features` (A, F), `shape` (1, K) and `readout` (E, 2N). It gives `embedding`
    (1, E), `offsets` (1, 2N) = embedding × readout, and `logits` (1, 1 + N): the log odds of a good
    fit, then of each point being visible.
    """

    shape_model: ShapeModel
    features: Features
    learning_radius: float  # in object widths
    graph: Graph
    readout: Array
    # Added to the graph's log odds, which are calibrated on single steps, to give those of a settled fit.
    logit_offset: float = 0.0
    correction: Array | None = None  # added to the readout: what is particular to one person

    @cached_property
    def doubled(self) -> Stage:
        """For a mean with another stage's fit, which would otherwise hold only half of the correction."""
        return self if self.correction is None else replace(self, correction=2 * self.correction)

    def validate(self, point_count: int) -> None:
        require(len(self.shape_model.mean) == point_count, "its shapes and markup differ")
        require(0 < self.learning_radius < 10, "a learning radius is out of range")
        require(abs(self.logit_offset) < 50, "a confidence is out of range")
        require(
            self.correction is None or self.correction.shape == self.readout.shape,
            "a correction is misshapen",
        )
        check_features(self.features, self.shape_model.mean)
        outputs = self.graph.run(
            features=blank_features(self.features, point_count),
            shape=np.zeros((1, self.shape_model.mode_count), np.float32),
            readout=self.readout,
        )
        sizes = {"embedding": len(self.readout), "offsets": 2 * point_count, "logits": 1 + point_count}
        require(
            all(
                outputs[name].shape == (1, size) and outputs[name].dtype == np.float32
                for name, size in sizes.items()
            ),
            "a regressor's outputs don't match the markup",
        )
