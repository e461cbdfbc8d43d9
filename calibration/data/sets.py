"""Several sets of labelled images as one weighted body of training data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from calibration.data.crops import Crop, load_crops
from calibration.data.labels import Sample
from calibration.data.people import split_validation
from calibration.data.shapes import far_side, learn_shape_model, turns_of
from calibration.progress import Report, no_report
from tracker.arrays import Array
from tracker.model.markup import Markup
from tracker.model.shape_model import ShapeModel

# A set of this many images varies enough by itself that only every other view of it needs warping.
VARIED_SET = 3000


@dataclass(frozen=True)
class LabelledSet:
    samples: Sequence[Sample]
    weight: float = 1.0  # how often each of its images is drawn
    covered: tuple[int, ...] = ()  # points that are labelled, but out of sight in all of it, as under masks
    signals: Array | None = None  # a row of `read_signals` for each sample


class TrainingData(NamedTuple):
    markup: Markup
    shape_model: ShapeModel
    training: list[Crop]
    validation: list[Crop]  # other people, who only calibrate and choose between candidates


def load_sets(
    sets: Sequence[LabelledSet],
    markup: Markup,
    colour: bool = False,
    scratch: Path | None = None,
    report: Report = no_report,
) -> TrainingData:
    splits = [
        split_validation(each.samples) if len(each.samples) > 1 else ([*each.samples], []) for each in sets
    ]
    parts = [(each, split[side]) for side in (0, 1) for each, split in zip(sets, splits, strict=True)]
    loaded = iter(load_crops([s for _, samples in parts for s in samples], markup, colour, scratch, report))
    crops = []
    for each, samples in parts:
        # A point that a set never labels is left out, not hidden.
        left_out = np.isnan([sample.points[:, 0] for sample in each.samples]).all(0)
        in_sight = ~np.isin(np.arange(markup.point_count), each.covered)
        scarcity = VARIED_SET / (VARIED_SET + len(each.samples))
        for _, crop in zip(samples, loaded, strict=False):
            visible = (crop.labelled | left_out) & in_sight
            crops.append(replace(crop, visible=visible, weight=each.weight, scarcity=scarcity))

    count, shapes = sum(len(training) for training, _ in splits), np.array([crop.points for crop in crops])
    shape_model = learn_shape_model(shapes[:count], markup, np.array([crop.weight for crop in crops[:count]]))
    crops = [
        replace(crop, turn=turn, visible=crop.visible & ~far_side(shape_model.mean, turn))
        for crop, turn in zip(crops, turns_of(shapes, shape_model).tolist(), strict=True)
    ]
    return TrainingData(markup, shape_model, crops[:count], crops[count:])
