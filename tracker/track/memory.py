"""What a track remembers of its face. It stays in memory, and goes with the track."""

from typing import NamedTuple

from tracker.classify.selection import Descriptions
from tracker.model.appearance import unit_vectors


class Memory(NamedTuple):
    """In each way of describing faces that is asked for."""

    age: int  # the track's, in frames, at the last look
    number: int  # of looks
    last: Descriptions
    sums: Descriptions
    means: Descriptions  # those as unit vectors

    def with_look(self, look: Descriptions, age: int) -> Memory:
        sums = {way: self.sums.get(way, 0) + look[way] for way in look}
        return Memory(age, self.number + 1, look, sums, {way: unit_vectors(sums[way]) for way in sums})


NO_MEMORY = Memory(0, 0, {}, {}, {})
