"""The joint regressor: a small network that reads every anchor's features and moves all points at once.

Point layers, shared by all anchors but for their biases, condense each one's features. Joint layers
mix them with the shape parameters into an embedding, which a linear readout turns into offsets.
Further outputs say whether the fit will be good and which points are visible. It is an estimator
of our own because scikit-learn's MLP has neither shared layers nor a distance loss.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, RegressorMixin

from calibration.examples.source import Readings, Targets
from tracker.arrays import Array
from tracker.kernels.compiled import kernel

# Byte features have about this mean and spread.
FEATURE_CENTRE, FEATURE_SPREAD = 42.0, 40.0
# Point layers saturate here, so that their outputs fit bytes.
ACTIVATION_LIMIT = 6.0
# Beside the distance loss, whose weight is 1. More would cost accuracy.
CONFIDENCE_WEIGHT, VISIBILITY_WEIGHT = 0.15, 0.25
WARM_UP = 0.02  # share of the steps over which the learning rate rises


class JointRegressor(RegressorMixin, BaseEstimator):
    """Learns by `partial_fit` on a stream of `total_steps` batches, with AdamW and a falling rate."""

    def __init__(
        self,
        point_units: Sequence[int] = (48, 16),
        joint_units: Sequence[int] = (256, 160),
        offset_scale: float = 0.03,
        total_steps: int = 1000,
        learning_rate: float = 2e-3,
        weight_decay: float = 0.2,
        random_state: int = 0,
    ):
        self.point_units = point_units
        self.joint_units = joint_units
        self.offset_scale = offset_scale
        self.total_steps = total_steps
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.random_state = random_state

    def fit(self, readings: Readings, targets: Targets) -> Self:
        """Learn from one batch, over and over."""
        self.initialise(readings, targets)
        for _ in range(self.total_steps):
            self.partial_fit(readings, targets)
        return self

    def partial_fit(self, readings: Readings, targets: Targets) -> Self:
        if not hasattr(self, "weights_"):
            self.initialise(readings, targets)
        inputs, outputs = self._forward(readings)
        gradients = self._backward(inputs, self._loss_gradient(outputs, targets))
        self.steps_ += 1
        progress = int(self.steps_) / self.total_steps
        rate = self.learning_rate * max(min(progress / WARM_UP, 1, 1.4 * (1 - progress)), 0.005)
        for (name, weights), moments in zip(self.weights_.items(), self._moments, strict=True):
            decay = 0.0 if name.startswith("bias") else self.weight_decay
            adam_step(
                weights.reshape(-1), gradients[name].reshape(-1), moments, rate, decay, int(self.steps_)
            )
        return self

    def predict(self, readings: Readings) -> Array:
        """Offsets (B, N, 2) in the model frame."""
        offsets = self._forward(readings)[1][:, : 2 * self.point_count_]
        return offsets.reshape(-1, self.point_count_, 2) * self.offset_scale

    def predict_logits(self, readings: Readings) -> Array:
        """(B, 1 + N): log odds of a good fit, then of each point being visible."""
        return self._forward(readings)[1][:, 2 * self.point_count_ :]

    def state(self) -> dict[str, Array]:
        """All that learning changes. Writing into these arrays restores it."""
        moments = {
            f"moments of {name}": each for name, each in zip(self.weights_, self._moments, strict=True)
        }
        return {"steps": self.steps_, **self.weights_, **moments}

    def rescale_confidence(self, slope: float, intercept: float) -> None:
        column = self.weights_["readout"][:, 2 * self.point_count_]
        column *= slope
        column[-1] += intercept

    @property
    def readout_(self) -> Array:
        """(E, 2N): from the embedding, which is (last joint layer, shape parameters, 1), to offsets."""
        return np.ascontiguousarray(self.weights_["readout"][:, : 2 * self.point_count_] * self.offset_scale)

    def initialise(self, readings: Readings, targets: Targets) -> None:
        rng = np.random.default_rng(self.random_state)
        _, anchors, features = readings.features.shape
        self.point_count_ = points = targets.weights.shape[1]
        modes = readings.shape.shape[1]
        sizes = [
            *pairwise([features, *self.point_units]),
            *pairwise([anchors * self.point_units[-1], *self.joint_units]),
        ]
        weights = {}
        for layer, (inputs, units) in enumerate(sizes):
            weights[f"layer{layer}"] = rng.normal(0, np.sqrt(1 / inputs), (inputs, units))
            weights[f"bias{layer}"] = np.full(
                (anchors, units) if layer < len(self.point_units) else units, 0.1
            )
        weights["shape"] = rng.normal(0, 0.05, (modes, self.joint_units[0]))
        weights["readout"] = np.zeros((self.joint_units[-1] + modes + 1, 3 * points + 1))
        weights["readout"][-1, 2 * points :] = 2  # most fits are good and most points visible
        self.weights_ = {name: array.astype(np.float32) for name, array in weights.items()}
        self._moments = [np.zeros((2, array.size), np.float32) for array in self.weights_.values()]
        self.steps_ = np.zeros((), int)

    def _forward(self, readings: Readings) -> tuple[list[Array], Array]:
        """Each layer's input, and the outputs."""
        count, point_layers = len(readings.shape), len(self.point_units)
        values = np.empty(readings.features.shape, np.float32)
        _standardise(readings.features.reshape(-1), values.reshape(-1))
        inputs = []
        for layer in range(point_layers + len(self.joint_units)):
            weights = self.weights_[f"layer{layer}"]
            inputs.append(values.reshape(-1, len(weights)))
            values = inputs[-1] @ weights
            if layer == point_layers:
                values += readings.shape @ self.weights_["shape"]
            activate(values.reshape(count, -1), self.weights_[f"bias{layer}"].reshape(-1), self._limit(layer))
        inputs.append(np.hstack([values, readings.shape, np.ones((count, 1), np.float32)]))
        return inputs, inputs[-1] @ self.weights_["readout"]

    def _limit(self, layer: int) -> float:
        return ACTIVATION_LIMIT if layer < len(self.point_units) else np.inf

    def _loss_gradient(self, outputs: Array, targets: Targets) -> Array:
        count, points = targets.weights.shape
        misses = outputs[:, : 2 * points].reshape(count, points, 2) - targets.offsets / np.float32(
            self.offset_scale
        )
        distances = np.sqrt(misses[..., 0] ** 2 + misses[..., 1] ** 2 + np.float32(1e-3))
        pull = misses * (targets.weights / (distances * points))[..., None]
        good = targets.good(distances * np.float32(self.offset_scale))
        chances = expit(outputs[:, 2 * points :])
        visibility = (chances[:, 1:] - targets.visible) * (good[:, None] * (VISIBILITY_WEIGHT / points))
        parts = [pull.reshape(count, -1), CONFIDENCE_WEIGHT * (chances[:, :1] - good[:, None]), visibility]
        return np.hstack(parts, dtype=np.float32) / count

    def _backward(self, inputs: list[Array], gradient: Array) -> dict[str, Array]:
        count, units = len(gradient), self.joint_units[-1]
        gradients = {"readout": inputs[-1].T @ gradient}
        gradient = gradient @ self.weights_["readout"][:units].T
        outputs = [*inputs[1:-1], np.ascontiguousarray(inputs[-1][:, :units])]
        for layer in reversed(range(len(outputs))):
            weights = self.weights_[f"layer{layer}"]
            gradient = gradient.reshape(count, -1)
            gradients[f"bias{layer}"] = gate(gradient, outputs[layer].reshape(count, -1), self._limit(layer))
            gradient = gradient.reshape(-1, weights.shape[1])
            gradients[f"layer{layer}"] = inputs[layer].T @ gradient
            if layer == len(self.point_units):
                gradients["shape"] = inputs[-1][:, units:-1].T @ gradient
            if layer:
                gradient = gradient @ weights.T
        return gradients


