"""Specialises a readout: ridge regression of what the generic function gets wrong on its own embedding."""

from dataclasses import dataclass

import numpy as np

from tracker.arrays import Array


@dataclass(frozen=True)
class Evidence:
    """Sums over examples, so that sets of them can be added and taken away."""

    gram: Array  # (E, E)
    cross: Array  # (E, 2N)

    @classmethod
    def of(cls, embeddings: Array, misses: Array, weights: Array | float = 1.0) -> Evidence:
        """`misses` (B, N, 2) lead from where the generic function put each point to where it belongs."""
        weighted = embeddings.T.astype(np.float64) * weights
        return cls(weighted @ embeddings, weighted @ misses.reshape(-1, 2 * misses.shape[1]))

    def __add__(self, other: Evidence) -> Evidence:
        return Evidence(self.gram + other.gram, self.cross + other.cross)

    def __sub__(self, other: Evidence) -> Evidence:
        return Evidence(self.gram - other.gram, self.cross - other.cross)

    def correction(self, shrinkage: float) -> Array:
        """(E, 2N), to add to the readout. `shrinkage` pulls the sum toward the generic function."""
        return np.linalg.solve(self.gram + shrinkage * np.eye(len(self.gram)), self.cross).astype(np.float32)
