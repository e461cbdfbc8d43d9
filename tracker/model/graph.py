"""ONNX graphs, run by onnxruntime on the caller's own arrays."""

import os
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from tracker.arrays import Array
from tracker.errors import HaartrackError

# onnxruntime reports usage to its maker unless this is set before it is imported. Import it only here.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

onnxruntime.disable_telemetry_events()  # in case the host program imported it first

# The operators that we take from outside the standard: layers from bytes to bytes, and to floats. Each
# does the work of several standard ones, and a node's overhead is about that of its sums.
BYTE_LAYER, BYTE_TO_FLOAT_LAYER, ONNXRUNTIME_DOMAIN = "QGemm", "MatMulIntegerToFloat", "com.microsoft"


@dataclass(frozen=True, eq=False)
class Graph:
    onnx: bytes

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph, (self.onnx,)  # a session can't travel to a worker process

    @cached_property
    def session(self) -> Any:
        options = onnxruntime.SessionOptions()
        # A call takes microseconds, less than waking a second thread would.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.enable_cpu_mem_arena = False  # its bookkeeping is slower than malloc
        options.log_severity_level = 4  # failures surface as exceptions
        return onnxruntime.InferenceSession(self.onnx, options, providers=["CPUExecutionProvider"])

    @property
    def input_names(self) -> list[str]:
        return [each.name for each in self.session.get_inputs()]

    def run(self, **inputs: Array) -> dict[str, Array]:
        names = [output.name for output in self.session.get_outputs()]
        return dict(zip(names, self.session.run(names, inputs), strict=True))

    def check_is_plain(self) -> None:
        """Refuse a graph that could loop or read other files."""
        import onnx  # slow to import, so only models from outside the package pay for it

        model = onnx.load_model_from_string(self.onnx)
        attributes = [attribute for node in model.graph.node for attribute in node.attribute]
        if model.functions or any(attribute.HasField("g") or attribute.graphs for attribute in attributes):
            raise HaartrackError("a graph holds loops, branches or functions")
        foreign = {n.op_type for n in model.graph.node if n.domain not in ("", "ai.onnx", "ai.onnx.ml")}
        if foreign - {BYTE_LAYER, BYTE_TO_FLOAT_LAYER}:
            raise HaartrackError("a graph uses operators from outside the ONNX standard")
        tensors = [*model.graph.initializer, *(t for item in attributes for t in (item.t, *item.tensors))]
        sparse = model.graph.sparse_initializer or any(item.HasField("sparse_tensor") for item in attributes)
        if sparse or any(t.external_data or t.data_location == onnx.TensorProto.EXTERNAL for t in tensors):
            raise HaartrackError("a graph refers to data outside the file")


class Binding:
    """A graph tied to fixed input and output arrays, so that a call allocates and copies nothing."""

    def __init__(self, graph: Graph, inputs: dict[str, Array], outputs: dict[str, Array]):
        self._binding = graph.session.io_binding()
        self.run = partial(graph.session.run_with_iobinding, self._binding)
        self._arrays = inputs | outputs  # onnxruntime keeps only their addresses
        for name, array in outputs.items():
            self._binding.bind_ortvalue_output(name, onnxruntime.OrtValue.ortvalue_from_numpy(array))
        for name, array in inputs.items():
            self._binding.bind_ortvalue_input(name, onnxruntime.OrtValue.ortvalue_from_numpy(array))
