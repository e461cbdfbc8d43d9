"""Gives a generic model its groups: a function for each, and the classifier that picks one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from calibration.appearance import learn_appearance
from calibration.export import export_classifier
from calibration.labels import Sample
from calibration.observations import Observations, observe
from calibration.partition import GROUP_SHRINKAGE, best_partition, group_classifier
from calibration.train import Report, no_report, split_crops
from tracker.arrays import Array
from tracker.classify.selection import AUTO, Selector
from tracker.errors import HaartrackError
from tracker.model.model import Model

AUTO_COUNTS = (2, 3, 4, 6)
MAX_GROUPS = 32
# Views to observe: so many of each image, but more where images are few.
VIEWS_EACH, LEAST_VIEWS = 5, 600


def add_groups(
    model: Model,
    samples: Sequence[Sample],
    count: int | None = None,
    seed: int = 0,
    report: Report = no_report,
) -> Model:
    """`count` None picks the number with the least error on the validation people, which may be no groups."""
    training, validation = split_crops(samples, model.markup, model.stages[-1].features.needs_colour)
    people = len({crop.person for crop in training})
    if count is not None and not 1 <= count <= min(people, MAX_GROUPS):
        raise HaartrackError(
            f"{people} training people can form 1 to {min(people, MAX_GROUPS)} groups, not {count}"
        )
    rng, views = np.random.default_rng(seed), max(VIEWS_EACH, LEAST_VIEWS // len(training))
    report("groups", 0)
    with threadpool_limits(1):  # the same result for any number of cores
        seen, unseen = observe(model, training, views, rng), observe(model, validation, views, rng)
        appearance = learn_appearance(seen, rng)
        model = replace(model, appearance=appearance)
        seen, unseen = (o._replace(features=_describe(model, o.features)) for o in (seen, unseen))
        # What one correction for everybody gains belongs to the generic function, not to groups.
        shared = seen.evidence().correction(GROUP_SHRINKAGE)
        if unseen.errors(shared).mean() < unseen.errors().mean():
            last = model.stages[-1]
            model = replace(model, stages=(*model.stages[:-1], replace(last, readout=last.readout + shared)))
            seen, unseen = seen.corrected(shared), unseen.corrected(shared)
        counts = [n for n in AUTO_COUNTS if n <= people] if count is None else [count] * (count > 1)
        candidates = [] if counts and count else [model]
        for done, groups in enumerate(counts):
            report("groups", (1 + done) / (1 + len(counts)))
            candidates.append(_with_groups(model, seen, best_partition(seen, seen.features, groups, seed)))
    report("groups", 1)
    return min(candidates, key=lambda candidate: _classified_error(candidate, unseen))


def _describe(model: Model, features: Array) -> Array:
    assert model.appearance
    return np.vstack(
        [model.appearance.describe(part) for part in np.array_split(features, 1 + len(features) // 1000)]
    )


def _with_groups(model: Model, seen: Observations, members: Array) -> Model:
    _, members = np.unique(members, return_inverse=True)
    generic = model.stages[-1].readout
    groups = {
        str(group + 1): generic + seen.take(members == group).evidence().correction(GROUP_SHRINKAGE)
        for group in range(members.max() + 1)
    }
    return replace(
        model, groups=groups, classifier=export_classifier(group_classifier().fit(seen.features, members))
    )


def _classified_error(model: Model, unseen: Observations) -> float:
    selector = Selector(model, AUTO, ())
    groups = np.array(
        [selector.choose(description, selector.default).group for description in unseen.features]
    )
    errors = unseen.errors()
    for name, readout in model.groups.items():
        errors[groups == name] = unseen.take(groups == name).errors(readout - model.stages[-1].readout)
    return float(errors.mean())
