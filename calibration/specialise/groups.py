"""Gives a model the groups with the least held-out fitting error: their functions and classifier."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from calibration.data.people import person_of, split_validation
from calibration.data.sets import LabelledSet
from calibration.learners.workshop import Lesson
from calibration.specialise.bias import without_bias
from calibration.specialise.context import Context
from calibration.specialise.observations import Observations, observe_some
from calibration.specialise.partition import GROUP_SHRINKAGE, group_error
from calibration.specialise.people_groups import best_people_groups
from calibration.specialise.turn_groups import best_turn_groups
from tracker.classify.selection import Selector
from tracker.errors import HaartrackError
from tracker.fit.fitter import Fitter
from tracker.model.model import AUTO, GENERIC, Model

AUTO_COUNTS = (2, 3, 5)
MAX_GROUPS = 32
# Partitions are ranked by correcting only the readout. One that gains less is not worth learning whole.
LEAST_GAIN = 0.005
CHECKED_VIEWS = 2000


def check_group_count(sets: Sequence[LabelledSet], count: int | None) -> None:
    people = sum(len(set(map(person_of, split_validation(each.samples)[0]))) for each in sets)
    most = max(1, min(people, MAX_GROUPS))
    if count is not None and not 1 <= count <= most:
        raise HaartrackError(f"the number of groups can be at most {most} for these people, not {count}")


def add_groups(model: Model, context: Context) -> Model:
    """Where their number is left open, there may be none."""
    plain, count, seed = (
        replace(model, groups={}, classifier=None),
        context.group_count,
        context.workshop.seed,
    )
    if count == 1:
        return plain
    context.workshop.report("choosing groups", 0)
    everybody = context.lesson(GENERIC, context.recipe.stages[-1])
    seen = _what_is_particular(model, everybody, context)
    candidates = [
        candidate
        for number in ([count] if count else AUTO_COUNTS)
        for candidate in (
            best_turn_groups(model, context, seen, number),
            best_people_groups(seen, number, seed),
        )
        if candidate
    ]
    context.workshop.report("choosing groups", 1)
    best = min(candidates, key=lambda candidate: candidate.error, default=None)
    if best is None or (not count and best.error > (1 - LEAST_GAIN) * group_error(seen, seen.people != "")):
        return plain
    lessons = best.lessons(model, context)
    learned = [
        without_bias(*pair, seed) for pair in zip(context.workshop.learn(lessons), lessons, strict=True)
    ]
    grouped = replace(model, groups=best.stages(learned, context), classifier=best.classifier(model, context))
    return (
        grouped if count else min((plain, grouped), key=lambda each: _classified_error(each, everybody, seed))
    )


def _what_is_particular(model: Model, everybody: Lesson, context: Context) -> Observations:
    """The generic function's misses, less those that it makes on everybody, with each view's description."""
    stage = model.stages[-1]
    seen = observe_some(stage, everybody.training.augmenter, context.rng("groups"), model.appearance)[0]
    return seen.corrected(seen.evidence().correction(GROUP_SHRINKAGE))


def _classified_error(model: Model, everybody: Lesson, seed: int) -> float:
    source, rng, errors = everybody.validation, np.random.default_rng(seed), []
    selector, fitter = Selector(model, AUTO, ()), Fitter(replace(model, review_stage=None))
    for crop in source.augmenter.pick(min(CHECKED_VIEWS, 50 * len(source.augmenter.crops)), rng):
        views = source.views([crop], rng)
        frame, truth, labelled, _ = views[0]
        fit = fitter.converge(frame, source.starts(views, rng, stray_share=0)[0], model.stages[-1], -1)
        looks = {appearance: appearance.describe(frame, fit.points) for appearance in selector.appearances}
        fit = fitter.polish(frame, fit.points, selector.choose(fit.points, looks, selector.default).stage)
        errors.append(
            np.linalg.norm(fit.points - truth, axis=1)[labelled].mean() / np.ptp(truth, axis=0).max()
        )
    return float(np.mean(errors))
