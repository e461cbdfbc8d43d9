"""What finds an object: a rejection cascade, and two networks that score its hits and correct their boxes.

A box is a similarity from the unit square, centred on 0, that just holds the upright object's points.
"""

from dataclasses import dataclass

import numpy as np

from tracker.arrays import Array, Points
from tracker.errors import HaartrackError, require
from tracker.features.cells import CHANNELS
from tracker.model.graph import Graph

# The cells across what the cascade and the screen see, and the pixels across the object in it.
WINDOW_CELLS, WINDOW_OBJECT = 8, 22.0
# The same for the judge, who looks closer.
JUDGE_CELLS, JUDGE_OBJECT = 15, 40.0
WINDOW_FEATURES, JUDGE_FEATURES = CHANNELS * WINDOW_CELLS**2, CHANNELS * JUDGE_CELLS**2
SPLITS, LEAVES = 7, 8  # of a tree, which is three deep
STAGE_TREES, MAX_LEAF = 8, 15  # a stage's sum fits a byte
MAX_STAGES = 256  # and the cascade's a short
# A network's outputs: log odds; the box's shift across and down, the log of its growth, and its turn;
# then the judge's weights for the shape's modes.
LOGIT, CORRECTION, SHAPE = 0, slice(1, 5), slice(5, None)


@dataclass(frozen=True, eq=False)
class Cascade:
    """Split n of a tree leads to 2n + 1, or to 2n + 2 if its feature exceeds its threshold."""

    features: Array  # (stages, STAGE_TREES, SPLITS)
    thresholds: Array  # the same shape
    leaves: Array  # (stages, STAGE_TREES, LEAVES)
    floors: Array  # (stages,): a window goes on while the sum of its leaves so far exceeds these

    def __post_init__(self) -> None:
        trees, short = (len(self.floors), STAGE_TREES), MAX_STAGES * STAGE_TREES * MAX_LEAF + 1
        for name, shape, least, most, dtype in (
            ("features", (*trees, SPLITS), 0, WINDOW_FEATURES - 1, np.int16),
            ("thresholds", (*trees, SPLITS), 0, 127, np.int8),
            ("leaves", (*trees, LEAVES), -MAX_LEAF, MAX_LEAF, np.int8),
            ("floors", trees[:1], -short, short, np.int16),
        ):
            array = getattr(self, name)
            sized = array.shape == shape and len(array) <= MAX_STAGES
            if not (sized and ((least <= array) & (array <= most)).all()):
                raise HaartrackError(f"its cascade's {name} are misshapen or out of range")
            object.__setattr__(self, name, np.ascontiguousarray(array, dtype))


@dataclass(frozen=True, eq=False)
class Detector:
    """Each graph takes `features` (B, F) as bytes, and gives `outputs`."""

    cascade: Cascade
    screen: Graph  # reads the cascade's own window
    judge: Graph  # reads a patch on the screen's box
    mean: Points  # in the box
    modes: Array  # (K, 2N), each a standard deviation long
    mirrors: bool  # whether the mirror image of an object is one too

    def validate(self, points: int) -> None:
        arrays, sizes = (self.mean, self.modes), (self.mean.shape, self.modes.shape[1:])
        require(sizes == ((points, 2), (2 * points,)), "its detector's shapes and markup differ")
        in_range = all(array.dtype == np.float32 and (np.abs(array) < 10).all() for array in arrays)
        require(in_range, "its detector's shapes are out of range")
        for graph, inputs, modes in (
            (self.screen, WINDOW_FEATURES, 0),
            (self.judge, JUDGE_FEATURES, len(self.modes)),
        ):
            given = [(each.name, each.shape[1:]) for each in graph.session.get_inputs()]
            require(given == [("features", [inputs])], "a network of the detector reads the wrong features")
            network_outputs(graph, np.zeros((2, inputs), np.uint8), modes)


def network_outputs(graph: Graph, features: Array, modes: int = 0) -> Array:
    """Checked on each call, as a graph's sizes could depend on what it is given."""
    (outputs,) = graph.session.run(["outputs"], {"features": features})
    if outputs.shape != (len(features), SHAPE.start + modes) or outputs.dtype != np.float32:
        raise HaartrackError("a network of the detector gives outputs of the wrong size")
    return outputs
