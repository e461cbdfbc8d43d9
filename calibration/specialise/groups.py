"""Gives a generic model its groups: a function for each, and the classifier that picks one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from calibration.data.dataset import Crop, person_of, split_crops, split_validation
from calibration.data.labels import Sample
from calibration.learners.export import export_classifier
from calibration.progress import Report, no_report
from calibration.specialise.appearance import learn_appearance
from calibration.specialise.observations import Observations, observe
from calibration.specialise.partition import GROUP_SHRINKAGE, best_partition, group_classifier
from tracker.arrays import Array
from tracker.classify.selection import AUTO, Selector
from tracker.errors import HaartrackError
from tracker.model.model import Model

AUTO_COUNTS = (2, 3, 4, 6)
MAX_GROUPS = 32
SHRINKAGES = GROUP_SHRINKAGE * np.array([1, 3, 10, 30])  # the validation people choose
# A search must be as sure as most fits to validation people are, within these log odds. On the tuning
# clips, backgrounds rarely pass the upper one.
FOUND_PERCENTILE, FOUND_LOGITS = 20, (1.0, 5.0)
# Views to observe: so many of each image, but more where images are few.
VIEWS_EACH, LEAST_VIEWS = 5, 600


def group_counts(samples: Sequence[Sample], count: int | None) -> list[int]:
    """The numbers of groups above one that `add_groups` tries."""
    most = max(1, min(len(set(map(person_of, split_validation(samples)[0]))), MAX_GROUPS))
    if count is not None and not 1 <= count <= most:
        raise HaartrackError(f"the number of groups can be at most {most} for these people, not {count}")
    return [n for n in (AUTO_COUNTS if count is None else [count]) if 1 < n <= most]


def add_groups(
    model: Model,
    samples: Sequence[Sample],
    count: int | None = None,
    seed: int = 0,
    report: Report = no_report,
) -> Model:
    """`count` None picks the number with the least error on the validation people, which may be no groups."""
    counts = group_counts(samples, count)
    training, validation = split_crops(samples, model.markup, model.stages[-1].features.needs_colour)
    views = max(VIEWS_EACH, LEAST_VIEWS // len(training))
    report("groups", 0)
    with threadpool_limits(1):  # the same result for any number of cores
        model, rng = _without_bias(model, training, validation, views, seed), np.random.default_rng((seed, 1))
        seen = observe(model, training, views, rng)[0]
        unseen, checked = observe(model, validation, views, rng)
        found_logit = float(np.percentile(checked.logits, FOUND_PERCENTILE).clip(*FOUND_LOGITS))
        model = replace(model, appearance=learn_appearance(seen, rng), found_logit=found_logit)
        seen, unseen = (each._replace(features=_describe(model, each.features)) for each in (seen, unseen))
        # Groups learn only how they differ from everybody.
        shared = seen.evidence().correction(GROUP_SHRINKAGE)
        seen, unseen = seen.corrected(shared), unseen.corrected(shared)
        candidates = [model] if count in (None, 1) else []
        for done, groups in enumerate(counts):
            report("groups", (1 + done) / (1 + len(counts)))
            candidates += _with_groups(model, seen, best_partition(seen, seen.features, groups, seed))
    report("groups", 1)
    return min(candidates, key=lambda candidate: _classified_error(candidate, unseen))


def _without_bias(
    model: Model, training: Sequence[Crop], validation: Sequence[Crop], views: int, seed: int
) -> Model:
    """Correct the readout for everybody, where fits settle, if the validation people gain.

    A small bias in one step adds up over a video's many. Removing it first also keeps that gain from
    being credited to groups.
    """
    rng, last = np.random.default_rng(seed), model.stages[-1]
    correction = observe(model, training, views, rng)[1].evidence().correction(GROUP_SHRINKAGE)
    corrected = replace(model, stages=(*model.stages[:-1], replace(last, readout=last.readout + correction)))
    return min(
        (model, corrected),
        key=lambda m: observe(m, validation, views, np.random.default_rng(seed))[1].errors().mean(),
    )


def _describe(model: Model, features: Array) -> Array:
    assert model.appearance
    return np.vstack(
        [model.appearance.describe(part) for part in np.array_split(features, 1 + len(features) // 1000)]
    )


def _with_groups(model: Model, seen: Observations, members: Array) -> list[Model]:
    """One model for each shrinkage."""
    _, members = np.unique(members, return_inverse=True)
    generic, classifier = (
        model.stages[-1].readout,
        export_classifier(group_classifier().fit(seen.features, members)),
    )
    evidence = {str(group + 1): seen.take(members == group).evidence() for group in range(members.max() + 1)}
    readouts = [
        {name: generic + own.correction(shrinkage) for name, own in evidence.items()}
        for shrinkage in SHRINKAGES
    ]
    return [replace(model, groups=groups, classifier=classifier) for groups in readouts]


def _classified_error(model: Model, unseen: Observations) -> float:
    selector = Selector(model, AUTO, ())
    groups = np.array(
        [selector.choose(description, selector.default).group for description in unseen.features]
    )
    errors = unseen.errors()
    for name, readout in model.groups.items():
        errors[groups == name] = unseen.take(groups == name).errors(readout - model.stages[-1].readout)
    return float(errors.mean())
