"""The experiments of the thesis's chapter 5, on any model. Learned and designed get the same terms."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from calibration.data.crops import load_crops
from calibration.data.evenly import evenly
from calibration.data.labels import Sample
from calibration.evaluation.fits import Fits, errors_of
from calibration.evaluation.indicators import Indicators, indicators, relative_errors, sample_values
from calibration.examples.displacement import displace
from calibration.fitting import fit_by_offsets, fit_by_parameters, fit_by_search
from calibration.objectives import EdgeObjective, IdealObjective, LearnedObjective, Objective, parameters_of
from tracker import Model
from tracker.arrays import Array, Image, Points

# In object widths. The thesis states none, but its designed I1 of 0.288 is about two thirds of this.
SEARCH_RADIUS = 0.2
SEARCH_RADII = (0.12, 0.06, 0.03)  # of a fit by local search, in turn; the first covers a usual start
SEARCH_ROUNDS = 2
# A search from a wrong start reaches this many of its radii from the truth.
SEARCH_REACH = 1.6
SMOOTHINGS = (0.004, 0.008, 0.016, 0.032, 0.064)  # in object widths; the designed function gets its best
RIVALS = 50  # wrong shapes that compete with the true one
DISPLACEMENTS = np.linspace(0, 0.4, 9)  # in object widths
LANDSCAPE_STEPS = 10
# Pairs of parameters, each with its index in p and how far it is varied.
LANDSCAPES = (
    (("x, object widths", 0, SEARCH_RADIUS), ("y, object widths", 1, SEARCH_RADIUS)),
    (("change of scale", 2, 0.3), ("turn, radians", 3, 0.5)),
    (("mode 1, σ", 4, 2.0), ("mode 2, σ", 5, 2.0)),
)


class Case(NamedTuple):
    """A labelled object, cut from its image."""

    image: Image
    points: Points  # hidden ones are filled in from the fit
    labelled: Array
    start: Points  # from localisation
    width: float  # pixels
    unit: float  # pixels

    @property
    def truth(self) -> Points:
        return np.where(self.labelled[:, None], self.points, np.nan)


def make_cases(model: Model, samples: Sequence[Sample], fits: Fits, count: int) -> list[Case]:
    """At most `count`, spread evenly through the samples."""
    chosen = evenly(range(len(samples)), count)
    filled, cases = np.where(np.isnan(fits.truth), fits.fitted, fits.truth), []
    crops = load_crops(
        [replace(samples[i], points=filled[i]) for i in chosen], model.markup, model.needs_colour
    )
    for index, crop in zip(chosen, crops, strict=True):
        scale = np.ptp(crop.points[:, 0]) / np.ptp(filled[index, :, 0])
        start = crop.points + scale * (fits.located[index] - filled[index])
        width, unit = (
            parameters_of(model.shape_model, crop.points)[2],
            model.markup.unit_distance(crop.points),
        )
        cases.append(Case(crop.image, crop.points, ~np.isnan(fits.truth[index, :, 0]), start, width, unit))
    return cases


def in_units(model: Model, object_widths: float | Array) -> Array:
    return object_widths / model.markup.unit_distance(model.shape_model.mean)


def stage_for(model: Model, search_radius: float) -> int:
    """The narrowest stage that was taught all that the search will reach, or else the widest."""
    radii = np.array([stage.learning_radius for stage in model.stages])
    return int(np.where(radii >= min(SEARCH_REACH * search_radius, radii.max()), radii, np.inf).argmin())


def mean_errors(model: Model, cases: Sequence[Case], fit: Callable[[Case], Points]) -> tuple[float, float]:
    """Point-to-point and point-to-boundary."""
    errors = errors_of(
        np.array([fit(case) for case in cases]), np.array([c.truth for c in cases]), model.markup
    )
    to_point, to_boundary = (float(values.mean()) for values in errors.values())
    return to_point, to_boundary


def _edges(case: Case, smoothing: float) -> Objective:
    return EdgeObjective(case.image, smoothing * case.width)


def _learned(model: Model, stage: int, case: Case) -> Objective:
    return LearnedObjective(model, case.image, stage)


class Robustness(NamedTuple):
    ideal: Indicators
    designed: dict[float, Indicators]  # for each smoothing
    learned: list[Indicators]  # for each stage
    accuracy: Array  # (N,): one less the relative error of the stage for the search radius (Fig. 5.4)

    @property
    def best_smoothing(self) -> float:
        return min(self.designed, key=lambda smoothing: self.designed[smoothing].i1)


def robustness(model: Model, cases: Sequence[Case], rng: Generator) -> Robustness:
    """The indicators' means over the cases and their labelled points."""
    radii = np.full(RIVALS, SEARCH_RADIUS)
    rivals = [displace(model.shape_model, [case.points] * RIVALS, radii, rng) for case in cases]

    def measure(objective_for: Callable[[Case], Objective]) -> tuple[Indicators, Array]:
        rows, errors = [], []
        for case, shapes in zip(cases, rivals, strict=True):
            objective, radius = objective_for(case), SEARCH_RADIUS * case.width
            values = sample_values(objective, case.points, radius)
            totals = np.array([objective.values(shape)[case.labelled].sum() for shape in shapes])
            rows.append(indicators(values[..., case.labelled], radius / case.unit, totals))
            errors.append(relative_errors(values, float(in_units(model, SEARCH_RADIUS))))
        labelled = np.array([case.labelled for case in cases])
        return Indicators(*np.mean(rows, axis=0)), 1 - np.ma.masked_array(errors, ~labelled).mean(0).filled(1)

    designed = {smoothing: measure(partial(_edges, smoothing=smoothing))[0] for smoothing in SMOOTHINGS}
    learned = [measure(partial(_learned, model, stage)) for stage in range(len(model.stages))]
    ideal = measure(lambda case: IdealObjective(case.points, case.unit))[0]
    accuracy = learned[stage_for(model, SEARCH_RADIUS)][1]
    return Robustness(ideal, designed, [row for row, _ in learned], accuracy)


