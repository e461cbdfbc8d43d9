"""Boosts the rejection cascade's trees, a few stages at a time, on ever harder backgrounds."""

import numpy as np
from numpy.random import Generator
from sklearn.tree import DecisionTreeClassifier

from tracker.arrays import Array
from tracker.model.detector import LEAVES, MAX_LEAF, SPLITS, STAGE_TREES, Cascade

LEAF_UNIT = 1 / 40  # of half the log odds
SHRINKAGE = 0.8
FEATURE_SHARE = 0.25  # that a split chooses from
# Of the objects' views. An object has several windows, so far fewer objects than views are lost.
LOST_IN_A_STAGE = 0.004

_NO_SPLITS = np.zeros((0, STAGE_TREES, SPLITS))
NO_CASCADE = Cascade(_NO_SPLITS, _NO_SPLITS, np.zeros((0, STAGE_TREES, LEAVES)), np.zeros(0))


def add_stages(
    cascade: Cascade, objects: Array, backgrounds: Array, stages: int, draws: int, rng: Generator
) -> Cascade:
    """Real AdaBoost, by scikit-learn's trees on `draws` windows that are drawn by weight.

    scikit-learn's own ensembles can't go on with other backgrounds, nor drop the windows that were rejected.
    """
    windows = np.vstack([objects, backgrounds])
    columns, is_object = np.ascontiguousarray(windows.T), np.arange(len(windows)) < len(objects)
    totals, alive = np.zeros(len(windows)), np.ones(len(windows), bool)
    features, thresholds, leaves, floors = (list(array) for array in vars(cascade).values())
    for stage, floor in enumerate(floors):
        for tree in zip(features[stage], thresholds[stage], leaves[stage], strict=True):
            totals += tree[2][_leaf_indices(columns, *tree[:2])]
        alive &= totals > floor
    for _ in range(stages):
        trees = []
        for _ in range(STAGE_TREES):
            # Rejected backgrounds still count, by their small weights, so that there always are some.
            weights = np.exp(np.where(is_object, -totals, totals) * LEAF_UNIT) * (alive | ~is_object)
            weights /= 2 * np.where(is_object, weights[is_object].sum(), weights[~is_object].sum())
            drawn, counts = np.unique(rng.choice(len(windows), draws, p=weights), return_counts=True)
            tree = DecisionTreeClassifier(
                max_depth=3, max_features=FEATURE_SHARE, random_state=rng.integers(1 << 31)
            )
            splits = _splits(tree.fit(windows[drawn], is_object[drawn], counts))
            indices = _leaf_indices(columns, *splits)
            sums = np.bincount(indices + LEAVES * is_object, weights, 2 * LEAVES) + 1 / draws
            values = SHRINKAGE * np.log(sums[LEAVES:] / sums[:LEAVES]) / 2 / LEAF_UNIT
            trees.append((*splits, values.round().clip(-MAX_LEAF, MAX_LEAF)))
            totals += trees[-1][2][indices]
        for table, new in zip((features, thresholds, leaves), zip(*trees, strict=True), strict=True):
            table.append(new)
        floors.append(np.floor(np.quantile(totals[alive & is_object], LOST_IN_A_STAGE)) - 1)
        alive &= totals > floors[-1]
    return Cascade(*map(np.array, (features, thresholds, leaves, floors)))


def _splits(classifier: DecisionTreeClassifier) -> tuple[Array, Array]:
    """Features and thresholds, in the cascade's order. Where the tree ends early, all go one way."""
    tree, nodes = classifier.tree_, [0]
    features, thresholds = np.zeros(SPLITS, int), np.full(SPLITS, 127)
    for split in range(SPLITS):
        node = nodes[split]
        if tree.children_left[node] < 0:
            nodes += [node, node]
        else:
            features[split], thresholds[split] = tree.feature[node], tree.threshold[node]
            nodes += [tree.children_left[node], tree.children_right[node]]
    return features, thresholds


def _leaf_indices(columns: Array, features: Array, thresholds: Array) -> Array:
    high = (columns[features] > thresholds[:, None].astype(np.uint8)).view(np.uint8)
    second = np.where(high[0], high[2], high[1])
    third = np.where(high[0], np.where(second, high[6], high[5]), np.where(second, high[4], high[3]))
    return 4 * high[0] + 2 * second + third
