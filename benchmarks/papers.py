"""python -m benchmarks.papers DATA [PART...]: repeats the experiments of the thesis and the paper."""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from time import perf_counter

import cv2
import numpy as np

from benchmarks.data import Setup
from benchmarks.processes import ROOT
from benchmarks.results import Plot, Result, Row, Table, markdown, write_section
from benchmarks.suites.stills import me17
from calibration import practice
from calibration.data.evenly import evenly
from calibration.data.labels import Sample, read_labels
from calibration.data.markups import HAND_56, IBUG_68, MUCT_76
from calibration.data.people import split_validation
from calibration.data.sets import LabelledSet
from calibration.evaluation import studies
from calibration.evaluation.fits import errors_of, fit_samples
from calibration.evaluation.metrics import point_to_point_error
from calibration.learners.joint.learner import joint_recipe
from calibration.learners.recipe import Recipe
from calibration.model_tree import tree_recipe
from calibration.train import train_model
from tracker import HaartrackError, Model, Tracker
from tracker.locate.viola_jones import box_around
from tracker.model.markup import Markup
from tracker.source.images import read_image

STUDIED = 40  # test images for the experiments that sample whole objective functions
# Well below the default, so that the whole command takes minutes.
MUCT_EFFORT, HAND_EFFORT, COLOUR_EFFORT = 0.05, 0.2, 0.5


def _labels(setup: Setup, name: str) -> list[Sample]:
    return read_labels(setup.data / "stills" / name)


def _chain(samples: Sequence[Sample], markup: Markup, recipe: Recipe) -> Model:
    return train_model([LabelledSet(samples)], markup, recipe, parts=["threshold"])


def _train(samples: Sequence[Sample], markup: Markup, recipe: Recipe) -> tuple[Model, float]:
    """The model, and the processor seconds that it took."""
    before = sum(os.times()[:4])
    return _chain(samples, markup, recipe), sum(os.times()[:4]) - before


@cache
def _face_trees(setup: Setup, target: str) -> tuple[Model, float]:
    samples = _labels(setup, "300w/train")
    return _train(samples, IBUG_68, tree_recipe(len(samples), target=target))


def _cases(model: Model, samples: Sequence[Sample], count: int = STUDIED) -> list[studies.Case]:
    chosen = evenly(samples, count)
    return studies.make_cases(model, chosen, fit_samples(model, chosen), count)


def _errors(model: Model, samples: Sequence[Sample]) -> list[float]:
    """Point-to-point for localisation alone, then the fit's mean, median and point-to-boundary."""
    fits = fit_samples(model, samples)
    to_point, to_boundary = errors_of(fits.fitted, fits.truth, model.markup).values()
    located = point_to_point_error(fits.located, fits.truth, model.markup)
    return [located.mean(), to_point.mean(), float(np.median(to_point)), to_boundary.mean()]


_ERRORS = ["Localisation alone", "Fitted", "Median", "Point-to-boundary"]


def _against_designed(model: Model, cases: Sequence[studies.Case]) -> Table:
    """Each side has the scale with its best I1: the designed its smoothing, the learned its radius."""
    measured = studies.robustness(model, cases, np.random.default_rng(0))
    errors = studies.fitting_errors(model, cases)
    sides = {"designed": measured.designed[measured.best_smoothing], "learned": min(measured.learned)}
    rows = [
        [
            side,
            *indicators,
            errors[side, "local search"][0],
            min(e[0] for (name, _), e in errors.items() if name == side),
        ]
        for side, indicators in sides.items()
    ]
    return Table([*studies.indicator_table(model, measured)[0], "Local search", "Best method"], rows)


def _bioid_shares(model: Model, samples: Sequence[Sample]) -> list[float]:
    """The percentages of faces with an me17 within 0.05 and 0.12. A missed face fails."""
    tracker, errors = Tracker(model=model), np.full(len(samples), np.inf)
    for index, sample in enumerate(samples):
        for face in tracker.fit(read_image(sample.image_path, grey=True)):
            (errors[index],) = me17(face.landmarks[None], sample.points[None])
    return [100 * float((errors <= limit).mean()) for limit in (0.05, 0.12)]


def bioid(setup: Setup) -> Iterator[Result]:
    """The shipped model on BioID (thesis Fig. 5.6)."""
    near, within = _bioid_shares(setup.model, _labels(setup, "bioid"))
    yield Row("Faces within 0.05 (theirs 29%)", near, "%")
    yield Row("Faces within 0.12 (theirs 95%)", within, "%")


def shipped(setup: Setup) -> Iterator[Result]:
    """The shipped model's objective functions against the designed one."""
    yield _against_designed(setup.model, _cases(setup.model, _labels(setup, "300w/test_common")))


def trees(setup: Setup) -> Iterator[Result]:
    """Model trees for 68 points, against the designed objective."""
    (model, seconds), common = _face_trees(setup, "signed"), _labels(setup, "300w/test_common")
    yield Row("Training, in processor minutes (theirs 24 hours)", seconds / 60)
    selected = [len(row) for stage in model.stages for row in stage.features.selected]  # type: ignore[attr-defined]
    yield Row(
        "Features that a point's two trees use, of 725 (theirs about 20 of 525)", float(np.mean(selected))
    )
    yield Row(f"Point-to-point error on all {len(common)} faces", _errors(model, common)[1])
    for limit, share in zip((0.05, 0.12), _bioid_shares(model, _labels(setup, "bioid")[::5]), strict=True):
        yield Row(f"Every fifth BioID face: within {limit}", share, "%")
    yield _against_designed(model, _cases(model, common))


