"""Turns Viola-Jones hits into fitted faces, and lets the fit's confidence reject the false ones."""

from collections.abc import Iterable, Iterator
from math import hypot, inf
from time import perf_counter

from tracker.arrays import Array, Image, Points
from tracker.fit.fitter import Fitter
from tracker.fit.place import Place
from tracker.fit.step import Step
from tracker.locate.viola_jones import Tile, scan
from tracker.model.model import Model
from tracker.model.shape_model import to_image

SMALLEST_WIDTH = 16.0  # pixels
# From the frame's edge to a centre, in the fit's widths, which run large there. Any nearer, it goes wrong.
EDGE_MARGIN = 0.22
TRIAL_COST = 3000  # fitting a hit takes about as long as scanning this many windows
SAME_HIT = 0.2  # box sides between hits that would lead to the same fit
MAX_SECOND_LOOKS, SAME_WIDTH = 4, 0.03  # a new fit is redone until its width changes by less than this share


def holds_object(step: Step, frame: Image, logit: float) -> bool:
    """Whether the latest fit has those log odds, and lies mostly inside the frame."""
    x, y, width = step.place
    rows, columns, _ = frame.shape
    margin = EDGE_MARGIN * width
    return (
        step.logit >= logit
        and width > SMALLEST_WIDTH
        and margin < x < columns - margin
        and margin < y < rows - margin
    )


class Finder:
    def __init__(self, model: Model, fitter: Fitter, readout: Array):
        self._box_shape, self._fitter, self._readout = model.box_shape, fitter, readout
        self._found_logit = model.found_logit
        self.seconds = 0.0  # spent in Viola-Jones

    def from_box(self, frame: Image, box: Array) -> Points:
        return self._fitter.converge(frame, to_image(self._box_shape, box), self._readout)

    def search(
        self, frame: Image, tiles: Iterable[tuple[Tile, int]], taken: list[Place], budget: float = inf
    ) -> Iterator[Points]:
        """Yields each face outside the `taken` places, while the fitter holds it. `budget` is in windows."""
        taken = list(taken)
        for tile, cost in tiles:
            began = perf_counter()
            hits = scan(frame, tile)
            self.seconds += perf_counter() - began
            budget -= cost
            tried: list[Place] = []
            for hit in hits:
                start = to_image(self._box_shape, hit)
                x, y = start.mean(0).tolist()
                place = Place(x, y, hypot(*hit[:2]))
                if any(place.distance(other) < SAME_HIT for other in tried) or _within(place, taken):
                    continue
                if tried and budget < -TRIAL_COST:
                    break
                tried.append(place)
                budget -= TRIAL_COST
                points, step = self._confirmed(frame, start), self._fitter.last
                if points is not None and not any(step.place.overlaps(other) for other in taken):
                    taken.append(step.place)
                    yield points
            if budget <= 0:
                return

    def _confirmed(self, frame: Image, start: Points) -> Points | None:
        """Among thousands of backgrounds, one passes a single look by luck, but rarely two."""
        points, step = self._fitter.try_converge(frame, start, self._readout), self._fitter.last
        if points is None or step.logit < self._found_logit:
            return None
        # A box that is far too large leaves a confident fit with its chin on the collar, still shrinking.
        for _ in range(MAX_SECOND_LOOKS):
            width = step.place.width
            points = self._fitter.converge(frame, points, self._readout, first_stage=-2)
            if abs(step.place.width / width - 1) < SAME_WIDTH:
                break
        return points if holds_object(step, frame, self._found_logit) else None


def _within(box: Place, faces: list[Place]) -> bool:
    return any(box.overlaps(face) and box.width < 2 * face.width for face in faces)
