"""The detector's examples of the object: small crops with their boxes and shapes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA

from calibration.learners.detector.boxes import SAME_OBJECT, Photo
from calibration.learners.detector.crops import Crops
from calibration.progress import Report
from tracker.arrays import Array, Points
from tracker.locate.boxes import apart_from
from tracker.model.markup import Markup
from tracker.source.photo import read_image

SHAPE_MODES = 10  # head turn, nod and jaw; finer ones don't show at the judge's size
SMALLEST_BOXED, SHARP_BOXED = 20, 36  # pixels: smaller objects are too blurred to learn from, or count less
SCENE_SHARE = 0.55  # of the draws: scenes show objects as they really come, with their surround
_IN_SCENES = -1


@dataclass(frozen=True, eq=False)
class Objects:
    crops: Crops
    shapes: Array  # (objects, 2, K): the modes' weights, as it is and mirrored; NaN where only boxed
    chances: Array
    mean: Points
    modes: Array


def load_objects(
    photos: dict[Path, Photo],
    boxes: Array,
    shapes: Array,
    sets: Sequence[int],
    markup: Markup,
    report: Report,
) -> Objects:
    """`boxes`, `shapes` and `sets` have a row for each sample."""
    mirrored = shapes[:, markup.mirror_order] * [-1, 1] if markup.mirror_pairs else shapes
    both = np.stack([shapes, mirrored], 1).reshape(2 * len(shapes), -1)
    pca = PCA(min(SHAPE_MODES, *both.shape), svd_solver="covariance_eigh").fit(both)
    deviations = np.sqrt(pca.explained_variance_.clip(1e-6))
    weights = (pca.transform(both) / deviations).reshape(len(shapes), 2, -1)
    weights = np.concatenate([weights, np.full_like(weights[:1], np.nan)])  # the last row is for no shape

    crops = Crops(len(boxes) + sum(len(photo.wanted) for photo in photos.values()))
    rows, origins, sharpness = list[int](), list[int](), list[float]()
    for number, (path, photo) in enumerate(photos.items(), 1):
        labelled, others = boxes[photo.samples], photo.wanted
        others = others[apart_from(others, labelled, *SAME_OBJECT) & (others[:, 0] >= SMALLEST_BOXED)]
        if len(labelled) or len(others):
            crops.add(read_image(path, grey=True)[:, :, None], np.vstack([labelled, others]))
        rows += photo.samples + [-1] * len(others)
        origins += [_IN_SCENES if photo.is_scene else sets[row] for row in photo.samples]
        origins += [_IN_SCENES] * len(others)
        sharpness += [1.0] * len(labelled) + (others[:, 0] / SHARP_BOXED).clip(max=1).tolist()
        report("detector's examples", number / len(photos))
    mean, modes = pca.mean_.reshape(-1, 2), pca.components_ * deviations[:, None]
    arrays = (np.ascontiguousarray(array, np.float32) for array in (mean, modes))
    return Objects(crops, weights[rows].astype(np.float32), _chances(origins, np.square(sharpness)), *arrays)


def _chances(origins: list[int], weights: Array) -> Array:
    """A set counts by the root of its size, so that a small one of rare views is not drowned."""
    names, which, sizes = np.unique(origins, return_inverse=True, return_counts=True)
    shares = np.sqrt(sizes)
    if names[0] == _IN_SCENES and len(names) > 1:
        shares[0] = min(shares[1:].sum() * SCENE_SHARE / (1 - SCENE_SHARE), sizes[0])
    chances = weights * (shares / np.bincount(which, weights))[which]
    return chances / chances.sum()