@kernel
def _standardise(features: Array, out: Array) -> None:
    for i in range(len(out)):
        out[i] = (np.float32(features[i]) - np.float32(FEATURE_CENTRE)) * np.float32(1 / FEATURE_SPREAD)


@kernel
def activate(values: Array, bias: Array, limit: float) -> None:
    for row in range(len(values)):
        for i in range(len(bias)):
            values[row, i] = min(max(values[row, i] + bias[i], np.float32(0)), np.float32(limit))


@kernel
def gate(gradient: Array, outputs: Array, limit: float) -> Array:
    """Zero the gradient where the activation is flat. Returns its sum over the batch."""
    total = np.zeros(gradient.shape[1], np.float32)
    for row in range(len(gradient)):
        for i in range(len(total)):
            gradient[row, i] *= np.float32((outputs[row, i] > 0) & (outputs[row, i] < np.float32(limit)))
            total[i] += gradient[row, i]
    return total


@kernel
def adam_step(weights: Array, gradient: Array, moments: Array, rate: float, decay: float, step: int) -> None:
    f32 = np.float32
    size, keep = f32(rate * np.sqrt(1 - 0.99**step) / (1 - 0.9**step)), f32(1 - rate * decay)
    first, second = moments[0], moments[1]
    for i in range(len(weights)):
        # The tiny terms keep a dead unit's moments out of the slow subnormal range.
        first[i] = f32(0.9) * first[i] + f32(0.1) * gradient[i] + f32(1e-20)
        second[i] = f32(0.99) * second[i] + f32(0.01) * gradient[i] * gradient[i] + f32(1e-18)
        weights[i] = weights[i] * keep - size * first[i] / np.sqrt(second[i])
