"""Saves and loads models."""

from dataclasses import asdict, fields
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from tracker.features.kinds import blank_features, features_from_json, features_to_json
from tracker.files.bundle import read_bundle, write_bundle
from tracker.model.graph import Graph
from tracker.model.markup import Markup
from tracker.model.model import Appearance, Model, Stage
from tracker.model.shape_model import ShapeModel

FORMAT_VERSION = 1

_PACKAGE = Path(__file__).parents[1]
# Inside the package once installed, beside it in a checkout.
SHIPPED_MODEL = (_PACKAGE if (_PACKAGE / "models").is_dir() else _PACKAGE.parent) / "models" / "face68.haar"


def save_model(model: Model, path: str | PathLike[str]) -> None:
    model.validate()
    header = {
        "markup": asdict(model.markup),
        "stages": [
            {"features": features_to_json(stage.features), "learning_radius": stage.learning_radius}
            for stage in model.all_stages
        ],
        "review_stage": model.review_stage is not None,  # whether the last of the stages is one
        "groups": list(model.groups),
        "found_logit": model.found_logit,
    }
    members: dict[str, Any] = {f"shape/{name}": array for name, array in vars(model.shape_model).items()}
    members["shape/box"] = model.box_shape
    for index, stage in enumerate(model.all_stages):
        members |= {f"stages/{index}.onnx": stage.graph.onnx, f"stages/{index}": stage.readout}
    members |= {f"groups/{index}": readout for index, readout in enumerate(model.groups.values())}
    if model.appearance:
        members["appearance/mean"] = model.appearance.mean
        members["appearance/projection"] = model.appearance.projection.astype(np.float16)
    if model.classifier:
        members["classifier.onnx"] = model.classifier.onnx
    write_bundle(Path(path), "model", FORMAT_VERSION, header, members)


def load_model(path: str | PathLike[str] | None = None) -> Model:
    """The model in a file, or the shipped one."""
    return _shipped_model() if path is None else _read_model(Path(path), trusted=False)


@cache
def _shipped_model() -> Model:
    return _read_model(SHIPPED_MODEL, trusted=True)


def _read_model(path: Path, trusted: bool) -> Model:
    with read_bundle(path, "model", FORMAT_VERSION) as (header, members):
        graphs = {name: Graph(content) for name, content in members.items() if name.endswith(".onnx")}
        if not trusted:
            for graph in graphs.values():
                graph.check_is_plain()
        stages = tuple(
            Stage(
                features_from_json(stage["features"]),
                float(stage["learning_radius"]),
                graphs[f"stages/{index}.onnx"],
                members[f"stages/{index}"],
            )
            for index, stage in enumerate(header["stages"])
        )
        chain, review = (stages[:-1], stages[-1]) if stages and header.get("review_stage") else (stages, None)
        appearance = None
        if "appearance/mean" in members:
            appearance = Appearance(members["appearance/mean"], members["appearance/projection"])
        model = Model(
            Markup.from_json(header["markup"]),
            ShapeModel(*(members[f"shape/{field.name}"] for field in fields(ShapeModel))),
            members["shape/box"],
            chain,
            appearance,
            {str(name): members[f"groups/{index}"] for index, name in enumerate(header["groups"])},
            graphs.get("classifier.onnx"),
            float(header["found_logit"]),
            review,
        )
        model.validate()
        if not trusted:
            _try_features(model)
        return model


def _try_features(model: Model) -> None:
    """Features that are chosen point by point refuse another number of points."""
    blank, similarity = np.zeros((2, 2, 3), np.uint8), np.ones(4, np.float32)
    for features in (stage.features for stage in model.all_stages):
        out = blank_features(features, model.markup.point_count)
        features.extract(blank, similarity, model.shape_model.mean, out)
