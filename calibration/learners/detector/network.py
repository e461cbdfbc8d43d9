"""The screen and the judge: small networks on a window of cells, which score it and correct its box.

They are an estimator of our own because scikit-learn's MLP has no layers shared between cells, and no
outputs that only some examples teach.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator

from calibration.learners.joint.network import ACTIVATION_LIMIT, WARM_UP, activate, adam_step, gate
from tracker.arrays import Array
from tracker.features.cells import CHANNELS
from tracker.kernels.compiled import kernel
from tracker.kernels.vectors import LANES, load, store
from tracker.model.detector import LOGIT

# Each channel's mean and spread, roughly.
CENTRES, SPREAD = np.array([27.0] * 8 + [63.0, 70.0], np.float32), 24.0
HOPELESS_LOGIT = -3.5  # objects that score less pull ever less: some boxes show nothing to learn from
STEADY_MISS = 0.3  # in a target's units: smaller misses pull less


class WindowNetwork(BaseEstimator):
    """Learns by `partial_fit` on a stream of `total_steps` batches, with AdamW and a falling rate.

    Each of the `layers` is (units, size, stride): it reads size × size places of the one before. The last
    leaves one place. Output i is learned in `units[i]`, with the weight `pulls[i]`; the first is log odds.
    """

    def __init__(
        self,
        layers: Sequence[tuple[int, int, int]] = (),
        units: Sequence[float] = (1.0,),
        pulls: Sequence[float] = (1.0,),
        total_steps: int = 1000,
        learning_rate: float = 3e-3,
        weight_decay: float = 0.1,
        random_state: int = 0,
    ):
        self.layers = layers
        self.units = units
        self.pulls = pulls
        self.total_steps = total_steps
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.random_state = random_state

    def fit(self, features: Array, targets: Array) -> Self:
        """Learn from one batch, over and over."""
        self._initialise()
        for _ in range(self.total_steps):
            self.partial_fit(features, targets)
        return self

    def partial_fit(self, features: Array, targets: Array) -> Self:
        """Targets that are NaN teach nothing. `logits_` then holds the batch's, from before the step."""
        if not hasattr(self, "weights_"):
            self._initialise()
        inputs, values = self._forward(features)
        outputs = values[-1].reshape(len(features), -1)
        self.logits_ = outputs[:, LOGIT]
        misses = np.nan_to_num(outputs - targets / np.array(self.units, np.float32))
        gradient = misses / np.hypot(misses, np.float32(STEADY_MISS))
        gradient[:, LOGIT] = expit(self.logits_) - targets[:, LOGIT]
        gradient[:, LOGIT] *= 1 - targets[:, LOGIT] * expit(HOPELESS_LOGIT - self.logits_)
        gradient *= np.array(self.pulls, np.float32) / len(features)

        self.steps_ += 1
        progress = self.steps_ / self.total_steps
        rate = self.learning_rate * max(min(progress / WARM_UP, 1, 1.2 * (1 - progress)), 0.005)
        for layer in reversed(range(len(self.weights_))):
            weights, moments = self.weights_[layer], self._moments[layer]
            gradient = gradient.reshape(-1, weights.shape[1])
            if layer == len(self.layers):
                for_bias = gradient.sum(0)
            else:
                for_bias = gate(gradient, values[layer + 1].reshape(gradient.shape), ACTIVATION_LIMIT)
            for_weights = inputs[layer].T @ gradient
            if layer:
                gradient, (size, stride) = gradient @ weights.T, self._reach(layer)
                if size < values[layer].shape[1]:
                    gradient = _fold(gradient, values[layer].shape, size, stride)
            adam_step(
                weights.reshape(-1), for_weights.reshape(-1), moments[0], rate, self.weight_decay, self.steps_
            )
            adam_step(self.biases_[layer], for_bias, moments[1], rate, 0.0, self.steps_)
        return self

    def predict(self, features: Array) -> Array:
        return self._forward(features)[1][-1].reshape(len(features), -1) * np.array(self.units, np.float32)

    def _reach(self, layer: int) -> tuple[int, int]:
        return self.layers[layer][1:] if layer < len(self.layers) else (1, 1)

    def _initialise(self) -> None:
        rng, depth = np.random.default_rng(self.random_state), CHANNELS
        self.weights_, self.biases_, self.steps_ = [], [], 0
        for units, size, _ in (*self.layers, (len(self.units), 1, 1)):
            inputs, depth = size * size * depth, units
            self.weights_.append(rng.normal(0, np.sqrt(1 / inputs), (inputs, units)).astype(np.float32))
            self.biases_.append(np.full(units, 0.1, np.float32))
        self.weights_[-1] *= 0.1
        self._moments = [
            [np.zeros((2, array.size), np.float32) for array in pair]
            for pair in zip(self.weights_, self.biases_, strict=True)
        ]

    def _forward(self, features: Array) -> tuple[list[Array], list[Array]]:
        """What each layer multiplies; and the features and each layer's values, (B, rows, columns, units)."""
        count, side = len(features), round(np.sqrt(features.shape[1] / CHANNELS))
        inputs, values = [], [_standardise(features, CENTRES).reshape(count, side, side, CHANNELS)]
        for layer, (weights, bias) in enumerate(zip(self.weights_, self.biases_, strict=True)):
            size, stride = self._reach(layer)
            inputs.append(_unfold(values[-1], size, stride) if size < side else values[-1].reshape(count, -1))
            sums, side = inputs[-1] @ weights, (side - size) // stride + 1
            if layer < len(self.layers):
                activate(sums, bias, ACTIVATION_LIMIT)
            else:
                sums += bias
            values.append(sums.reshape(count, side, side, -1))
        return inputs, values


