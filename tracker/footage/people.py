"""Joins tracks into people, across shots and clips. Where in doubt, they stay apart."""

from collections import Counter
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


def join_people(footages: Sequence[Footage]) -> list[Person]:
    """In the order in which they first appear."""
    tracks = [(number, history) for number, each in enumerate(footages) for history in each.histories]
    # As complex numbers, times sort by their footage first, so no two footages overlap.
    times = np.array([(complex(n, history.start_s), complex(n, history.end_s)) for n, history in tracks])
    comparable: dict[tuple[str, float], list[int]] = {}
    groups = []
    for index, (number, history) in enumerate(tracks):
        if history.description is None:
            groups.append(np.array([index]))
        else:
            comparable.setdefault((footages[number].describer, footages[number].joined), []).append(index)
    for (_, joined), indices in comparable.items():
        descriptions = np.array([tracks[index][1].description for index in indices], np.float32)
        groups += [np.take(indices, group) for group in _linked(descriptions, times[indices], joined)]
    named = sorted(_named(groups, [history for _, history in tracks], times), key=lambda each: each[0].min())
    return [
        Person(number, name, [tracks[index] for index in np.sort(group)])
        for number, (group, name) in enumerate(named)
    ]


def _linked(descriptions: Array, times: Array, joined: float) -> Iterator[Array]:
    """Average linkage by a chain of nearest neighbours, which needs no table of all pairs.

    The mean likeness between two groups is the dot product of their means. Rows up to `count` are open.
    """
    means, count = descriptions, len(descriptions)
    groups = [np.array([index]) for index in range(count)]
    chain: list[int] = []

    def close(row: int) -> None:
        nonlocal count
        count -= 1
        means[row], groups[row] = means[count], groups[count]
        if count in chain:
            chain[chain.index(count)] = row

    while count:
        chain = chain or [count - 1]
        row = chain[-1]
        likeness = means[:count] @ means[row]
        likeness[row] = -np.inf
        while likeness[best := int(likeness.argmax())] >= joined and _together(
            times, groups[row], groups[best]
        ):
            likeness[best] = -np.inf
        if likeness[best] < joined:
            yield groups[chain.pop()]
            close(row)
        elif best in chain:
            del chain[chain.index(best) :]
            sizes = len(groups[best]), len(groups[row])
            means[best] = (sizes[0] * means[best] + sizes[1] * means[row]) / sum(sizes)
            groups[best] = _merged(times, groups[best], groups[row])
            close(row)
        else:
            chain.append(best)


def _merged(times: Array, first: Array, second: Array) -> Array:
    """A group is kept in order of time."""
    if len(first) < len(second):
        first, second = second, first
    return np.insert(first, np.searchsorted(times[first, 0], times[second, 0]), second)


def _together(times: Array, first: Array, second: Array) -> bool:
    """Whether two groups are ever on screen at once."""
    begun = np.searchsorted(times[first, 0], times[second, 1], "left")
    return bool((begun > np.searchsorted(times[first, 1], times[second, 0], "right")).any())


def _named(groups: list[Array], histories: list[History], times: Array) -> list[tuple[Array, str | None]]:
    """A group takes the name that it bears for most of its time, and namesakes become one.

    Of two on screen at once, one is somebody else, so only the one seen longer keeps the name.
    """
    claims, unnamed = [], []
    for group in groups:
        seconds: Counter[str | None] = Counter()
        for index in group:
            seconds[histories[index].name] += histories[index].seconds  # type: ignore[assignment]
        name, most = seconds.most_common(1)[0]
        if name and 2 * most > seconds.total():
            claims.append((most, name, group))
        else:
            unnamed.append(group)
    bearers: dict[str, Array] = {}
    for _, name, group in sorted(claims, key=lambda claim: -claim[0]):
        if name not in bearers:
            bearers[name] = group
        elif _together(times, bearers[name], group):
            unnamed.append(group)
        else:
            bearers[name] = _merged(times, bearers[name], group)
    return [*((group, name) for name, group in bearers.items()), *((group, None) for group in unnamed)]
