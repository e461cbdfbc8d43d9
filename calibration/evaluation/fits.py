"""Fits a model to labelled images, from the box of OpenCV's cascade, as the thesis does."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from calibration.data.labels import Sample
from calibration.evaluation.metrics import point_to_boundary_error, point_to_point_error
from calibration.progress import Report, no_report
from tracker import Model, Tracker
from tracker.arrays import Array, Image, Points
from tracker.locate.viola_jones import FRONTAL, box_around, box_similarity, opencv_cascade
from tracker.model.markup import Markup
from tracker.model.shape_model import to_image
from tracker.source.images import read_image

LEAST_OVERLAP = 0.5  # intersection over union, for a detection to be of the labelled object
THRESHOLDS = (0.05, 0.12)  # in unit distances, as in the thesis


class Fits(NamedTuple):
    """(M, N, 2) each, but for `detected` (M,)."""

    truth: Array
    located: Array  # the mean shape in the box: localisation alone
    fitted: Array
    detected: Array  # whether the box is a detector's, not the labels'


def errors_of(shapes: Array, truth: Array, markup: Markup) -> dict[str, Array]:
    """Each shape's two errors, in unit distances."""
    boundary = [point_to_boundary_error(*pair, markup) for pair in zip(shapes, truth, strict=True)]
    return {
        "point-to-point": point_to_point_error(shapes, truth, markup),
        "point-to-boundary": np.array(boundary),
    }


def detected_box(
    image: Image, points: Points, cascade: str = FRONTAL, is_face: bool = True
) -> tuple[float, float, float, float] | None:
    """The box that one upright Viola-Jones pass puts on the labelled object, if any."""
    label = box_around(points, is_face)

    def overlap(box: Sequence[float]) -> float:
        shared = cv2.rectangleIntersectionArea(box, label)
        return shared / (box[2] * box[3] + label[2] * label[3] - shared)

    smallest = (int(min(label[2:]) / 2),) * 2  # no smaller box can overlap enough
    grey = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    boxes = np.array(opencv_cascade(cascade).detectMultiScale(grey, 1.1, 3, minSize=smallest)).tolist()
    return max((tuple(box) for box in boxes if overlap(box) >= LEAST_OVERLAP), key=overlap, default=None)


def fit_samples(
    model: Model, samples: Sequence[Sample], cascade: Path | None = None, report: Report = no_report
) -> Fits:
    """Each from the cascade's box, or from the box around its labels where there is none."""
    is_face, rows = model.markup.is_face, []
    detector = str(cascade) if cascade else FRONTAL if is_face else None
    for done, sample in enumerate(samples, 1):
        image = read_image(sample.image_path, grey=not model.needs_colour)
        detected = detected_box(image, sample.points, detector, is_face) if detector else None
        box = detected or box_around(sample.points, is_face)
        (face,) = Tracker(model=model, box=box).fit(image)
        rows.append(
            (sample.points, to_image(model.box_shape, box_similarity(box)), face.landmarks, bool(detected))
        )
        report("fitting", done / len(samples))
    return Fits(*map(np.array, zip(*rows, strict=True)))


def error_table(fits: Fits, markup: Markup) -> tuple[list[str], list[list[str]]]:
    """A header and rows."""
    rows = [
        [step, name, f"{errors.mean():.4f}", f"{np.median(errors):.4f}"]
        + [f"{(errors <= limit).mean():.1%}" for limit in THRESHOLDS]
        for step, shapes in (("fitted", fits.fitted), ("located", fits.located))
        for name, errors in errors_of(shapes, fits.truth, markup).items()
    ]
    return ["", "Error", "Mean", "Median", *(f"Within {limit}" for limit in THRESHOLDS)], rows


def origins(fits: Fits) -> str:
    found, count = int(fits.detected.sum()), len(fits.detected)
    return f"Of {count:,} fits, {found:,} start from a cascade's box and the others from the labels' box."
