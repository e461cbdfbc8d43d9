"""The joint regressor as an ONNX graph whose large layers work on bytes, and so stay in the cache."""

from typing import Any

import numpy as np

from calibration.learners.export import Nodes, register_stage_converter
from calibration.learners.joint.network import (
    ACTIVATION_LIMIT,
    FEATURE_CENTRE,
    FEATURE_SPREAD,
    JointRegressor,
)
from tracker.arrays import Array
from tracker.model.graph import BYTE_LAYER, BYTE_TO_FLOAT_LAYER, ONNXRUNTIME_DOMAIN

# Seven bits: without VNNI, x86 sums pairs of byte products in 16 bits, which eight would overflow.
WEIGHT_LEVELS = 63
BYTE_STEP = ACTIVATION_LIMIT / 255
IN_ONNXRUNTIME: dict[str, Any] = {"op_domain": ONNXRUNTIME_DOMAIN, "op_version": 1}


def in_levels(weights: Array, bias: Array) -> tuple[Array, Array]:
    """Whole-number weights, and each column's scale, at which its bias also fits 32 bits."""
    scales = np.maximum(np.abs(weights).max(0) / WEIGHT_LEVELS, np.abs(bias).max() / 2**30).clip(1e-12)
    return np.round(weights / scales).astype(np.int8), scales


def _point_layer(nodes: Nodes, values: str, weights: Array, bias: Array, centre: float) -> str:
    """(`values` − `centre`) × `weights` + `bias`, from bytes to bytes. Saturating is the activation."""
    levels, scales = in_levels(weights, bias)
    whole_bias = np.round(bias / scales - centre * levels.sum(0)).astype(np.int32)
    zero = np.array(0, np.uint8)
    inputs = values, np.array(1.0), zero, levels, scales, np.zeros(len(scales), np.int8), whole_bias
    return nodes(BYTE_LAYER, *inputs, np.array(BYTE_STEP), zero, **IN_ONNXRUNTIME)


def _build(network: JointRegressor, nodes: Nodes) -> None:
    weights, point_layers = network.weights_, len(network.point_units)
    values, step, centre = "features", 1 / FEATURE_SPREAD, FEATURE_CENTRE
    for layer in range(point_layers):
        values = _point_layer(nodes, values, weights[f"layer{layer}"] * step, weights[f"bias{layer}"], centre)
        step, centre = BYTE_STEP, 0.0
    bias = weights[f"bias{point_layers}"]
    levels, scales = in_levels(weights[f"layer{point_layers}"] * step, bias)
    zeros = np.array(0, np.uint8), np.array(0, np.int8)
    values = nodes("Reshape", values, np.array([1, -1]))
    values = nodes(BYTE_TO_FLOAT_LAYER, values, levels, np.array(1.0), scales, *zeros, bias, **IN_ONNXRUNTIME)
    values = nodes("Relu", nodes("Gemm", "shape", weights["shape"], values))
    for layer in range(point_layers + 1, point_layers + len(network.joint_units)):
        values = nodes("Relu", nodes("Gemm", values, weights[f"layer{layer}"], weights[f"bias{layer}"]))
    nodes("Concat", values, "shape", np.ones((1, 1)), axis=1, output="embedding")
    nodes("MatMul", "embedding", weights["readout"][:, 2 * network.point_count_ :], output="logits")


register_stage_converter(JointRegressor, _build)
