"""Joins tracks into people, across shots and clips. Where in doubt, they stay apart."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tracker.arrays import Array
from tracker.footage.history import History


class Footage(NamedTuple):
    """One source's tracks."""

    source: str
    histories: list[History]
    describer: str  # descriptions compare only where this is the same
    joined: float  # the mean likeness from which two sets of tracks are one person's


@dataclass(frozen=True, eq=False)
class Person:
    id: int
    name: str | None
    tracks: list[tuple[int, History]]  # each with the number of its footage, in order

    @property
    def seconds(self) -> float:
        return sum(history.seconds for _, history in self.tracks)

    @property
    def speaking_seconds(self) -> float:
        return sum(history.speaking_seconds for _, history in self.tracks)

    @property
    def still(self) -> bool:
        return all(history.still for _, history in self.tracks)

    def thumbnail(self, size: int) -> bytes:
        return max((history for _, history in self.tracks), key=lambda h: h.seconds).thumbnails[size]


class _Group(NamedTuple):
    tracks: list[int]
    # (S, 2), in order: when they are on screen. Each is footage + i·seconds, as complex numbers sort by both.
    spans: Array

    def meets(self, other: "_Group") -> bool:
        """Whether the two are ever on screen at once."""
        begun = np.searchsorted(self.spans[:, 0], other.spans[:, 1], "left")
        return bool((begun > np.searchsorted(self.spans[:, 1], other.spans[:, 0], "right")).any())

    def joined(self, other: "_Group") -> "_Group":
        spans = np.sort(np.concatenate([self.spans, other.spans]), axis=0, kind="stable")
        return _Group(self.tracks + other.tracks, spans)


def join_people(footages: Sequence[Footage]) -> list[Person]:
    """In the order in which they first appear."""
    tracks = [(number, history) for number, each in enumerate(footages) for history in each.histories]
    comparable: dict[tuple[str, float], list[_Group]] = defaultdict(list)
    groups: list[_Group] = []
    for index, (number, history) in enumerate(tracks):
        rule = footages[number].describer, footages[number].joined
        alone = _Group([index], number + 1j * np.array(history.spans))
        (groups if history.description is None else comparable[rule]).append(alone)
    for (_, joined), singles in comparable.items():
        descriptions = np.array([tracks[each.tracks[0]][1].description for each in singles], np.float32)
        groups += _linked(singles, descriptions, joined)
    named = sorted(_named(groups, [history for _, history in tracks]), key=lambda each: min(each[0].tracks))
    return [
        Person(number, name, [tracks[index] for index in sorted(group.tracks)])
        for number, (group, name) in enumerate(named)
    ]


def _linked(groups: list[_Group], means: Array, joined: float) -> Iterator[_Group]:
    """Average linkage by a chain of nearest neighbours, which needs no table of all pairs as SciPy's does.

    The mean likeness between two groups is the dot product of their `means`. Both arguments are used up.
    """
    chain: list[int] = []

    def drop(row: int) -> None:
        last = len(groups) - 1
        means[row], groups[row] = means[last], groups[last]
        groups.pop()
        if last in chain:
            chain[chain.index(last)] = row

    while groups:
        chain = chain or [len(groups) - 1]
        row = chain[-1]
        likeness = means[: len(groups)] @ means[row]
        likeness[row] = -np.inf
        while likeness[best := int(likeness.argmax())] >= joined and groups[row].meets(groups[best]):
            likeness[best] = -np.inf
        if likeness[best] < joined:
            yield groups[chain.pop()]
            drop(row)
        elif best in chain:
            del chain[chain.index(best) :]
            sizes = len(groups[best].tracks), len(groups[row].tracks)
            means[best] = (sizes[0] * means[best] + sizes[1] * means[row]) / sum(sizes)
            groups[best] = groups[best].joined(groups[row])
            drop(row)
        else:
            chain.append(best)


def _named(groups: list[_Group], histories: list[History]) -> list[tuple[_Group, str | None]]:
    """A group takes the name that it bears for most of its time, and namesakes become one.

    Of two on screen at once, one is somebody else, so only the one seen longer keeps the name.
    """
    claims, unnamed = [], []
    for group in groups:
        seconds: dict[str | None, float] = defaultdict(float)
        for index in group.tracks:
            seconds[histories[index].name] += histories[index].seconds
        name = max(seconds, key=seconds.__getitem__)
        if name and 2 * seconds[name] > sum(seconds.values()):
            claims.append((seconds[name], name, group))
        else:
            unnamed.append(group)
    bearers: dict[str, _Group] = {}
    for _, name, group in sorted(claims, key=lambda claim: -claim[0]):
        if name not in bearers:
            bearers[name] = group
        elif bearers[name].meets(group):
            unnamed.append(group)
        else:
            bearers[name] = bearers[name].joined(group)
    return [*((group, name) for name, group in bearers.items()), *((group, None) for group in unnamed)]
