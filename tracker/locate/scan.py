"""One scan of a region by the detector, from its pyramid to the shapes at which fits start."""

from collections.abc import Sequence
from math import hypot
from typing import NamedTuple

import numpy as np

from tracker.arrays import Array, Image, Points
from tracker.features.cells import window_offsets
from tracker.fit.place import SAME_PLACE, Place
from tracker.locate.boxes import apart_from
from tracker.locate.cascade import surviving_windows
from tracker.locate.changes import Region
from tracker.locate.detection import SAME_VIEW, judged, reviewed, screened
from tracker.locate.pyramid import build_pyramid
from tracker.model.detector import SHAPE, WINDOW_CELLS, WINDOW_OBJECT, Detector

STEPS = 2  # levels an octave; a third gains nothing on the validation scenes
# Reach and ratio between hits on one object; and from a held one, beside which no size would get a place.
SAME_OBJECT, ON_TAKEN = (SAME_PLACE, 3.0), (SAME_PLACE, 1e3)


class Care(NamedTuple):
    """How much each stage lets through to the next: recall against speed."""

    strictness: float  # of the cascade
    screen_logit: float
    judge_logit: float  # for a second look, and after that for a fit
    fit_margin: float  # how far under the model's `found_logit` a sure detector may excuse a fit


class Start(NamedTuple):
    box: Array
    shape: Points  # in the box
    logit: float | None  # the detector's, if it gives one

    @property
    def width(self) -> float:
        return hypot(*self.box[:2].tolist())


class Scan:
    """Its first level suits objects `width` pixels wide."""

    def __init__(self, detector: Detector, frame: Image, region: Region, width: float):
        left, top, right, bottom = region
        self._detector, self._corner = detector, np.array([0, 0, left, top], np.float32)
        self._pyramid = build_pyramid(frame[top:bottom, left:right], width, STEPS)

    def starts(
        self, frame: Image, care: Care, taken: Sequence[Place], quarter_turns: int = 0, least_width: float = 0
    ) -> list[Start]:
        """Outside the `taken` places, best first. The judge sees `frame`, which may be a later one."""
        detector, pyramid = self._detector, self._pyramid
        offsets = window_offsets(pyramid.planes, WINDOW_CELLS, quarter_turns)
        first_level = int(pyramid.layout.scales[:, 0].searchsorted(least_width / WINDOW_OBJECT))
        origins = surviving_windows(detector.cascade, pyramid, offsets, first_level, care.strictness)
        if taken:
            boxes = np.array([(width, 0, x, y) for x, y, width in taken], np.float32) - self._corner
            origins = origins[apart_from(pyramid.boxes(origins, 0), boxes, *ON_TAKEN)]
        if not len(origins):
            return []
        hits = screened(detector.screen, pyramid, origins, quarter_turns).best(care.screen_logit, SAME_VIEW)
        if not len(hits.boxes):
            return []
        hits = judged(detector, frame, hits.boxes + self._corner).best(care.judge_logit, SAME_VIEW)
        if not len(hits.boxes):
            return []
        hits = reviewed(detector, frame, hits).best(care.judge_logit, SAME_OBJECT)
        shapes = detector.mean + (hits.outputs[:, SHAPE] @ detector.modes).reshape(-1, *detector.mean.shape)
        return list(map(Start, hits.boxes, shapes, hits.logits.tolist(), strict=True))
