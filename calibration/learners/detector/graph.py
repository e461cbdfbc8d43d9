"""A window network as an ONNX graph that works on bytes throughout."""

from typing import Any

import numpy as np
from skl2onnx.common.data_types import UInt8TensorType

from calibration.learners.detector.network import CENTRES, SPREAD, WindowNetwork
from calibration.learners.export import Nodes, export_graph, register_converter
from calibration.learners.joint.graph import BYTE_STEP, IN_ONNXRUNTIME, in_levels
from tracker.features.cells import CHANNELS
from tracker.model.graph import BYTE_LAYER, Graph


def export_network(network: WindowNetwork, features: int) -> Graph:
    return export_graph(network, [("features", UInt8TensorType([None, features]))])


def _build(scope: Any, operator: Any, container: Any) -> None:
    network, nodes = operator.raw_operator, Nodes(scope, container)
    side = round(np.sqrt(operator.inputs[0].type.shape[1] / CHANNELS))
    zero, one, step = np.array(0, np.uint8), np.array(1.0), np.array(BYTE_STEP)
    values = "features"
    for layer, (units, size, stride) in enumerate(network.layers):
        weights, bias = network.weights_[layer].reshape(size, size, -1, units), network.biases_[layer]
        # ONNX puts the channel first.
        weights = weights.transpose(2, 0, 1, 3).reshape(-1, units) * (BYTE_STEP if layer else 1 / SPREAD)
        levels, scales = in_levels(weights, bias)
        centring = 0 if layer else np.repeat(CENTRES, size * size) @ levels
        whole_bias, zeros = np.round(bias / scales - centring).astype(np.int32), np.zeros(units, np.int8)
        if size < side:
            values = values if layer else nodes("Reshape", values, np.array([-1, CHANNELS, side, side]))
            inputs = values, one, zero, levels.T.reshape(units, -1, size, size), scales, zeros, step, zero
            values = nodes("QLinearConv", *inputs, whole_bias, strides=[stride, stride])
        else:
            values = nodes("Flatten", values) if layer and side > 1 else values
            inputs = values, one, zero, levels, scales, zeros, whole_bias, step
            values = nodes(BYTE_LAYER, *inputs, zero, **IN_ONNXRUNTIME)
        side = (side - size) // stride + 1
    units = np.array(network.units)
    weights, bias = network.weights_[-1] * units, network.biases_[-1] * units
    nodes("Gemm", nodes("DequantizeLinear", values, step, zero), weights, bias, output="outputs")


register_converter(WindowNetwork, "outputs", lambda network: len(network.units), _build)
