"""Turns Viola-Jones hits into fitted faces, and lets the fit's confidence reject the false ones."""

from collections.abc import Iterable, Iterator
from math import hypot, inf
from time import perf_counter

from tracker.arrays import Image, Points
from tracker.fit.fit import Fit
from tracker.fit.fitter import Fitter
from tracker.fit.place import Place
from tracker.locate.viola_jones import Tile, scan
from tracker.model.model import Model
from tracker.model.shape_model import to_image
from tracker.model.stage import Stage

TRIAL_COST = 3000  # fitting a hit takes about as long as scanning this many windows
SAME_HIT = 0.2  # box sides between hits that would lead to the same fit
MAX_SECOND_LOOKS, SAME_WIDTH = 4, 0.03  # a new fit is redone until its width changes by less than this share


class Finder:
    def __init__(self, model: Model, fitter: Fitter, narrow: Stage):
        self._box_shape, self._fitter, self._narrow = model.box_shape, fitter, narrow
        self._found_logit = model.found_logit
        self.seconds = 0.0  # spent in Viola-Jones

    def search(
        self, frame: Image, tiles: Iterable[tuple[Tile, int]], taken: list[Place], budget: float = inf
    ) -> Iterator[Fit]:
        """Yields each face outside the `taken` places. `budget` is in windows."""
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
                fit = self._confirmed(frame, start)
                if fit and not any(fit.place.overlaps(other) for other in taken):
                    taken.append(fit.place)
                    yield fit
            if budget <= 0:
                return

    def _confirmed(self, frame: Image, start: Points) -> Fit | None:
        """Among thousands of backgrounds, one passes a single look by luck, but rarely two."""
        fit = self._fitter.try_converge(frame, start, self._narrow)
        if fit is None or fit.logit < self._found_logit:
            return None
        # A box that is far too large leaves a confident fit with its chin on the collar, still shrinking.
        for _ in range(MAX_SECOND_LOOKS):
            width = fit.place.width
            fit = self._fitter.converge(frame, fit.points, self._narrow, first_stage=-2)
            if abs(fit.place.width / width - 1) < SAME_WIDTH:
                break
        return fit if fit.holds_object(frame, self._found_logit) else None


def _within(box: Place, faces: list[Place]) -> bool:
    return any(box.overlaps(face) and box.width < 2 * face.width for face in faces)
