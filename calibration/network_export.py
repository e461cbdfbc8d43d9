"""The joint regressor as an ONNX graph whose large layers work on bytes, and so stay in the cache."""

import numpy as np

from calibration.export import Nodes, register_stage_converter
from calibration.network import ACTIVATION_LIMIT, FEATURE_CENTRE, FEATURE_SPREAD, JointRegressor
from tracker.arrays import Array
from tracker.model.graph import BYTE_PRODUCT, ONNXRUNTIME_DOMAIN

# Seven bits: without VNNI, x86 sums pairs of byte products in 16 bits, which eight would overflow.
WEIGHT_LEVELS = 63
_BYTE_STEP = ACTIVATION_LIMIT / 255


def _byte_layer(nodes: Nodes, values: str, weights: Array, bias: Array, centre: float = 0.0) -> str:
    """(`values` − `centre`) × `weights` + `bias`, for uint8 values."""
    scales = np.abs(weights).max(0).clip(1e-12) / WEIGHT_LEVELS
    levels = np.round(weights / scales).astype(np.int8)
    product = nodes(
        BYTE_PRODUCT, values, levels, np.array(1.0), scales, op_domain=ONNXRUNTIME_DOMAIN, op_version=1
    )
    return nodes("Add", product, bias - centre * (levels * scales).sum(0))


def _build(network: JointRegressor, nodes: Nodes) -> None:
    weights, point_layers = network.weights_, len(network.point_units)
    points = len(weights["bias0"])
    values, step, centre = "features", 1 / FEATURE_SPREAD, FEATURE_CENTRE
    for layer in range(point_layers):
        values = _byte_layer(nodes, values, weights[f"layer{layer}"] * step, weights[f"bias{layer}"], centre)
        # Saturating at 0 and 255 is the activation function.
        values = nodes("QuantizeLinear", values, np.array(_BYTE_STEP), np.array(0, np.uint8))
        step, centre = _BYTE_STEP, 0.0
    values = nodes("Reshape", values, np.array([1, -1]))
    values = _byte_layer(
        nodes, values, weights[f"layer{point_layers}"] * step, weights[f"bias{point_layers}"]
    )
    values = nodes("Relu", nodes("Gemm", "shape", weights["shape"], values))
    for layer in range(point_layers + 1, point_layers + len(network.joint_units)):
        values = nodes("Relu", nodes("Gemm", values, weights[f"layer{layer}"], weights[f"bias{layer}"]))
    nodes("Concat", values, "shape", np.ones((1, 1)), axis=1, output="embedding")
    nodes("MatMul", "embedding", weights["readout"][:, 2 * points :], output="logits")


register_stage_converter(JointRegressor, _build)
