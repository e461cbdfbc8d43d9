"""Lays out the features that tell people apart, in pairs that are each other's mirror image."""

import numpy as np

from tracker.arrays import Array, Points
from tracker.features.gradient_boxes import GradientBoxes
from tracker.kernels.vectors import LANES
from tracker.model.appearance import Folding
from tracker.model.markup import Markup

# For the fine and the coarse features: the face's width and the boxes' edges in the patch, and the least
# gap between anchors in face widths. More or finer boxes gain nothing on validation people.
FINE, COARSE = (88, (-9, -4, 0, 4, 9), 0.07), (44, (-8, -4, 0, 4, 8), 0.19)
SPREAD = 1.2  # the widths that a face's points may span


def folded_features(mean: Points, markup: Markup) -> tuple[GradientBoxes, Folding]:
    mirror = np.array(markup.mirror_order)
    fine, coarse = (
        GradientBoxes(int(SPREAD * width + 2 * edges[-1]), width, edges, _anchors(mean, mirror, gap))
        for width, edges, gap in (FINE, COARSE)
    )
    twins = _twins(fine, mean, mirror), len(fine.anchors) * fine.count + _twins(coarse, mean, mirror)
    return fine, Folding(coarse, np.ascontiguousarray(np.hstack(twins), np.int32))


def _anchors(mean: Points, mirror: Array, gap: float) -> tuple[int, ...]:
    """Each comes with its partner. Those on the middle line go first, and then those nearest the centre."""
    kept: set[int] = set()
    for point in np.lexsort((np.hypot(*mean.T).round(3), mirror != np.arange(len(mean)))).tolist():
        if all(np.hypot(*(mean[point] - mean[other])) >= gap for other in kept):
            kept |= {point, int(mirror[point])}
    return tuple(sorted(kept))


def _twins(features: GradientBoxes, mean: Points, mirror: Array) -> Array:
    """(2, half the features). A mirror swaps the anchors, each row's boxes, and the gradients' directions."""
    anchors, side = list(features.anchors), len(features.edges) - 1
    numbers = np.arange(len(anchors) * features.count).reshape(-1, side, side, LANES)
    partners = [anchors.index(mirror[anchor]) for anchor in anchors]
    images = numbers[partners][:, :, ::-1][..., (LANES // 2 - np.arange(LANES)) % LANES]
    # A box is on its anchor's side, unless that lies on the middle line.
    across = (mean[anchors, 0] - mean[mirror[anchors], 0])[:, None] + 1e-4 * (
        np.arange(side) - (side - 1) / 2
    )
    left = np.broadcast_to(across[:, None, :, None] < 0, numbers.shape)
    return np.array([numbers[left], images[left]])
