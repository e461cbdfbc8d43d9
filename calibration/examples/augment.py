"""Renders a labelled image as a camera might have seen it: turned, blinking, relit, covered and degraded."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from calibration.data.crops import Crop
from calibration.data.shapes import closing_parts, mirrored
from calibration.examples.grafts import Grafts
from calibration.examples.warp import warp
from tracker.arrays import Array, Image, Points
from tracker.kernels.compiled import kernel
from tracker.model.markup import Markup
from tracker.model.shape_model import ShapeModel, to_model

CANVAS_WIDTHS = 1.8  # object widths across a view: room for a displaced patch
RARE_MODES = 6  # the leading ones: turns and expressions
MAX_GAPE = 0.22  # object widths added to an opening
# Views are warped less the further their photo is turned, and not at all from here on. Radians.
FLAT_UNTIL = 0.9
MAX_TRIM = 0.12  # object widths a side
_NOISE = np.random.default_rng(0).standard_normal(1 << 20, np.float32)


@dataclass(frozen=True)
class Variation:
    """How far views stray from their photo. Angles are standard deviations; the rest are chances."""

    yaw: float = 0.15  # radians; beyond about twice this the flat warp tears the far cheek
    pitch: float = 0.10
    stretch: float = 0.06
    reshape: float = 0.35  # of each mode's deviation: a slightly different person
    blink: float = 0.12  # photographers discard blinks, so labelled sets have almost none
    wink: float = 0.4  # the share of blinks that shut only one eye
    graft: float = 0.0  # one eye comes from another photo; it needs a set large enough to have shut ones
    gape: float = 0.12  # and few wide-open mouths
    occlusion: float = 0.3
    degradation: float = 0.3
    mirror: float = 0.5
    trim: float = 0.15  # the picture ends closer in, so that a set's tight crop tells nothing
    rarity: float = 3.0  # the rarest shapes are drawn 1 + 2 × this times as often as the mean one


class View(NamedTuple):
    frame: Image  # (height, width, channels), as the feature kernels take it
    points: Points
    labelled: Array  # (N,) bool
    visible: Array  # (N,) bool


class Augmenter:
    """With `one_sided`, views are mirrored so that all turn the same way."""

    def __init__(
        self,
        crops: Sequence[Crop],
        shape_model: ShapeModel,
        markup: Markup,
        variation: Variation,
        one_sided: bool = False,
    ):
        self.crops, self.shape_model, self.markup, self.variation = crops, shape_model, markup, variation
        self._mirror_order, self.one_sided = markup.mirror_order, one_sided
        self._closing, self._rim = closing_parts(markup), list(markup.opening)
        self._grafts = Grafts(crops, markup) if variation.graft and self._closing else None
        self.scenic = [crop for crop in crops if crop.scene is not None]
        _, parameters, shapes = map(
            np.array, zip(*(shape_model.place(crop.points) for crop in crops), strict=True)
        )
        self._gape = _gape_direction(shapes, self._rim) if self._rim else np.zeros(2)
        parameters = (parameters - parameters.mean(0)) / (parameters.std(0) + 1e-6)
        rarity = 0.5 + (parameters[:, :RARE_MODES] ** 2).mean(1).clip(max=self.variation.rarity)
        self._chances_so_far = np.cumsum(rarity * [crop.weight for crop in crops])

    def pick(self, count: int, rng: Generator) -> list[Crop]:
        """Random images by their weights, with rare turns and expressions drawn more often."""
        places = np.searchsorted(self._chances_so_far, rng.random(count) * self._chances_so_far[-1])
        return [self.crops[index] for index in places]

    def view(self, crop: Crop, object_width: float, rng: Generator) -> View:
        """A random view in which the object is about `object_width` pixels wide."""
        similarity = self.shape_model.place(crop.points).similarity
        model_points, variation = to_model(crop.points, similarity), self.variation
        flatness = max(1 - abs(crop.turn) / FLAT_UNTIL, 0)
        gapes = bool(self._rim) and rng.random() < variation.gape * flatness
        blinks = bool(self._closing) and rng.random() < variation.blink
        reshapes = rng.random() < crop.scarcity
        if gapes:
            model_points += self._gape * rng.uniform(0.02, MAX_GAPE)
        if blinks:
            self._blink(model_points, rng)
        strength = rng.uniform(0, 1.5)
        if reshapes:
            model_points = self._reshaped(model_points, strength * flatness, rng)
        roll = rng.normal(0, 0.15)  # the patch undoes it, but meets the pixel grid at an angle
        linear = np.array([[1, roll], [-roll, 1]]) + rng.normal(0, strength * variation.stretch, (2, 2))
        scale = object_width / max(np.ptp(model_points[:, 1]), 1)  # a profile aligns too small
        side = int(CANVAS_WIDTHS * object_width)
        points = (model_points @ (linear * scale) + side / 2).astype(np.float32)

        source, source_points, in_picture = _source(
            crop, np.hypot(*similarity[:2]) > 1.7 * scale, variation.trim, rng
        )
        border = cv2.BORDER_REFLECT if rng.random() < 0.5 else cv2.BORDER_REPLICATE
        triangles = crop.triangles if gapes or blinks or reshapes else None
        image = warp(source, source_points, points, (side, side), triangles, border)
        if gapes:
            _paint_cavity(image, points[self._rim], rng)
        if self._grafts and variation.graft and rng.random() < variation.graft * min(2 * flatness, 1):
            self._grafts.graft(image, points, crop.turn, rng)
        labelled, visible = crop.labelled, crop.visible & in_picture
        if rng.random() < variation.occlusion:
            visible = visible & ~self._occlude(image, points, object_width, rng)
        view = View(photograph(image, variation.degradation, rng), points, labelled, visible)
        return self._mirrored(view) if self.mirrors(crop, rng) else view

    def plain_view(self, crop: Crop) -> View:
        view = View(np.atleast_3d(crop.image), crop.points, crop.labelled, crop.visible)
        return self._mirrored(view) if self.one_sided and crop.turn < 0 else view

    def varying(self, variation: Variation) -> Augmenter:
        other = copy(self)
        other.variation = variation
        return other

    def _mirrored(self, view: View) -> View:
        points, order = mirrored(view.points, self.markup), self._mirror_order
        points[:, 0] += view.frame.shape[1] - 1
        return View(np.atleast_3d(cv2.flip(view.frame, 1)), points, view.labelled[order], view.visible[order])

    def mirrors(self, crop: Crop, rng: Generator) -> bool:
        wanted = crop.turn < 0 if self.one_sided else rng.random() < self.variation.mirror
        return wanted and bool(self.markup.mirror_pairs)

    def _blink(self, points: Points, rng: Generator) -> None:
        parts, share = self._closing, min(rng.uniform(0.3, 1.5), 0.97)
        if rng.random() < self.variation.wink:
            parts = [parts[rng.integers(len(parts))]]
        for moving, resting in parts:
            points[moving] += share * (points[resting] - points[moving])

    def _reshaped(self, points: Points, strength: float, rng: Generator) -> Points:
        variation, shape_model = self.variation, self.shape_model
        if not self.markup.rigid:
            # The leading modes are turns and expressions, which a flat warp would fake badly.
            amounts = np.minimum(
                shape_model.deviations, shape_model.deviations[shape_model.mode_count // 2] * 3
            )
            amounts = amounts * rng.normal(0, strength * variation.reshape, len(amounts))
            points = points + (amounts @ shape_model.modes).reshape(-1, 2)
        turn = rng.normal(0, strength, 2).clip(-2, 2) * (variation.yaw, variation.pitch)
        return points * np.cos(turn) + shape_model.depths[:, None] * np.sin(turn)

    def _occlude(self, image: Image, points: Points, width: float, rng: Generator) -> Array:
        """Paint a blob of another picture over part of the object. Returns which points it covers."""
        centre = points[rng.integers(len(points))] + rng.normal(0, 0.12 * width, 2)
        lengths = width * rng.uniform((0.1, 0.25), (0.5, 0.9))
        outline = (tuple(centre.tolist()), tuple(lengths.tolist()), rng.uniform(0, 180))
        mask = np.zeros(image.shape[:2], np.uint8)
        if rng.random() < 0.5:
            cv2.ellipse(mask, outline, (255,), -1)
        else:
            cv2.fillConvexPoly(mask, cv2.boxPoints(outline).astype(np.int32), (255,))
        other = self.crops[int(rng.integers(len(self.crops)))].image[::-1]
        side = max(1, int(min(other.shape[:2]) * rng.uniform(0, 0.6)))
        top, left = rng.integers(np.array(other.shape[:2]) - side + 1)
        cv2.copyTo(cv2.resize(other[top : top + side, left : left + side], mask.shape), mask, image)
        x, y = points.round().astype(int).clip(0, len(mask) - 1).T
        return mask[y, x] > 0


def photograph(image: Image, chance: float, rng: Generator) -> Image:
    """Uneven light, a tone curve, and by this `chance` blur, noise and compression."""
    if rng.random() < chance:
        image = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.3, 1.4), sigmaY=rng.uniform(0.3, 1.4))
    cells = int(rng.integers(2, 8))
    coarse_light = np.exp(rng.standard_normal((cells, cells), np.float32) * np.float32(rng.uniform(0, 0.4)))
    light = cv2.resize(coarse_light, image.shape[1::-1])
    gain = rng.uniform(0.12, 0.7) if rng.random() < chance / 2 else rng.uniform(0.7, 1.2)
    tones = (255 * gain * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.25))).astype(np.float32)
    noise = gain * rng.uniform(0, 8) if rng.random() < chance else 0.5
    lit = np.empty_like(np.atleast_3d(image), order="C")
    start = rng.integers(len(_NOISE) - image.size)
    _expose(image.reshape(light.size, -1), tones, light.ravel(), _NOISE[start:], noise, lit.reshape(-1))
    if rng.random() < chance / 2:
        jpeg = cv2.imencode(".jpg", lit, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(20, 80))))[1]
        return np.atleast_3d(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_UNCHANGED)))
    return lit


def _source(crop: Crop, halved: bool, trim: float, rng: Generator) -> tuple[Image, Points, Array]:
    """The picture to warp, its points, and which are in it. Halving keeps small views from aliasing."""
    image, points = (cv2.pyrDown(crop.image), crop.points / 2) if halved else (crop.image, crop.points)
    if rng.random() < trim:
        trims = rng.uniform(-MAX_TRIM, MAX_TRIM, 4).clip(0) * np.ptp(points[:, 1])
        left, top, right, bottom = np.minimum(trims, min(image.shape[:2]) // 3).astype(int).tolist()
        image = image[top : len(image) - bottom, left : image.shape[1] - right]
        points = points - np.array([left, top], np.float32)
    return image, points, np.all((points > -1) & (points < image.shape[1::-1]), axis=1)


def _gape_direction(shapes: Array, rim: list[int]) -> Points:
    """How the points move as the opening grows one unit higher and no wider, in the training shapes."""
    sizes = np.ptp(shapes[:, rim], axis=1)
    slopes = np.linalg.lstsq(sizes - sizes.mean(0), (shapes - shapes.mean(0)).reshape(len(shapes), -1))[0]
    return slopes[1].reshape(-1, 2).astype(np.float32)


def _paint_cavity(image: Image, rim: Points, rng: Generator) -> None:
    """Darken the inside of a mouth that the warp opened, but for some teeth and a tongue."""
    (left, top), (right, bottom) = rim.min(0).astype(int).clip(0), rim.max(0).astype(int).clip(0) + 2
    region = np.atleast_3d(image)[top:bottom, left:right]
    if not region.size:
        return
    mask = np.zeros(region.shape[:2], np.uint8)
    cv2.fillPoly(mask, [((rim - (left, top)) * 8).astype(np.int32)], (255,), cv2.LINE_AA, shift=3)
    depth = np.linspace(0, 1, len(mask))[:, None, None]
    shade = rng.uniform(0.05, 0.5) + rng.uniform(0, 0.5) * (depth > rng.uniform(0.5, 1.2))
    teeth = (depth < rng.uniform(-0.3, 0.4)) | (depth > rng.uniform(0.75, 1.5))
    inside = np.where(teeth, rng.uniform(0.9, 1.6), shade) * region.mean((0, 1))
    cover = mask[..., None] * (rng.uniform(0.7, 1) / 255)
    region[:] = (region + cover * (inside - region)).clip(0, 255)


@kernel
def _expose(pixels: Array, tones: Array, light: Array, noise: Array, noise_level: float, out: Array) -> None:
    count, channels = pixels.shape
    for channel in range(channels):
        for i in range(count):
            value = (
                tones[pixels[i, channel]] * light[i] + noise[i] * np.float32(noise_level) + np.float32(0.5)
            )
            out[i * channels + channel] = np.int32(min(max(value, np.float32(0)), np.float32(255)))