def choices(setup: Setup) -> Iterator[Result]:
    """Signed targets against the distance, and chained radii against one."""
    common, rows = _labels(setup, "300w/test_common"), []
    signed = _face_trees(setup, "signed")[0]
    cases = _cases(signed, common, 150)

    def errors(model: Model, stages: Sequence[int]) -> tuple[float, float]:
        return studies.mean_errors(
            model, cases, lambda case: studies.fit_chain(model, case, case.start, stages)
        )

    for target in ("signed", "distance"):
        model = _face_trees(setup, target)[0]
        rows.append([target, "chained", *errors(model, range(len(model.stages)))])
        for index, stage in enumerate(model.stages):  # as many steps as the chain takes
            radius = f"{studies.in_units(model, stage.learning_radius):.2f} alone"
            rows.append([target, radius, *errors(model, [index] * len(model.stages))])
    yield Table(["Target", "Learning radius", "Point-to-point", "Point-to-boundary"], rows)
    shifts = studies.in_units(signed, studies.DISPLACEMENTS)
    curves = studies.convergence(signed, evenly(cases, STUDIED), np.random.default_rng(0))
    labels = "Starting displacement (outer eye distances)", "Point-to-boundary error"
    yield Plot(
        "convergence", "Model trees, signed target", *labels, {n: (shifts, y) for n, y in curves.items()}
    )


def colour(setup: Setup) -> Iterator[Result]:
    """Skin colour against grey."""
    samples, rows = _labels(setup, "300w/train")[::2], []
    in_colour = [
        s
        for s in _labels(setup, "300w/test_common")[::3]
        if np.ptp(read_image(s.image_path), axis=2).mean() > 8
    ]
    for channels in (["grey"], ["skin"], ["grey", "skin", "lip"]):
        model = _chain(
            samples, IBUG_68, tree_recipe(len(samples), COLOUR_EFFORT, channels=channels, radii=[0.11])
        )
        rows.append([", ".join(channels), len(in_colour), *_errors(model, in_colour)])
    yield Table(["Channels", "Faces", *_ERRORS], rows)


def objects(setup: Setup) -> Iterator[Result]:
    """MUCT's 76 points, and hands."""
    training, unseen = split_validation(_labels(setup, "muct"), 0.15)
    model = _chain(training, MUCT_76, joint_recipe(MUCT_76, len(training), MUCT_EFFORT))
    rows = [["MUCT, unseen people", len(training), len(unseen), *_errors(model, unseen)]]
    hands = _labels(setup, "hands")
    for person in sorted({str(sample.person) for sample in hands}):
        training, unseen = ([s for s in hands if (s.person == person) == own] for own in (False, True))
        model = _chain(training, HAND_56, joint_recipe(HAND_56, len(training), HAND_EFFORT))
        rows.append([f"Hands, {person} left out", len(training), len(unseen), *_errors(model, unseen)])
    yield Table(["Set", "Training images", "Test images", *_ERRORS], rows)


def stove(setup: Setup) -> Iterator[Result]:
    """A rigid object in rendered scenes."""
    with tempfile.TemporaryDirectory() as folder:
        training, unseen = (practice.write_photos(Path(folder, str(n)), n, seed=n) for n in (100, 50))
        model = _chain(training, practice.STOVE, tree_recipe(len(training)))
        yield Row("Point-to-point error on 50 photos, in stove widths", _errors(model, unseen)[1])
        frames = list(practice.clip_frames(200, seed=1))
        tracker = Tracker(model=model, box=box_around(frames[0][1], is_face=False))
        errors = [
            point_to_point_error(found.landmarks, truth, model.markup)
            for index, (image, truth) in enumerate(frames)
            for found in tracker.update(image, index / practice.RATE)
        ]
        yield Row("Frames of a clip that are tracked from a box", 100 * len(errors) / len(frames), "%")
        yield Row("Their error", float(np.mean(errors)))
        yield _against_designed(model, _cases(model, unseen, 20))


PARTS = {part.__name__: part for part in (bioid, shipped, trees, choices, colour, objects, stove)}


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.papers",
        epilog="parts:\n" + "\n".join(f"  {name:10}{part.__doc__}" for name, part in PARTS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("data", type=Path, help="the folder with stills/")
    parser.add_argument("parts", nargs="*", metavar="part", help="default: all")
    parser.add_argument("--write-docs", action="store_true", help="put the results in docs/papers.md")
    options = parser.parse_intermixed_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part {unknown.pop()}; there are {', '.join(PARTS)}")
    cv2.setNumThreads(1)
    setup = Setup(options.data.resolve(), "report")
    for name in options.parts or PARTS:
        began = perf_counter()
        results = list(PARTS[name](setup))
        print(f"\n## {name} ({perf_counter() - began:.0f} s)\n\n{markdown(results)}", flush=True)
        if options.write_docs:
            write_section(ROOT / "docs" / "papers.md", name, results)


if __name__ == "__main__":
    try:
        main()
    except HaartrackError as error:
        sys.exit(f"error: {error}")
