"""Mines the backgrounds that the network takes for its object.

A fit on a background soon stops moving, just as a good one does. So the confidence has to learn
from backgrounds on which the fit has settled, and most from those that still fool it.
"""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from calibration.examples.augment import View
from calibration.examples.source import Batch, ExampleSource
from calibration.learners.joint.network import JointRegressor

FOLLOWED, KEPT = 24, 10  # backgrounds fitted in each round, and the most convincing of them, which go on
MAX_STEPS = 6


def decoys(network: JointRegressor, source: ExampleSource, rng: Generator) -> Iterator[Batch]:
    crops = source.augmenter.crops
    followed: list[tuple[View, int]] = []
    while True:
        fresh = rng.integers(len(crops), size=FOLLOWED - len(followed))
        followed += [(source.background_view(crops[index], rng), 0) for index in fresh]
        views = [view for view, _ in followed]
        batch, moved = source.read(views, [view.points for view in views])
        shapes = moved(network.predict(batch.readings))
        best = np.argsort(-network.predict_logits(batch.readings)[:, 0], kind="stable")[:KEPT]
        yield batch.take(best)
        followed = [
            (views[index]._replace(points=shapes[index]), followed[index][1] + 1)
            for index in best
            if followed[index][1] < MAX_STEPS
        ]
