"""Joins tracks into people, across shots and clips. Where in doubt, they stay apart."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tracker.arrays import Array
from tracker.footage.history import History
from tracker.model.appearance import Likenesses

# A face has a look-alike among n others n times as often as among one. So that about one track in 300 has,
# these many are held to the likenesses that let through 1 in 10,000, 100,000 and a million strangers.
_CROWDS = (30, 300, 3000)
_MUCH_SMALLER = 0.8  # a crowd that shrinks by less needs about the same likeness as before


class Footage(NamedTuple):
    """One source's tracks."""

    source: str
    histories: list[History]
    describer: str  # descriptions compare only where this is the same
    same: Likenesses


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

    def meets(self, other: _Group) -> bool:
        """Whether the two are ever on screen at once."""
        begun = np.searchsorted(self.spans[:, 0], other.spans[:, 1], "left")
        return bool((begun > np.searchsorted(self.spans[:, 1], other.spans[:, 0], "right")).any())

    def joined(self, other: _Group) -> _Group:
        spans = np.sort(np.concatenate([self.spans, other.spans]), axis=0, kind="stable")
        return _Group(self.tracks + other.tracks, spans)


def join_people(footages: Sequence[Footage]) -> list[Person]:
    """Within each footage, then across them. People come in the order in which they first appear."""
    tracks = [(number, history) for number, each in enumerate(footages) for history in each.histories]
    histories = [history for _, history in tracks]
    groups: list[_Group] = []
    within: dict[int, list[_Group]] = defaultdict(list)
    for index, (number, history) in enumerate(tracks):
        alone = _Group([index], number + 1j * np.array(history.spans))
        (groups if history.description is None else within[number]).append(alone)
    across: dict[tuple[str, Likenesses], list[_Group]] = defaultdict(list)
    for number, singles in within.items():
        _, _, describer, same = footages[number]
        across[describer, same] += _joined(singles, histories, same)
    for (_, same), people in across.items():
        groups += _joined(people, histories, same) if len(within) > 1 else people
    named = sorted(_named(groups, histories), key=lambda each: min(each[0].tracks))
    return [
        Person(number, name, [tracks[index] for index in sorted(group.tracks)])
        for number, (group, name) in enumerate(named)
    ]


def _joined(groups: list[_Group], histories: list[History], same: Likenesses) -> list[_Group]:
    """Many tracks may prove to be few people, among whom a lesser likeness is enough."""
    count, groups = len(groups), list(_linked(groups, histories, same))
    return _joined(groups, histories, same) if len(groups) < _MUCH_SMALLER * count else groups


def _linked(groups: list[_Group], histories: list[History], same: Likenesses) -> Iterator[_Group]:
    """Average linkage by a chain of nearest neighbours, which needs no table of all pairs as SciPy's does.

    The mean likeness between two groups is the dot product of their means. `groups` is used up.
    """
    steps = np.maximum.accumulate([same.across_cut, same.joined, same.named])
    joined = np.interp(np.log(len(groups)), np.log(_CROWDS), steps)
    looks = (np.array([histories[index].description for index in group.tracks]) for group in groups)
    means = np.array([each.mean(axis=0) for each in looks], np.float32)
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
