"""The learned part of telling who speaks."""

from dataclasses import dataclass

import numpy as np

from tracker.arrays import Array
from tracker.errors import require
from tracker.model.graph import Graph

# The widths of the series that tracker.footage.speech_cues gives.
CHANGES, LIP_CUES, SOUND_CUES = 12, 9, 6


@dataclass(frozen=True, eq=False)
class Speech:
    # The mixes of the lips' movements and of the sound's changes that go together best.
    lip_projection: Array  # (CHANGES, K)
    sound_projection: Array  # (CHANGES, K)
    # Classifiers from `cues` (T, C) to `probabilities` (T, 2).
    by_lips: Graph
    by_both: Graph  # its cues are the log odds by the lips, then the sound's

    def validate(self, point_count: int) -> None:
        parts = self.lip_projection.shape[-1]
        shapes = self.lip_projection.shape, self.sound_projection.shape
        require(shapes == ((CHANGES, parts),) * 2, "its speech model is misshapen")
        for graph, cues in ((self.by_lips, LIP_CUES), (self.by_both, 1 + SOUND_CUES)):
            chances = graph.run(cues=np.zeros((3, cues), np.float32))["probabilities"]
            require(chances.shape == (3, 2), "its speech model is misshapen")


def log_odds(classifier: Graph, cues: Array) -> Array:
    """(T,)."""
    chances = classifier.run(cues=cues.astype(np.float32))["probabilities"] + 1e-6
    return np.log(chances[:, 1] / chances[:, 0])
