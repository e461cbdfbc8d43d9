"""A joint stage for the other side of a symmetric object: the same weights, in another order."""

from dataclasses import replace

import numpy as np
import onnx
from onnx import numpy_helper

from calibration.data.shapes import mirrored
from tracker.arrays import Array
from tracker.features.gradient_boxes import GradientBoxes
from tracker.model.graph import Graph
from tracker.model.markup import Markup
from tracker.model.stage import Stage


def mirror_stage(stage: Stage, markup: Markup) -> Stage:
    """It fits a mirrored picture as `stage` fits the picture. The grid of boxes must be symmetric."""
    features, shapes, order = stage.features, stage.shape_model, markup.mirror_order
    assert isinstance(features, GradientBoxes)

    model = onnx.load_model_from_string(stage.graph.onnx)
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    first = next(node for node in model.graph.node if node.input[0] == "features")
    logits = next(node for node in model.graph.node if node.output[0] == "logits")
    for name, axis, places in (
        (first.input[3], 0, features.mirror_order),
        (logits.input[1], 1, np.append(0, 1 + order)),
    ):
        weights = numpy_helper.to_array(constants[name]).take(places, axis)
        constants[name].CopyFrom(numpy_helper.from_array(weights, name))

    def rows_mirrored(rows: Array) -> Array:
        return mirrored(rows.reshape(len(rows), -1, 2), markup).reshape(rows.shape)

    return replace(
        stage,
        shape_model=replace(shapes, mean=mirrored(shapes.mean, markup), modes=rows_mirrored(shapes.modes)),
        features=replace(features, anchors=tuple(order[list(features.anchors) or slice(None)].tolist())),
        graph=Graph(model.SerializeToString()),
        readout=rows_mirrored(stage.readout),
    )
