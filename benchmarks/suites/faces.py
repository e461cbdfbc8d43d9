"""Error on the large sets' test folders: profiles, every kind of person, and what the groups gain."""

import csv
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks import scoring
from benchmarks.data import Setup
from benchmarks.results import Result, Row
from calibration.data.labels import Sample, read_labels
from calibration.data.people import split_validation
from calibration.examples.displacement import displace
from tracker.classify.selection import Selector
from tracker.fit.fitter import Fitter
from tracker.kernels.frames import checked_frame
from tracker.locate.viola_jones import box_around
from tracker.model.model import AUTO
from tracker.source.images import read_image

TRACKING_STEPS = 5
BOTH_EYES_SEEN = 0.5  # the least eye distance, in face sizes, at which an eye's opening is compared
LEAST_GROUP = 30  # faces; the mean error of fewer is mostly chance


def samples_of(setup: Setup, name: str) -> Sequence[Sample]:
    folder, tune = setup.data / "stills" / name, setup.split == "tune"
    return setup.some(
        split_validation(read_labels(folder / "train"))[1] if tune else read_labels(folder / "test"), 100
    )


def audit_groups(setup: Setup, samples: Sequence[Sample]) -> dict[str, list[int]]:
    """The rows of FairFace's test `samples` under each of the set's own labels of age, gender and race."""
    groups, rows = defaultdict(list), {sample.image_path.name: row for row, sample in enumerate(samples)}
    with (setup.data / "stills" / "fairface" / "test" / "audit.csv").open(encoding="utf-8") as table:
        for labels in csv.DictReader(table):
            if (image := labels.pop("image").rpartition("/")[2]) in rows:
                for group in labels.values():
                    groups[group].append(rows[image])
    return groups


def _sizes(truth: np.ndarray) -> np.ndarray:
    return (np.nanmax(truth, axis=1) - np.nanmin(truth, axis=1)).max(1)


def _errors(shapes: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """In % of the longer side of the box around the labelled points."""
    return 100 * np.nanmean(np.linalg.norm(shapes - truth, axis=2), axis=1) / _sizes(truth)


def _fitted(setup: Setup, samples: Sequence[Sample]) -> np.ndarray:
    """By `fit`; from the label's box where it finds no face."""
    tracker, shapes = setup.tracker(), []
    for sample in samples:
        image = read_image(sample.image_path, grey=True)
        faces = tracker.fit(image) or setup.tracker(box=box_around(sample.points)).fit(image)
        shapes.append(faces[0].landmarks)
    return np.array(shapes)


def _tracked(setup: Setup, samples: Sequence[Sample]) -> tuple[np.ndarray, np.ndarray]:
    """By the tracking step alone, from displaced labels: the generic one, and then the classified group's."""
    model, rows = setup.model, []
    fitter, selector, last = Fitter(model), Selector(model, AUTO, ()), model.stages[-1]
    radii = np.full(len(samples), last.learning_radius)
    starts = displace(
        model.shape_model, [sample.points for sample in samples], radii, np.random.default_rng(0)
    )
    for sample, generic in zip(samples, starts, strict=True):
        frame, own = checked_frame(read_image(sample.image_path, grey=True)), generic
        looks = {way: way.describe(frame, own) for way in selector.appearances}
        for _ in range(TRACKING_STEPS):
            generic = fitter.steps[last].run(frame, generic).points
            own = fitter.steps[selector.choose(own, looks, selector.default).stage].run(frame, own).points
        rows.append((generic, own))
    generic, own = np.array(rows).swapaxes(0, 1)
    return generic, own


def faces(setup: Setup) -> Iterator[Result]:
    """Error on CFP's profiles and on FairFace, the gain from groups, and each eye's opening."""
    profiles, samples = samples_of(setup, "cfp"), samples_of(setup, "fairface")
    errors = _errors(_fitted(setup, profiles), np.array([sample.points for sample in profiles]))
    yield Row(f"Error on CFP's {len(profiles)} profiles", errors.mean(), "%")
    truth, fitted = np.array([sample.points for sample in samples]), _fitted(setup, samples)
    errors = _errors(fitted, truth)
    yield Row(f"Error on FairFace's {len(samples):,} faces", errors.mean(), "%")
    if setup.split == "report":
        groups = audit_groups(setup, samples).items()
        means = {name: errors[rows].mean() for name, rows in groups if len(rows) >= LEAST_GROUP}
        worst = max(means, key=means.__getitem__)
        yield Row(
            f"Its worst group by age, gender or race ({worst}), over that", means[worst] / errors.mean(), "×"
        )
    generic, own = (_errors(shapes, truth).mean() for shapes in _tracked(setup, samples))
    yield Row("Error of the tracking step cut by the classified group", 100 * (1 - own / generic), "%")
    seen = scoring.eye_distance(truth) > BOTH_EYES_SEEN * _sizes(truth)
    for side, lids in (("right", [[37, 38], [41, 40]]), ("left", [[43, 44], [47, 46]])):
        gaps = [
            np.linalg.norm(np.diff(shapes[:, lids], axis=1), axis=-1).mean((1, 2))
            for shapes in (fitted, truth)
        ]
        correlation = np.corrcoef((gaps / _sizes(truth))[:, seen])[0, 1]
        yield Row(
            f"Correlation of the {side} eye's opening with the labels', {seen.sum():,} faces", correlation
        )
