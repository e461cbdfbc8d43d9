"""The signals' estimator: scikit-learn's MLP on points and, for the face's sides, byte features."""

from typing import Any, NamedTuple, Self

import numpy as np
from skl2onnx.common.data_types import FloatTensorType, UInt8TensorType
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.neural_network import MLPRegressor

from calibration.learners.export import Nodes, export_graph, register_converter
from calibration.learners.joint.graph import IN_ONNXRUNTIME, in_levels
from calibration.progress import Report, no_report
from tracker.arrays import Array
from tracker.model.graph import BYTE_TO_FLOAT_LAYER, Graph

CHUNK = 8192  # examples that are floats at one time
FEATURE_SPREAD = 60.0  # several times the bytes' own, so that thousands of them don't drown the points
AVERAGED_SHARE = 0.25  # the weights are their mean over this last part, which does what a falling rate would


class Inputs(NamedTuple):
    features: Array  # (B, F) uint8, where F may be 0
    shape: Array  # (B, S)


class SignalNetwork(RegressorMixin, BaseEstimator):
    """An error of one `units` in each output costs the same. An output whose unit is 0 is always 0."""

    def __init__(
        self, layers: tuple[int, ...], units: Array, epochs: int, alpha: float = 1e-4, random_state: int = 0
    ):
        self.layers, self.units, self.epochs = layers, units, epochs
        self.alpha, self.random_state = alpha, random_state

    def fit(self, inputs: Inputs, targets: Array, report: Report = no_report, name: str = "") -> Self:
        rng, count = np.random.default_rng(self.random_state), len(targets)
        self.centres_ = Inputs(*(each.mean(0, float).astype(np.float32) for each in inputs))
        self.whitening_, self.mean_ = _whitening(inputs.shape), targets.mean(0)
        scaled = ((targets - self.mean_) / np.where(self.units, self.units, np.inf)).astype(np.float32)
        self.mlp_ = mlp = MLPRegressor(
            hidden_layer_sizes=self.layers,
            alpha=self.alpha,
            batch_size=min(256, count // 32),
            shuffle=False,
            random_state=self.random_state,
        )
        chunks = [
            rows
            for _ in range(self.epochs)
            for rows in np.array_split(rng.permutation(count), -(-count // CHUNK))
        ]
        sums: list[Any] = [0] * 2 * (len(self.layers) + 1)
        averaged = max(1, round(AVERAGED_SHARE * len(chunks)))
        for done, rows in enumerate(chunks, 1):
            mlp.partial_fit(self._floats(Inputs(inputs.features[rows], inputs.shape[rows])), scaled[rows])
            if done > len(chunks) - averaged:
                sums = [total + each for total, each in zip(sums, mlp.coefs_ + mlp.intercepts_, strict=True)]
            report(name, done / len(chunks))
        for weights, total in zip(mlp.coefs_ + mlp.intercepts_, sums, strict=True):
            weights[:] = total / averaged
        return self

    def predict(self, inputs: Inputs) -> Array:
        return self.mlp_.predict(self._floats(inputs)) * self.units + self.mean_ * (self.units > 0)

    def export(self, rows: int) -> Graph:
        """For that many examples at a time."""
        features, shape = map(len, self.centres_)
        inputs: list[Any] = [("shape", FloatTensorType([rows, shape]))]
        return export_graph(self, inputs + [("features", UInt8TensorType([rows, features]))] * bool(features))

    def _floats(self, inputs: Inputs) -> Array:
        floats, features = (
            np.empty((len(inputs.shape), sum(map(len, self.centres_))), np.float32),
            len(self.centres_[0]),
        )
        np.subtract(inputs.features, self.centres_.features, out=floats[:, :features])
        floats[:, :features] *= 1 / FEATURE_SPREAD
        floats[:, features:] = (inputs.shape - self.centres_.shape) @ self.whitening_
        return floats


def _whitening(shapes: Array) -> Array:
    """Turns move the points ten times as far as eyelids do, and would otherwise take all the learning."""
    variances, directions = np.linalg.eigh(np.cov(shapes[:: 1 + len(shapes) // 50_000].T))
    return (directions / np.sqrt(variances + variances.mean())).astype(np.float32)


def _add_nodes(scope: Any, operator: Any, container: Any) -> None:
    """The scalings are folded into the weights. The features' layer works on bytes, to stay in the cache."""
    nodes, network = Nodes(scope, container), operator.raw_operator
    (first, *weights), (bias, *biases) = network.mlp_.coefs_, network.mlp_.intercepts_
    count = len(network.centres_.features)
    of_shape = network.whitening_ @ first[count:]
    values = bias - network.centres_.shape @ of_shape
    if count:
        levels, scales = in_levels(first[:count] / FEATURE_SPREAD, bias)
        bias, zeros = (
            values - network.centres_.features @ levels * scales,
            (np.array(0, np.uint8), np.array(0, np.int8)),
        )
        values = nodes(
            BYTE_TO_FLOAT_LAYER, "features", levels, np.array(1.0), scales, *zeros, bias, **IN_ONNXRUNTIME
        )
    values = nodes("Gemm", "shape", of_shape, values)
    weights[-1] = weights[-1] * network.units
    biases[-1] = biases[-1] * network.units + network.mean_ * (network.units > 0)
    for layer, constants in enumerate(zip(weights, biases, strict=True), 1):
        values = nodes(
            "Gemm", nodes("Relu", values), *constants, output="signals" if layer == len(weights) else None
        )


register_converter(SignalNetwork, "signals", lambda network: len(network.units), _add_nodes)
