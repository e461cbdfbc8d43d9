"""Examples for the signals: labelled faces, with their points as far off as a fit's are."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from calibration.data.labels.signals import EXPRESSION, PUPILS, ROTATION
from calibration.data.shapes import mirrored
from calibration.examples.augment import photograph
from calibration.progress import Report
from calibration.specialise.signal_network import Inputs
from tracker.arrays import Array, Points
from tracker.face.sides import MIDDLES, Sides
from tracker.model.markup import Markup
from tracker.model.shape_model import to_image, to_model
from tracker.model.signals import RAISED_TO, STABLE_POINTS, TOLD_BY_SIDE
from tracker.source.images import read_image

# A fit's errors, in outer eye distances: each point's own, each contour's, and the jaw's slide along itself.
POINT_NOISE, CONTOUR_NOISE, JAW_SLIDE = 0.008, 0.01, 0.03
# Shut lids pull a fit's eye corners down by about this much, which must not read as a nod.
BLINK_NOISE = 0.012
# A fit stops short, at up to this share of the way to some other face that is turned as far.
SHORTFALL, ALIKE_IN_TURN = 0.4, 200
EYE_DISTANCES_PX = (28, 110)  # at which faces are seen
DEGRADATION = 0.3
_JAW, _EYES, _INNER = slice(0, 17), slice(36, 48), np.r_[8, 17:68]


class Faces(NamedTuple):
    paths: Array
    points: Array  # (M, 68, 2)
    signals: Array  # (M, `COLUMNS`)

    def at(self, rows: Array) -> Faces:
        return Faces(*(each[rows] for each in self))


def similarities(shapes: Array, mean: Points) -> Array:
    """(M, 4): from the stable points' `mean` to each shape's."""
    points, own = shapes[:, STABLE_POINTS] @ (1, 1j), mean @ (1, 1j)
    linear, shift = points @ own.conj() / (own @ own.conj()), points.mean(1)
    return np.column_stack([linear, shift]).view(float).astype(np.float32)


def stable_mean(shapes: Array, markup: Markup) -> Points:
    """Symmetric and upright, with its outer eye corners one unit apart."""
    centred = shapes - shapes[:, STABLE_POINTS].mean(1, keepdims=True)
    mean = (centred / centred.std((1, 2), keepdims=True)).mean(0)
    mean = mean + mirrored(mean, markup)
    return (mean[STABLE_POINTS] / (mean[45, 0] - mean[36, 0])).astype(np.float32)


def _noise(shapes: Array, markup: Markup, rng: Generator) -> Array:
    """For aligned shapes."""
    count = len(shapes)
    noise = rng.standard_normal(shapes.shape, np.float32) * POINT_NOISE
    for contour in markup.contours:
        noise[:, list(contour.points)] += rng.normal(0, CONTOUR_NOISE, (count, 1, 2))
    along = np.gradient(shapes[:, _JAW], axis=1)
    slides = rng.normal(0, JAW_SLIDE, (count, 2)) @ [np.linspace(0, 1, 17), np.linspace(1, 0, 17)]
    noise[:, _JAW] += along * (slides / (np.linalg.norm(along, axis=2) + 1e-6))[..., None]
    noise *= rng.uniform(0, 1.5, (count, 1, 1))
    noise[:, _EYES, 1] += rng.normal(0, BLINK_NOISE, (count, 1))
    return noise


def head_examples(
    faces: Faces, mean: Points, markup: Markup, views: int, rng: Generator
) -> tuple[Inputs, Array]:
    """`views` of each face, and as many of its mirror image."""
    shapes = np.concatenate([faces.points, mirrored(faces.points, markup)])
    vectors = faces.signals[:, ROTATION]
    rotations = Rotation.from_rotvec(np.concatenate([vectors, vectors * (1, -1, -1)]))
    centres, sizes = _centres_and_sizes(shapes, rotations)
    placed = similarities(shapes, mean)
    aligned, inputs, targets = to_model(shapes, placed), [], []
    unslid = _behind_the_head(aligned, rotations, sizes / np.hypot(*placed[:, :2].T))
    for _ in range(views):
        moves = _noise(aligned, markup, rng) + unslid * rng.uniform(-3, 1.3, (len(shapes), 1, 1)).clip(0)
        fitted = to_image(aligned + moves, placed)
        seen = similarities(fitted, mean)
        linear = seen[:, :2] @ (1, 1j)
        upright = Rotation.from_rotvec(np.outer(-np.angle(linear), (0, 0, 1))) * rotations
        centre = to_model(centres[:, None], seen)[:, 0]
        inputs.append(to_model(fitted[:, STABLE_POINTS], seen).reshape(len(shapes), -1))
        targets.append(np.column_stack([upright.as_rotvec(), centre, np.log(sizes / abs(linear))]))
    return Inputs(np.empty((views * len(shapes), 0), np.uint8), np.vstack(inputs)), np.vstack(targets)


def _behind_the_head(aligned: Array, rotations: Rotation, sizes: Array) -> Array:
    """The moves of the far jaw from the visible outline, where our labels have it, to where it really is."""
    across = rotations.apply((1, 0, 0))
    widths = np.median(aligned[:, 16:8:-1, 0] - aligned[:, :8, 0], axis=0) / np.median(sizes)
    gaps = aligned[:, 16:8:-1, 0] - aligned[:, :8, 0] - np.outer(sizes * np.hypot(*across[:, :2].T), widths)
    moves, right_is_far = np.zeros_like(aligned), across[:, 2:] < 0
    moves[:, :8, 0], moves[:, 16:8:-1, 0] = gaps * right_is_far, -gaps * ~right_is_far
    return moves * across[:, 2, None, None] ** 2


def _centres_and_sizes(shapes: Array, rotations: Rotation) -> tuple[Array, Array]:
    """Of one solid head, learned from all the shapes, as it lies in each. The size is its eye distance.

    The outline has no say, as its points slide over a turning head.
    """
    views, middles = rotations.as_matrix()[:, :2], shapes[:, _INNER].mean(1)
    centred = shapes - middles[:, None]
    sizes = centred[:, _INNER, 1].std(1)
    for _ in range(4):
        solid = np.linalg.solve(
            np.einsum("mai,maj->ij", views, views),
            np.einsum("mai,mna->in", views / sizes[:, None, None], centred, optimize=True),
        ).T
        solid /= np.linalg.norm(solid[45] - solid[36])
        seen = solid[_INNER] @ views.transpose(0, 2, 1)
        sizes = (seen * centred[:, _INNER]).sum((1, 2)) / (seen**2).sum((1, 2))
    return middles + sizes[:, None] * (views @ solid.mean(0)), sizes


def side_examples(
    faces: Faces, views: Array, sides: Sides, markup: Markup, rng: Generator, report: Report
) -> tuple[Inputs, Array]:
    """Two for each view of a face. Pupils that are not labelled lie in the middle of the eye."""
    placed = similarities(faces.points, sides.mean)
    aligned, owners = to_model(faces.points, placed), np.repeat(np.arange(len(placed)), views)
    by_turn = np.argsort(aligned[:, 30, 0])
    others = np.argsort(by_turn)[owners] + rng.integers(-ALIKE_IN_TURN, ALIKE_IN_TURN, len(owners))
    shortfall = aligned[by_turn[others.clip(0, len(placed) - 1)]] - aligned[owners]
    shortfall *= SHORTFALL * rng.random((len(owners), 1, 1)) ** 2
    fitted = to_image(aligned[owners] + shortfall + _noise(aligned[owners], markup, rng), placed[owners])

    features = np.empty((len(owners), *sides.features.shape), np.uint8)
    shapes = np.empty((len(owners), *sides.shape.shape), np.float32)
    for row, owner in enumerate(owners):
        if row == 0 or owner != owners[row - 1]:
            image = read_image(faces.paths[owner], grey=True)
            report("signals: reading faces", row / len(owners))
        frame, move = _seen(image, placed[owner], rng)
        sides.read(frame, to_image(fitted[row], move))
        features[row], shapes[row] = sides.features, sides.shape
    report("signals: reading faces", 1.0)

    signals, seen = faces.signals[owners], similarities(fitted, sides.mean)
    pupils = signals[:, PUPILS].reshape(-1, 2, 2)
    pupils = np.where(np.isnan(pupils), faces.points[:, MIDDLES[:2]].mean(2)[owners], pupils)
    offsets = (to_model(pupils, seen) - to_model(fitted[:, MIDDLES[:2]].mean(2), seen)) * [[1, 1], [-1, 1]]
    targets = np.concatenate([offsets, signals[:, EXPRESSION][:, TOLD_BY_SIDE] ** RAISED_TO], axis=2)
    count = 2 * len(owners)
    return Inputs(features.reshape(count, -1), shapes.reshape(count, -1)), targets.reshape(count, -1)


def _seen(image: Array, placed: Array, rng: Generator) -> tuple[Array, Array]:
    """The face at some size through some camera, and the similarity from the image to that picture."""
    eye_distance = float(np.hypot(*placed[:2]))
    left, top = np.maximum(placed[2:] - eye_distance * np.array([1.1, 0.9]), 0).astype(int)
    cut = image[top : top + round(2.4 * eye_distance), left : left + round(2.2 * eye_distance)]
    scale = min(1.0, np.exp(rng.uniform(*np.log(EYE_DISTANCES_PX))) / eye_distance)
    small = cv2.resize(cut, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    move = np.array([scale, 0, (0.5 - left) * scale - 0.5, (0.5 - top) * scale - 0.5], np.float32)
    return photograph(small, DEGRADATION, rng), move
