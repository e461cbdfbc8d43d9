"""Model trees as ONNX graphs: one tree alone, or all of a stage's in one call."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import TensorProto
from skl2onnx import update_registered_converter
from skl2onnx.common.shape_calculator import calculate_linear_regressor_output_shapes
from sklearn.base import BaseEstimator

from calibration.learners.export import Nodes, register_stage_converter
from calibration.model_tree.regressor import ModelTreeRegressor
from tracker.arrays import Array
from tracker.features.feature_bank import FeatureBank

# In learning radii. The search blends places whose values are this near the least, to land between them.
SEARCH_SOFTNESS = 0.05


@dataclass(repr=False, eq=False)
class PointTrees(BaseEstimator):
    """A stage's trees, for N points that read F features at each of S search places.

    The embedding is two numbers a point, in learning radii, then the shape parameters and 1. The two are
    dx and dy; or, with a search, the step along the point's direction and the distance at the point.
    """

    bank: FeatureBank
    trees: list[list[ModelTreeRegressor]]  # for dx and for dy, or for the distance: one for each point
    search_steps: Array  # (S,), in learning radii
    confidence: Array  # (N·F + 2N + 1,): weights on the features, on the sizes of those numbers, and a bias
    visibility: Array  # (N, F + 1)


def _add_trees(nodes: Nodes, values: str, trees: Sequence[ModelTreeRegressor], columns: Sequence[Any]) -> str:
    """From `values` (trees, examples, F), which hold each tree's `columns`, to (trees, examples, 1).

    Every test and every leaf's line is one matrix product, and a second finds the leaf whose path holds.
    """
    count, width = len(trees), max(map(len, columns))
    leaves = max(2, *(len(tree.intercept_) for tree in trees))
    tested, thresholds = np.zeros((count, width, leaves - 1)), np.zeros((count, 1, leaves - 1))
    paths, weights = np.zeros((count, leaves - 1, leaves)), np.zeros((count, width, leaves))
    intercepts = np.zeros((count, 1, leaves))
    for index, (tree, own) in enumerate(zip(trees, columns, strict=True)):
        splits, ends = tree.paths_.shape
        tested[index, np.searchsorted(own, tree.split_features_), np.arange(splits)] = 1
        thresholds[index, 0, :splits], paths[index, :splits, :ends] = tree.thresholds_, tree.paths_
        weights[index, : len(own), :ends] = tree.coef_[:, list(own)].T
        intercepts[index, 0, :ends] = tree.intercept_
    above = nodes("Cast", nodes("Greater", nodes("MatMul", values, tested), thresholds), to=TensorProto.FLOAT)
    reached = nodes("Equal", nodes("MatMul", above, paths), (paths > 0).sum(1, float, keepdims=True))
    lines = nodes("Add", nodes("MatMul", values, weights), intercepts)
    return nodes("ReduceSum", nodes("Where", reached, lines, np.zeros(1)), np.array([2]))


def _build_stage(stage: PointTrees, nodes: Nodes) -> None:
    points, places, row = len(stage.visibility), len(stage.search_steps), np.array([1, -1])
    values = nodes("Reshape", nodes("Cast", "features", to=TensorProto.FLOAT), np.array([points, places, -1]))
    outputs = [_add_trees(nodes, values, trees, stage.bank.selected) for trees in stage.trees]
    if places > 1:
        middle, (distances,) = np.array([places // 2]), outputs
        shares = nodes("Softmax", nodes("Mul", distances, np.array(-1 / SEARCH_SOFTNESS)), axis=1)
        steps = nodes("ReduceSum", nodes("Mul", shares, stage.search_steps[:, None]), np.array([1]))
        outputs = [steps, nodes("Gather", distances, middle, axis=1)]
        values = nodes("Gather", values, middle, axis=1)
    found = nodes("Reshape", nodes("Concat", *outputs, axis=2), row)
    nodes("Concat", found, "shape", np.ones((1, 1)), axis=1, output="embedding")

    evidence = nodes("Concat", nodes("Reshape", values, row), nodes("Abs", found), np.ones((1, 1)), axis=1)
    visible = nodes("Reshape", nodes("MatMul", values, stage.visibility[:, :-1, None]), row)
    logits = (
        nodes("MatMul", evidence, stage.confidence[:, None]),
        nodes("Add", visible, stage.visibility[:, -1]),
    )
    nodes("Concat", *logits, axis=1, output="logits")


def _convert_tree(scope: Any, operator: Any, container: Any) -> None:
    nodes, tree = Nodes(scope, container), operator.raw_operator
    values = nodes("Cast", operator.inputs[0].full_name, to=TensorProto.FLOAT)
    values = nodes("Reshape", values, np.array([1, -1, tree.n_features_in_]))
    predicted = _add_trees(nodes, values, [tree], [range(tree.n_features_in_)])
    nodes("Reshape", predicted, np.array([-1, 1]), output=operator.outputs[0].full_name)


register_stage_converter(PointTrees, _build_stage)
update_registered_converter(
    ModelTreeRegressor, "ModelTreeRegressor", calculate_linear_regressor_output_shapes, _convert_tree
)
