"""Learns a face's description from photos of named people, and how alike strangers come out under it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from calibration.data.crops import Crop
from calibration.data.labels import Sample
from calibration.data.markups import check_point_count
from calibration.data.people import person_of, split_validation
from calibration.data.portraits import portrait_crops
from calibration.data.shapes import turns_of
from calibration.examples.augment import Augmenter, Variation
from calibration.learners.margin import MarginProjection
from calibration.progress import Report
from calibration.specialise.folding import folded_features
from tracker.arrays import Array, Image, Points
from tracker.errors import HaartrackError
from tracker.fit.step import Step
from tracker.model.appearance import Appearance, Likenesses, project_bytes
from tracker.model.markup import Markup
from tracker.model.model import Model

LEAST_PEOPLE = 30  # with two photos or more; fewer leave nobody to measure strangers on
# A photo as a video would show it: talking, blinking, covered, compressed, and this many pixels wide.
IN_VIDEO = Variation(
    yaw=0.1, pitch=0.07, stretch=0.015, reshape=0, occlusion=0.15, degradation=0.25, mirror=0
)
VIEWS, VIEW_WIDTHS = 4, (36, 120)
# In face widths: how far a view's fit starts from its points, and how far it may end from them.
SLIP, STRAYED = 0.015, 0.04
STEPS_A_PHOTO, LEAST_STEPS = 0.17, 100
MOST_COMPARED = 4000  # validation views
# The share of strangers that each test may let through. One that is made of everybody in an archive, or that
# puts a name on a face, must be the strictest.
STRANGERS = {
    "covered": 0.1,
    "in_place": 1e-2,
    "anywhere": 1e-3,
    "across_cut": 1e-4,
    "joined": 1e-5,
    "named": 1e-6,
}
_BATCH = 500  # photos in memory


def learn_likeness(model: Model, samples: Sequence[Sample], rng: Generator, report: Report) -> Appearance:
    """The model only gives the points. The result holds all that it needs."""
    whole = model.shape_model
    shape_model = replace(whole, modes=whole.modes[:0], deviations=whole.deviations[:0])
    fine, folding = folded_features(whole.mean, model.markup)

    def seen(name: str, part: Sequence[Sample]) -> tuple[Array, Array]:
        people, rows = [], []
        for person, views in _views(model, part, rng):
            people.append(person)
            rows.append(np.array([folding.read(shape_model, fine, *view) for view in views]))
            report(name, len(people) / len(part))
        report(name, 1)
        return np.unique(people, return_inverse=True)[1], np.array(rows)

    training, validation = split_validation(samples)
    people, features = seen("reading people", training)
    strangers, held_out = seen("reading other people", validation)
    if len(people) < LEAST_PEOPLE or len(set(strangers)) < 2:
        raise HaartrackError("--people: too few of the photos show a face that the model finds")
    report("telling people apart", 0)
    steps = max(LEAST_STEPS, round(STEPS_A_PHOTO * len(people)))
    learner = MarginProjection(steps=steps, random_state=int(rng.integers(2**31)))
    learner.fit(features.reshape(-1, features.shape[2]), people.repeat(1 + VIEWS), np.bincount(people))
    report("telling people apart", 1)
    mean = learner.mean_.round().astype(np.uint8)
    projection = (
        (learner.projection_.T * (127 / np.abs(learner.projection_).max())).round().astype(np.int8, order="C")
    )
    # The photo itself, and one view of it.
    rows = rng.permutation(len(strangers))[: MOST_COMPARED // 2]
    descriptions = np.array(
        [project_bytes(view, mean, projection) for row in rows for view in held_out[row, :2]]
    )
    same = measure_likenesses(descriptions, strangers[rows].repeat(2))
    return Appearance(shape_model, fine, mean, projection, same, folding)


def check_people(samples: Sequence[Sample], markup: Markup) -> None:
    if not markup.mirror_pairs:
        raise HaartrackError("--people needs a markup with mirror pairs, as a face has")
    check_point_count([sample for sample in samples if len(sample.points)], markup)
    repeated = int((np.unique(list(map(person_of, samples)), return_counts=True)[1] > 1).sum())
    if repeated < LEAST_PEOPLE:
        raise HaartrackError(f"--people needs {LEAST_PEOPLE} people with two photos or more, not {repeated}")


def measure_likenesses(descriptions: Array, people: Array) -> Likenesses:
    """Shares too small to count are extrapolated: each tenth as far again as the last, in Fisher's z."""
    cosines = (descriptions @ descriptions.T)[people[:, None] < people]
    powers = np.array([1.0, 2, 3, 4])
    levels = np.arctanh(np.quantile(cosines, 1 - 10**-powers).clip(-0.999, 0.999))
    counted = max(2, int((len(cosines) * 10**-powers >= 100).sum()))
    powers, levels = powers[:counted], levels[:counted]
    powers, levels = (
        np.append(powers, powers[-1] + 10),
        np.append(levels, levels[-1] + 10 * (levels[-1] - levels[-2])),
    )
    return Likenesses(
        **{
            name: round(float(np.tanh(np.interp(-np.log10(share), powers, levels))), 3)
            for name, share in STRANGERS.items()
        }
    )


def _views(
    model: Model, samples: Sequence[Sample], rng: Generator
) -> Iterator[tuple[str, list[tuple[Image, Points]]]]:
    """Each photo's person, with the photo and its views. A view's points err as a tracker's do."""
    step = Step(model.stages[-1])

    def view(augmenter: Augmenter, crop: Crop) -> tuple[Image, Points]:
        width = float(np.exp(rng.uniform(*np.log(VIEW_WIDTHS))))
        frame, points, _, _ = augmenter.view(crop, width, rng)
        start = (points + rng.normal(0, SLIP * width, 2)).astype(np.float32)
        fitted = step.run(frame, start).points
        return frame, fitted if np.hypot(*(fitted - points).T).mean() < STRAYED * width else start

    for first in range(0, len(samples), _BATCH):
        if not (crops := list(portrait_crops(model, samples[first : first + _BATCH]))):
            continue
        turns = turns_of(np.array([crop.points for crop in crops]), model.shape_model)
        crops = [
            replace(crop, turn=turn, scarcity=0.3) for crop, turn in zip(crops, turns.tolist(), strict=True)
        ]
        augmenter = Augmenter(crops, model.shape_model, model.markup, IN_VIDEO)
        for crop in crops:
            yield (
                crop.person,
                [augmenter.plain_view(crop)[:2], *(view(augmenter, crop) for _ in range(VIEWS))],
            )
