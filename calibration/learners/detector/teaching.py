"""Teaches a network on views of the objects, and on the backgrounds that it finds hardest."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from calibration.learners.detector.course import Course
from calibration.learners.detector.crops import Sight
from calibration.learners.detector.network import WindowNetwork
from tracker.arrays import Array
from tracker.model.detector import LOGIT

REDRAWN_AFTER = 100  # steps, by the backgrounds' latest scores
# A background's hardness follows its chance of being accepted. It is drawn by that, plus EASY.
NEW_HARDNESS, EASY = 0.3, 0.03
BOX_UNITS = (0.1, 0.1, 0.1, 0.15)
BOX_PULL, SHAPE_PULL = 0.12, 0.15  # beside 1 for the score


@dataclass(frozen=True)
class Lesson:
    name: str
    sight: Sight
    layers: tuple[tuple[int, int, int], ...]
    steps: tuple[int, int]  # with many objects, and at least
    batch: tuple[int, int]  # objects and backgrounds
    rounds: tuple[float, ...]  # shares of the steps, each begun by mining

    def new_network(self, course: Course, modes: Array) -> WindowNetwork:
        lengths = np.linalg.norm(modes, axis=1)
        units = (1.0, *BOX_UNITS, *np.ones(len(modes)))
        pulls = (1.0, *[BOX_PULL] * len(BOX_UNITS), *(SHAPE_PULL * lengths / lengths.max(initial=0)))
        seed = int(course.rng.integers(1 << 31))
        return WindowNetwork(self.layers, units, pulls, course.scaled(*self.steps), random_state=seed)

    def teach(
        self,
        course: Course,
        network: WindowNetwork,
        share: float,
        backgrounds: Callable[[Array], Array],
        hardness: Array,
    ) -> None:
        """Take that `share` of the steps, and keep `hardness` up to date."""
        (objects, others), steps, outputs = self.batch, round(share * network.total_steps), len(network.units)
        rejections = np.full((others, outputs), np.nan, np.float32)
        rejections[:, LOGIT] = 0
        for start in range(0, steps, REDRAWN_AFTER):
            count, weights = min(REDRAWN_AFTER, steps - start), hardness + EASY
            drawn = course.rng.choice(len(weights), (count, others), p=weights / weights.sum())
            for some, indices in zip(course.draw_objects(count, objects), drawn, strict=True):
                features, targets = course.object_views(some, self.sight)
                features = np.vstack([features, backgrounds(indices)])
                network.partial_fit(features, np.vstack([targets[:, :outputs], rejections]))
                hardness[indices] = (hardness[indices] + expit(network.logits_[objects:])) / 2
            course.report(f"detector's {self.name}", min(network.steps_ / network.total_steps, 0.99))
