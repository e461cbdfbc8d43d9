"""Which features each point's objective function relies on (thesis Fig. 5.3)."""

from collections.abc import Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from calibration.evaluation.studies import Case
from calibration.objectives import LearnedObjective
from tracker import Model
from tracker.arrays import Array
from tracker.features.feature_bank import FeatureBank
from tracker.features.kinds import anchor_points
from tracker.kernels.vectors import LANES

_SWAPS = 6


class FeatureUse(NamedTuple):
    measure: str
    kinds: list[str]
    amounts: Array  # (kinds, N)


def feature_use(model: Model, cases: Sequence[Case]) -> FeatureUse:
    """For the last stage."""
    bank = model.stages[-1].features
    if isinstance(bank, FeatureBank) and bank.selected:
        families = [np.array(row) // len(bank.places) for row in bank.selected]
        counts = np.array([np.bincount(own, minlength=len(bank.families)) for own in families]).T
        return FeatureUse(
            "features that the trees selected", [" ".join(map(str, f)) for f in bank.families], counts
        )
    # A joint regressor reads every feature, so what counts is how much its answer depends on each.
    amounts = np.zeros((LANES, model.markup.point_count))
    for case, other in pairwise([*cases[:_SWAPS], cases[0]]):
        objective, stranger = LearnedObjective(model, case.image), LearnedObjective(model, other.image)
        objective.values(case.points)
        stranger.values(other.start)
        step = objective.step
        offsets, features = step.offsets.copy(), step.features.copy()
        for lane, (row, point) in product(range(LANES), enumerate(anchor_points(bank, len(offsets)))):
            step.features[row, lane::LANES] = stranger.step.features[row, lane::LANES]
            step.regress()
            amounts[lane, point] += np.linalg.norm(step.offsets - offsets)
            step.features[row] = features[row]
    kinds = [f"gradient toward {360 * lane // LANES}°" for lane in range(LANES)]
    measure = "change of the offsets when an anchor's features come from another image"
    return FeatureUse(measure, kinds, amounts / (amounts.max() + 1e-12))
