"""Reads models of format 1, in which every stage shares one shape model and a group is only a readout."""

import hashlib
from dataclasses import fields, replace
from typing import Any

from tracker.errors import require
from tracker.features.kinds import features_from_json
from tracker.model.appearance import Appearance
from tracker.model.markup import Markup
from tracker.model.model import Model
from tracker.model.parts import Assembler
from tracker.model.shape_model import ShapeModel
from tracker.model.stage import Stage

# That format's log odds are those of single steps. At its threshold, a settled fit's are at most this.
_FOUND_LOGIT = 3.0


def read_model(header: dict[str, Any], members: dict[str, Any], assembler: Assembler) -> Model:
    require(len(header["stages"]) > bool(header.get("review_stage")), "it has no stage")
    shape_model = ShapeModel(*(members[f"shape/{field.name}"] for field in fields(ShapeModel)))
    found_logit = float(header["found_logit"])
    offset = min(_FOUND_LOGIT - found_logit, 0.0)
    stages = tuple(
        Stage(
            shape_model,
            features_from_json(stage["features"]),
            float(stage["learning_radius"]),
            assembler.graph(f"stages/{index}.onnx"),
            members[f"stages/{index}"],
            offset,
        )
        for index, stage in enumerate(header["stages"])
    )
    chain, review = (stages[:-1], stages[-1]) if header.get("review_stage") else (stages, None)
    last, readouts = chain[-1], {name: members[f"groups/{i}"] for i, name in enumerate(header["groups"])}
    looks = [members[f"appearance/{name}"] for name in ("mean", "projection") if "appearance/mean" in members]
    classifier = assembler.graph("classifier.onnx") if "classifier.onnx" in members else None

    graphs = [*(stage.graph for stage in stages), *filter(None, [classifier])]
    arrays = [
        *vars(shape_model).values(),
        members["shape/box"],
        *(s.readout for s in stages),
        *looks,
        *readouts.values(),
    ]
    content = b"".join([*(graph.onnx for graph in graphs), *(array.tobytes() for array in arrays)])
    return Model(
        assembler.build(Markup, header["markup"]),
        shape_model,
        members["shape/box"],
        chain,
        review,
        Appearance(shape_model, last.features, *looks) if looks else None,
        {
            f"group{name}": replace(last, correction=readout - last.readout)
            for name, readout in readouts.items()
        },
        classifier,
        found_logit + offset,
        hashlib.sha256(content).hexdigest(),
    )