def fit_chain(model: Model, case: Case, start: Points, stages: Sequence[int] | None = None) -> Points:
    """By regressed offsets, through all stages or only `stages`."""
    for stage in range(len(model.stages)) if stages is None else stages:
        start = fit_by_offsets(LearnedObjective(model, case.image, stage), start)
    return start


def fitting_errors(model: Model, cases: Sequence[Case]) -> dict[tuple[str, str], tuple[float, float]]:
    """For each (objective, method), the `mean_errors` from the same starts and search radii."""
    shape_model = model.shape_model

    def search(objective_for: Callable[[Case, float], Objective], case: Case) -> Points:
        points = case.start
        for radius in SEARCH_RADII:
            points = fit_by_search(objective_for(case, radius), shape_model, points, radius, SEARCH_ROUNDS)
        return points

    def optimise(objective_for: Callable[[Case, float], Objective], case: Case) -> Points:
        return fit_by_parameters(
            objective_for(case, SEARCH_RADII[0]), shape_model, case.start, evaluations=250
        )

    def designed(smoothing: float, narrowing: int, case: Case, radius: float) -> Objective:
        return _edges(case, smoothing * (radius / SEARCH_RADII[0]) ** narrowing)

    def learned(case: Case, radius: float) -> Objective:
        return _learned(model, stage_for(model, radius), case)

    def errors(fit: Callable[..., Points], objective_for: Callable[..., Objective]) -> tuple[float, float]:
        return mean_errors(model, cases, partial(fit, objective_for))

    return {
        ("none", "localisation alone"): mean_errors(model, cases, lambda case: case.start),
        # As the learned chain narrows with the search, so may the smoothing.
        ("designed", "local search"): min(
            errors(search, partial(designed, s, n)) for s in SMOOTHINGS for n in (0, 1)
        ),
        ("learned", "local search"): errors(search, learned),
        ("ideal", "local search"): errors(search, lambda case, _: IdealObjective(case.points)),
        ("designed", "parameters"): min(errors(optimise, partial(designed, s, 0)) for s in SMOOTHINGS),
        ("learned", "parameters"): errors(optimise, learned),
        ("learned", "tracker's steps"): mean_errors(
            model, cases, lambda case: fit_chain(model, case, case.start)
        ),
    }


def convergence(model: Model, cases: Sequence[Case], rng: Generator) -> dict[str, Array]:
    """Fig. 5.7: the point-to-boundary error after fitting from each of `DISPLACEMENTS`."""
    angles = {id(case): rng.uniform(0, 2 * np.pi) for case in cases}
    chains: dict[str, Sequence[int] | None] = {"no fitting": []}
    for index, stage in enumerate(model.stages):
        chains[f"learning radius {in_units(model, stage.learning_radius):.2f}"] = [index]
    if len(model.stages) > 1:
        chains["chained"] = None

    def fit(stages: Sequence[int] | None, displacement: float, case: Case) -> Points:
        shift = displacement * case.width * np.array([np.cos(angles[id(case)]), np.sin(angles[id(case)])])
        return fit_chain(model, case, case.points + shift, stages)

    return {
        name: np.array([mean_errors(model, cases, partial(fit, stages, d))[1] for d in DISPLACEMENTS])
        for name, stages in chains.items()
    }


def landscapes(model: Model, case: Case, smoothing: float) -> dict[str, list[Array]]:
    """Fig. 5.5: the global objectives around the truth, for each pair in `LANDSCAPES` that the model has."""
    truth = parameters_of(model.shape_model, case.points)
    axes = np.diag([case.width] * 3 + [1] * (len(truth) - 3))
    steps = np.linspace(-1, 1, 2 * LANDSCAPE_STEPS + 1)
    pairs = [(axes[i] * far, axes[j] * high) for (_, i, far), (_, j, high) in LANDSCAPES if j < len(truth)]
    objectives = {
        "designed": _edges(case, smoothing),
        "learned": LearnedObjective(model, case.image, stage_for(model, SEARCH_RADIUS)),
    }
    return {
        name: [
            np.array(
                [
                    [f.at_parameters(model.shape_model, truth + u * across + v * down) for u in steps]
                    for v in steps
                ]
            )
            for across, down in pairs
        ]
        for name, f in objectives.items()
    }


def indicator_table(model: Model, measured: Robustness) -> tuple[list[str], list[tuple[Any, ...]]]:
    """A header and rows, with lengths in unit distances."""
    rows = [("ideal", *measured.ideal)]
    for smoothing, row in measured.designed.items():
        rows.append((f"designed, smoothing {in_units(model, smoothing):.2g}", *row))
    for stage, row in zip(model.stages, measured.learned, strict=True):
        rows.append((f"learned, radius {in_units(model, stage.learning_radius):.2g}", *row))
    return ["Objective", "I1", "I2", "Paper I1", "Paper I2a", "Paper I2b", "Paper I3"], rows


def method_table(
    errors: dict[tuple[str, str], tuple[float, float]],
) -> tuple[list[str], list[tuple[Any, ...]]]:
    rows = [(*name, *pair) for name, pair in errors.items()]
    return ["Objective", "Method", "Point-to-point", "Point-to-boundary"], rows
