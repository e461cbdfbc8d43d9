"""Exports fitted estimators to ONNX through skl2onnx."""

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import helper, numpy_helper
from skl2onnx import convert_sklearn, update_registered_converter
from skl2onnx.common.data_types import FloatTensorType, UInt8TensorType

from tracker.arrays import Array
from tracker.model.graph import Graph

# Pinned, as onnx's own defaults can be newer than onnxruntime accepts.
OPSET, IR_VERSION = 18, 9
_STAGE_OUTPUTS = ("offsets", "embedding", "logits")


class Nodes:
    """Adds ONNX nodes to a skl2onnx container. NumPy arrays among a node's inputs become constants."""

    def __init__(self, scope: Any, container: Any):
        self._scope, self._container = scope, container

    def __call__(
        self, operator: str, *inputs: str | Array, output: str | None = None, **attributes: Any
    ) -> str:
        output = output or self._scope.get_unique_variable_name(operator.lower())
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        name = self._scope.get_unique_operator_name(operator)
        self._container.add_node(operator, names, [output], name=name, **{"op_version": OPSET, **attributes})
        return output

    def _constant(self, array: Array) -> str:
        name = self._scope.get_unique_variable_name("constant")
        array = np.asarray(array, np.float32 if array.dtype == np.float64 else array.dtype)
        element = helper.np_dtype_to_tensor_dtype(array.dtype)
        self._container.add_initializer(name, element, array.shape, numpy_helper.from_array(array, name))
        return name


def register_stage_converter(estimator_type: type, build: Callable[[Any, Nodes], None]) -> None:
    """`build` adds the nodes from `features` and `shape` to `embedding` and `logits`."""

    def parse(scope: Any, estimator: Any, inputs: Any, custom_parsers: Any = None) -> Any:
        operator = scope.declare_local_operator(estimator_type.__name__, estimator)
        operator.inputs = inputs
        operator.outputs.extend(
            [scope.declare_local_variable(name, FloatTensorType()) for name in _STAGE_OUTPUTS]
        )
        return operator.outputs

    def set_shapes(operator: Any) -> None:
        embedding, coordinates = operator.inputs[2].type.shape
        for variable, size in zip(
            operator.outputs, (coordinates, embedding, 1 + coordinates // 2), strict=True
        ):
            variable.type.shape = [1, size]

    def convert(scope: Any, operator: Any, container: Any) -> None:
        nodes = Nodes(scope, container)
        build(operator.raw_operator, nodes)
        nodes("MatMul", "embedding", "readout", output="offsets")

    update_registered_converter(estimator_type, estimator_type.__name__, set_shapes, convert, parser=parse)


def register_converter(
    estimator_type: type, output: str, size: Callable[[Any], int], build: Callable[[Any, Any, Any], None]
) -> None:
    """For one float `output`, with an estimator's `size` numbers for each row of its first input."""

    def parse(scope: Any, estimator: Any, inputs: Any, custom_parsers: Any = None) -> Any:
        operator = scope.declare_local_operator(estimator_type.__name__, estimator)
        operator.inputs = inputs
        operator.outputs.append(scope.declare_local_variable(output, FloatTensorType()))
        return operator.outputs

    def set_shape(operator: Any) -> None:
        operator.outputs[0].type.shape = [operator.inputs[0].type.shape[0], size(operator.raw_operator)]

    update_registered_converter(estimator_type, estimator_type.__name__, set_shape, build, parser=parse)


def export_stage(estimator: Any, features: Array, shape: Array, readout: Array) -> Graph:
    """The graph of a `Stage`, sized by one example's features (A, F) and shape parameters (K,)."""
    feature_type = UInt8TensorType if features.dtype == np.uint8 else FloatTensorType
    inputs = [
        ("features", feature_type(list(features.shape))),
        ("shape", FloatTensorType([1, len(shape)])),
        ("readout", FloatTensorType(list(readout.shape))),
    ]
    return export_graph(estimator, inputs)


def export_classifier(classifier: Any, input_name: str) -> Graph:
    inputs = [(input_name, FloatTensorType([None, classifier.n_features_in_]))]
    return export_graph(classifier, inputs, options={"zipmap": False})


def export_graph(estimator: Any, inputs: list[Any], **options: Any) -> Graph:
    model = convert_sklearn(
        estimator, "haartrack", inputs, target_opset={"": OPSET, "ai.onnx.ml": 3}, **options
    )
    model.ir_version = IR_VERSION
    model.opset_import.sort(key=lambda entry: entry.domain)  # skl2onnx's order varies between runs
    return Graph(model.SerializeToString())
