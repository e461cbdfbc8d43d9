"""Searches for the partition of people with the least held-out fitting error (the thesis's Eq. 4.1)."""

from collections.abc import Iterator
from functools import cache, reduce
from operator import add

import numpy as np
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression

from calibration.specialise.observations import Observations
from tracker.arrays import Array

EXHAUSTIVE_PEOPLE = 7  # 877 partitions, of 127 different groups
FOLDS, ROUNDS = 3, 6
# The ridge penalty on a group's correction. A group then needs a few hundred views to move far.
GROUP_SHRINKAGE = 1000.0


def group_classifier() -> LogisticRegression:
    return LogisticRegression(C=3.0, max_iter=300)


def best_partition(observations: Observations, descriptions: Array, count: int, seed: int) -> Array:
    """(B,): each row's group, from 0. A group that nobody prefers may end up empty."""
    _, people = np.unique(observations.people, return_inverse=True)
    if people.max() < EXHAUSTIVE_PEOPLE:
        return _try_all(observations, people, count)[people]
    return _alternate(observations, descriptions, people, count, seed)[people]


def held_out_errors(observations: Observations, members: Array, folds: Array) -> Array:
    """(B,): each row's error under a correction learned from the `members` outside its own fold."""
    parts = [observations.take(members & (folds == fold)).evidence() for fold in range(FOLDS)]
    whole, errors = reduce(add, parts), np.empty(len(folds))
    for fold, part in enumerate(parts):
        rows = folds == fold
        errors[rows] = observations.take(rows).errors((whole - part).correction(GROUP_SHRINKAGE))
    return errors


def group_error(observations: Observations, members: Array) -> float:
    """The sum of the members' errors, each under a correction learned from other people among them."""
    if not members.any():
        return 0.0
    own = observations.take(members)
    folds = np.unique(own.people, return_inverse=True)[1] % FOLDS
    return float(held_out_errors(own, np.ones(len(folds), bool), folds).sum())


def _try_all(observations: Observations, people: Array, count: int) -> Array:
    """As in the thesis, each person is tested on other images of their own."""
    folds = np.empty(len(people), int)
    for person in range(people.max() + 1):
        rows = np.flatnonzero(people == person)
        folds[rows] = np.arange(len(rows)) * FOLDS // len(rows)

    @cache
    def own_error(group: tuple[int, ...]) -> float:
        members = np.isin(people, group)
        return float(held_out_errors(observations, members, folds)[members].sum())

    def total_error(groups: Array) -> float:
        return sum(own_error(tuple(np.flatnonzero(groups == group))) for group in range(count))

    return min(map(np.array, partitions(people.max() + 1, count)), key=total_error)


def partitions(people: int, count: int, start: tuple[int, ...] = ()) -> Iterator[tuple[int, ...]]:
    """Every way to put people into exactly `count` unnamed groups."""
    used = max(start, default=-1) + 1
    if len(start) < people:
        for group in range(min(used + 1, count)):
            yield from partitions(people, count, (*start, group))
    elif used == count:
        yield start


def _alternate(
    observations: Observations, descriptions: Array, people: Array, count: int, seed: int
) -> Array:
    """Learn each group's function, then move each person to the one that fits them best, and repeat.

    Left alone, that sorts people by the slips in their labels, which no classifier can see. So each
    round keeps only the part of the assignment that can be told from a person's appearance.
    """
    looks, rows = _sum_by(people, descriptions), np.bincount(people)
    looks /= np.linalg.norm(looks, axis=1, keepdims=True)
    groups = KMeans(count, n_init=3, random_state=seed).fit_predict(looks)
    best, least = groups, np.inf
    for _ in range(ROUNDS):
        errors = [held_out_errors(observations, groups[people] == g, people % FOLDS) for g in range(count)]
        by_person = _sum_by(people, np.column_stack(errors)) / rows[:, None]
        total = by_person[np.arange(len(groups)), groups].mean()
        if total < least:
            best, least = groups, total
        preferred = by_person.argmin(1)
        if len(set(preferred)) < 2:
            break
        groups = group_classifier().set_params(class_weight="balanced").fit(looks, preferred).predict(looks)
    return best


def _sum_by(people: Array, values: Array) -> Array:
    sums = np.zeros((people.max() + 1, values.shape[1]))
    np.add.at(sums, people, values)
    return sums