@kernel
def _standardise(features: Array, centres: Array) -> Array:
    """(B, places, channels)"""
    places = features.shape[1] // CHANNELS
    out = np.empty((len(features), places, CHANNELS), np.float32)
    for n in range(len(features)):
        for place in range(places):
            for channel in range(CHANNELS):
                value = np.float32(features[n, np.uintp(channel * places + place)])
                out[n, place, channel] = (value - centres[channel]) * np.float32(1 / SPREAD)
    return out


@kernel
def _starts(shape: tuple[int, int, int, int], size: int, stride: int) -> Array:
    """Where each row of each size × size block begins, in one example's flat values."""
    _, side, _, depth = shape
    starts, at = np.empty(((side - size) // stride + 1) ** 2 * size, np.uintp), 0
    for y in range(0, side - size + 1, stride):
        for x in range(0, side - size + 1, stride):
            for row in range(size):
                starts[at] = ((y + row) * side + x) * depth
                at += 1
    return starts


@kernel
def _unfold(values: Array, size: int, stride: int) -> Array:
    """A row for each block."""
    starts, run, flat = _starts(values.shape, size, stride), size * values.shape[3], values.reshape(-1)
    out, at = np.empty(len(values) * len(starts) * run, np.float32), 0
    for n in range(len(values)):
        for start in starts:
            source = n * (len(flat) // len(values)) + np.intp(start)
            for i in range(0, run, LANES):
                lane = min(i, run - LANES)  # the last vector overlaps the one before it
                store(out, at + lane, load(flat, source + lane))
            at += run
    return out.reshape(-1, size * run)


@kernel
def _fold(blocks: Array, shape: tuple[int, int, int, int], size: int, stride: int) -> Array:
    """The transpose of `_unfold`, for a depth that is a multiple of LANES."""
    starts, run, out, at = _starts(shape, size, stride), size * shape[3], np.zeros(shape, np.float32), 0
    for n in range(len(out)):
        for start in starts:
            target = n * shape[1] * shape[2] * shape[3] + np.intp(start)
            for i in range(0, run, LANES):
                store(out, target + i, load(out, target + i) + load(blocks, at + i))
            at += run
    return out
