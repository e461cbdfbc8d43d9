"""One scan of a picture: the cascade, then the screen on its survivors, then the judge on the best."""

import sys
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from tracker.arrays import Array, Image
from tracker.features.cells import mirror_windows, read_tiles, read_windows, sample_tiles, window_offsets
from tracker.locate.boxes import best_distinct, corrected
from tracker.locate.pyramid import Pyramid
from tracker.model.detector import (
    CORRECTION,
    JUDGE_CELLS,
    JUDGE_OBJECT,
    LOGIT,
    SHAPE,
    WINDOW_CELLS,
    Detector,
    network_outputs,
)
from tracker.model.graph import Graph

# Batches that stay in the cache, and bound the memory on a huge picture.
SCREEN_BATCH, JUDGE_BATCH = 512, 16
# (reach, ratio) within which two boxes would show the judge the same thing.
SAME_VIEW = (0.25, 1.45)


class Hits(NamedTuple):
    boxes: Array  # (B, 4)
    outputs: Array  # (B, ...): of the network that last saw them

    @property
    def logits(self) -> Array:
        return self.outputs[:, LOGIT]

    def only(self, which: Array) -> Hits:
        return Hits(self.boxes[which], self.outputs[which])

    def best(self, least_logit: float, nearness: tuple[float, float], most: int = sys.maxsize) -> Hits:
        """Best first, without those that are near a better one."""
        good = np.flatnonzero(self.logits > least_logit)
        order = good[np.argsort(-self.logits[good], kind="stable")]
        return self.only(best_distinct(self.boxes, order, *nearness, most))


def screened(screen: Graph, pyramid: Pyramid, origins: Array, quarter_turns: int) -> Hits:
    offsets = window_offsets(pyramid.planes, WINDOW_CELLS, quarter_turns)
    batches = (read_windows(pyramid.planes, some, offsets) for some in _batches(origins, SCREEN_BATCH))
    return _hits(screen, pyramid.boxes(origins, quarter_turns), batches, 0)


def judged(detector: Detector, frame: Image, boxes: Array) -> Hits:
    return _hits(detector.judge, boxes, _close_views(frame, boxes), len(detector.modes))


def reviewed(detector: Detector, frame: Image, hits: Hits) -> Hits:
    """The judge's hits, judged again on their corrected boxes and in a mirror. The log odds are the mean."""
    views, modes = list(_close_views(frame, hits.boxes)), len(detector.modes)
    looks = [hits, _hits(detector.judge, hits.boxes, views, modes)]
    if detector.mirrors:
        looks.append(_hits(detector.judge, hits.boxes, map(mirror_windows, views), modes))
    looks[1].outputs[:, LOGIT] = sum(look.logits for look in looks) / len(looks)
    return looks[1]


def _close_views(frame: Image, boxes: Array) -> Iterator[Array]:
    for some in _batches(boxes, JUDGE_BATCH):
        yield read_tiles(sample_tiles(frame, some, JUDGE_CELLS, JUDGE_OBJECT))


def _batches(items: Array, size: int) -> Iterator[Array]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _hits(graph: Graph, boxes: Array, batches: Iterable[Array], modes: int) -> Hits:
    if not len(boxes):
        return Hits(boxes, np.zeros((0, SHAPE.start + modes), np.float32))
    outputs = np.concatenate([network_outputs(graph, features, modes) for features in batches])
    return Hits(corrected(boxes, np.ascontiguousarray(outputs[:, CORRECTION])), outputs)
