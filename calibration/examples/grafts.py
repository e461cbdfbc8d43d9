"""Gives a view one eye from another photo.

In photos both eyes are nearly always equally open, so a learner would read each from the other.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from calibration.data.crops import Crop
from calibration.data.shapes import closing_parts
from tracker.arrays import Image, Points
from tracker.model.markup import Markup

NEAR_IN_TURN = 60  # a donor is among this many photos on either side, in the order of their turn
SHUT_SHARE = 0.04  # of the photos, those with the narrowest eyes; half of the donors are from them
# The graft, in lengths of the eye: how far it reaches along and across, and from what share of that it fades.
REACH, FADING_FROM = np.array([0.95, 0.55]), 0.65


class Grafts:
    def __init__(self, crops: Sequence[Crop], markup: Markup):
        self._parts = [
            list(contour.points)
            for moving, _ in closing_parts(markup)
            for contour in markup.contours
            if moving[0] in contour.points
        ]
        shapes, (moving, resting) = (
            np.array([crop.points for crop in crops]),
            np.array(markup.closing_pairs).T,
        )
        gaps = np.linalg.norm(shapes[:, moving] - shapes[:, resting], axis=2).mean(1) / np.ptp(
            shapes[..., 1], axis=1
        )
        shut = [crops[row] for row in np.argsort(gaps)[: 1 + int(SHUT_SHARE * len(crops))]]
        self._donors = [sorted(each, key=lambda crop: crop.turn) for each in (crops, shut)]
        self._turns = [np.array([crop.turn for crop in each]) for each in self._donors]

    def graft(self, image: Image, points: Points, turn: float, rng: Generator) -> None:
        """Changes the image and the eye's points in place."""
        kind, part = rng.integers(2), self._parts[rng.integers(len(self._parts))]
        place = np.searchsorted(self._turns[kind], turn) + rng.integers(-NEAR_IN_TURN, NEAR_IN_TURN)
        donor = self._donors[kind][np.clip(place, 0, len(self._turns[kind]) - 1)]
        own, theirs = points[part] @ (1, 1j), donor.points[part] @ (1, 1j)
        first, last = divmod(np.abs(own[:, None] - own).argmax(), len(own))  # the corners
        span, centre = own[last] - own[first], (own[last] + own[first]) / 2
        if min(abs(span), abs(theirs[last] - theirs[first])) < 3 or not donor.visible[part].all():
            return
        linear = span / (theirs[last] - theirs[first])
        shift = own[first] - linear * theirs[first]

        reach = abs(span) * REACH.max()
        left, top, right, bottom = np.clip(
            [centre.real - reach, centre.imag - reach, centre.real + reach, centre.imag + reach],
            0,
            len(image),
        ).astype(int)
        region = np.atleast_3d(image)[top:bottom, left:right]
        if not region.size:
            return
        source = (
            donor.image if abs(linear) > 0.7 else cv2.GaussianBlur(donor.image, (5, 5), 0.4 / abs(linear))
        )
        matrix = np.array(
            [[linear.real, -linear.imag, shift.real - left], [linear.imag, linear.real, shift.imag - top]]
        )
        eye = np.atleast_3d(
            cv2.warpAffine(source, matrix, region.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
        )
        offsets = (np.arange(left, right) + 1j * np.arange(top, bottom)[:, None] - centre) / span
        cover = ((1 - np.hypot(offsets.real / REACH[0], offsets.imag / REACH[1])) / (1 - FADING_FROM)).clip(
            0, 1
        )
        cover, rim = cover[..., None], (cover * (1 - cover))[..., None]
        gain = ((rim * region).sum((0, 1)) + 1) / (
            (rim * eye).sum((0, 1)) + 1
        )  # the skin around it must match
        region[:] = (region + cover * (eye * gain - region)).clip(0, 255)
        moved = linear * theirs + shift
        points[part] = np.column_stack([moved.real, moved.imag])
