"""The detector's boxes, from shapes and from the upright boxes of scenes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from sklearn.linear_model import LinearRegression

from calibration.data.labels import Sample
from calibration.data.labels.scenes import Scene
from tracker.arrays import Array
from tracker.locate.boxes import NO_BOXES, apart_from
from tracker.model.markup import Markup

SAME_OBJECT = (0.35, 1.7)  # reach and ratio between a scene's box and that of a sample
LEAST_PAIRS = 20  # objects with both, to learn how the two differ


@dataclass
class Photo:
    samples: list[int] = field(default_factory=list)
    is_scene: bool = False
    boxed: Array = field(default_factory=NO_BOXES.copy)  # every object of a scene
    wanted: Array = field(default_factory=NO_BOXES.copy)  # those that it does not ignore


def boxes_of(shapes: Array, markup: Markup) -> tuple[Array, Array]:
    """For whole shapes (M, N, 2): their boxes, turned as they are from the mean, and the shapes in them."""
    points = shapes[..., 0] + 1j * shapes[..., 1]
    centred = points - points.mean(1, keepdims=True)
    mean = (centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-6)).mean(0)
    if markup.mirror_pairs:
        mean = mean - mean[markup.mirror_order].conj()
    turns = np.exp(1j * np.angle(centred @ mean.conj()))[:, None]
    upright = (points / turns).view(points.real.dtype).reshape(shapes.shape)
    low, high = upright.min(1, keepdims=True), upright.max(1, keepdims=True)
    centres, widths = (low + high) / 2, (high - low).max(2, keepdims=True).clip(1)
    boxes = np.hstack([turns * widths[:, 0], turns * (centres[..., 0] + 1j * centres[..., 1])])
    return boxes.astype(np.complex64).view(np.float32), (upright - centres) / widths


def gather_photos(samples: Sequence[Sample], boxes: Array, scenes: Sequence[Scene]) -> dict[Path, Photo]:
    """`boxes` are the samples'. Objects that have both kinds show how to turn a scene's box into ours."""
    photos = defaultdict[Path, Photo](Photo)
    for row, sample in enumerate(samples):
        photos[sample.image_path.resolve()].samples.append(row)
    of_scenes, aspects, paired, changes = [photos[scene.image_path.resolve()] for scene in scenes], [], [], []
    for scene, photo in zip(scenes, of_scenes, strict=True):
        corners, sizes = scene.boxes[:, :2], scene.boxes[:, 2:].clip(1)
        widths = sizes.max(1, keepdims=True)
        photo.is_scene, photo.boxed = True, np.hstack([widths, 0 * widths, corners + (sizes - 1) / 2])
        aspects.append(np.log(sizes[:, :1] / sizes[:, 1:]))
        for box in boxes[photo.samples]:
            for index in np.flatnonzero(~apart_from(photo.boxed, box[None], *SAME_OBJECT))[:1]:
                width, _, x, y = photo.boxed[index]
                paired.append(aspects[-1][index])
                changes.append(np.array([np.hypot(*box[:2]), box[2] - x, box[3] - y]) / width)
    regression = LinearRegression().fit(paired, changes) if len(paired) >= LEAST_PAIRS else None
    usual = (np.min(paired), np.max(paired)) if regression else None
    for scene, photo, aspect in zip(scenes, of_scenes, aspects, strict=True):
        if regression and usual:
            change = aspect.clip(*usual) @ regression.coef_.T + regression.intercept_
            photo.boxed[:, 2:] += change[:, 1:] * photo.boxed[:, :1]
            photo.boxed[:, 0] *= change[:, 0]
        photo.wanted = photo.boxed[~scene.ignored]
    return dict(photos)
