"""Whether the confidences mean what they say."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks import scenes, scoring
from benchmarks.data import Setup
from benchmarks.results import Plot, Result, Row
from benchmarks.suites.exact import tracked
from benchmarks.suites.stills import fit_from_box
from tracker import Face
from tracker.locate.viola_jones import box_around
from tracker.model.model import GOOD_FIT_ERROR
from tracker.source.images import read_image

BOX_SHIFTS = (0.1, 0.4, 0.7, 1.0)  # in box widths: from a sure fit to a hopeless one
BIN_EDGES = [0.1, 0.3, 0.5, 0.7, 0.9, 0.97]
MIN_PLOTTED_FITS = 10  # a share of fewer says nothing


def _covered(
    rng: np.random.Generator, image: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The image with a card, or a piece of its own corner, over part of the face; and the hidden points."""
    size = (rng.uniform(0.25, 0.5, 2) * np.ptp(points[:, 0])).astype(int).clip(8)
    left, top = corner = (
        (rng.choice(points) - size * rng.random(2)).astype(int).clip(0, image.shape[1::-1] - size)
    )
    covered = image.copy()
    cover = scenes.clutter(rng, size.tolist()) if rng.random() < 0.5 else image[-size[1] :, : size[0]]
    covered[top : top + size[1], left : left + size[0]] = cover
    return covered, ((points >= corner - 0.5) & (points < corner + size - 0.5)).all(axis=1)


def confidence(setup: Setup) -> Iterator[Result]:
    """The calibration of `confidence`, and how well `point_confidence` tells covered points."""
    rng, visible, scores = np.random.default_rng(0), [], []
    fits: dict[str, list[tuple[Face, np.ndarray]]] = {"stills from displaced boxes": [], "tracked videos": []}
    for sample in setup.some(setup.images, 30):
        image, (x, y, width, height) = read_image(sample.image_path), box_around(sample.points)
        for shift in BOX_SHIFTS:
            dx, dy = rng.uniform(-shift, shift, 2) * width
            face = fit_from_box(setup, image, (x + dx, y + dy, width, height))
            fits["stills from displaced boxes"].append((face, sample.points))
        covered, hidden = _covered(rng, image, sample.points)
        visible.append(~hidden)
        scores.append(fit_from_box(setup, covered, (x, y, width, height)).point_confidence)
    for condition in scenes.CONDITIONS:
        frames = zip(*tracked(setup, condition, False), strict=True)
        fits["tracked videos"] += [(face, truth) for faces, truth in frames for face in faces]

    curves: dict = {"calibrated": ([0, 1], [0, 1])}
    for name, pairs in fits.items():
        stated = np.array([face.confidence for face, _ in pairs])
        errors = np.array([scoring.face_errors(face.landmarks, truth) for face, truth in pairs])
        good, bin_of = errors < 100 * GOOD_FIT_ERROR, np.digitize(stated, BIN_EDGES)
        members = [bin_of == index for index in np.unique(bin_of)]
        bins: list[list] = [
            [name, int(m.sum()), stated[m].mean(), good[m].mean(), np.median(errors[m])] for m in members
        ]
        gap = sum(count * abs(said - seen) for _, count, said, seen, _ in bins) / len(pairs)
        yield Row(f"Expected calibration error, {name}", gap)
        curves[name] = np.reshape([row[2:4] for row in bins if row[1] >= MIN_PLOTTED_FITS], (-1, 2)).T
    auc = roc_auc_score(np.concatenate(visible), np.concatenate(scores))
    yield Row("AUC of `point_confidence`, visible against covered points", auc)
    y_label = f"Share of fits with an error under {100 * GOOD_FIT_ERROR:g}%"
    yield Plot("confidence", "Confidence against true error", "Confidence", y_label, curves, style="o-")
