"""The search policy: where to look for new faces in each frame, and how long."""

from collections.abc import Iterator, Sequence
from itertools import product
from os import PathLike, fspath

from tracker.arrays import Image
from tracker.errors import HaartrackError
from tracker.fit.fit import Fit
from tracker.fit.fitter import Fitter
from tracker.fit.place import Place
from tracker.locate.finder import Finder
from tracker.locate.sweep import Sweep
from tracker.locate.tiles import FACE_VIEWS, PHASES, box_side, plan_tiles, shifted, window_count
from tracker.locate.viola_jones import Tile, View, box_similarity, window_size
from tracker.model.model import Model
from tracker.model.shape_model import to_image
from tracker.model.stage import Stage

# A newcomer must be this much wider than a held face to take its place, or two of a size would alternate.
TAKEOVER = 1.2
# Viola-Jones windows (about 0.1 µs each) that a frame may spend on new faces: usually, and after a cut.
SEARCH_BUDGET, CUT_BUDGET = 18_000, 140_000
# With `max_faces` held, only every so many frames look for a larger face, within this budget.
FULL_SEARCH_PERIOD, FULL_BUDGET = 8, 4_000
LARGE_FACE = 0.25  # of the picture's shorter side


def least_width(places: Sequence[Place], max_faces: int) -> float:
    """That a newcomer needs to win a place beside these."""
    return TAKEOVER * sorted(place.width for place in places)[-max_faces] if len(places) >= max_faces else 0.0


class Search:
    """Its fits end with the `narrow` stage. A `box` or a `cascade` file takes the place of the detector."""

    def __init__(
        self,
        model: Model,
        fitter: Fitter,
        narrow: Stage,
        max_faces: int,
        box: tuple[float, float, float, float] | None,
        cascade: str | PathLike[str] | None,
    ):
        self._in_box = None if box is None else to_image(model.box_shape, box_similarity(box))
        self._views = _views(model, cascade, box is not None)
        self._finder = Finder(model, fitter, narrow)
        self._fitter, self._narrow, self._max_faces = fitter, narrow, max_faces

    @property
    def seconds(self) -> float:
        """Spent in Viola-Jones."""
        return self._finder.seconds

    def in_box(self, frame: Image) -> Fit | None:
        """The fit from the user's box, however unsure."""
        return None if self._in_box is None else self._fitter.converge(frame, self._in_box, self._narrow)

    def whole(self, frame: Image, taken: Sequence[Place] = ()) -> list[Fit]:
        """The faces in a picture, less those too small to beat the ones found before them."""
        found: list[Fit] = []
        places = list(taken)
        for fit in self._finder.search(frame, self._all_tiles(frame, places), list(taken)):
            found.append(fit)
            places.append(fit.place)
        return found

    def restart(self) -> None:
        """After a cut."""
        self._sweep.restart()

    def newcomers(self, frame: Image, index: int, held: Sequence[Fit], cut: bool) -> list[Fit]:
        """The faces beside the `held` ones that a video's frame has time to find. Index 0 begins a video."""
        full = len(held) >= self._max_faces
        if full and not cut and index % FULL_SEARCH_PERIOD:
            return []
        taken = [fit.place for fit in held]
        if index == 0:
            self._sweep = Sweep(frame.shape[1], frame.shape[0], self._views)
            return self.whole(frame, taken)
        due = self._sweep.due(frame, index, least_width(taken, self._max_faces), [fit.points for fit in held])
        budget = CUT_BUDGET if cut else FULL_BUDGET if full else SEARCH_BUDGET
        return list(self._finder.search(frame, due, taken, budget))

    def _all_tiles(self, frame: Image, found: list[Place]) -> Iterator[tuple[Tile, int]]:
        """`found` grows as the caller goes on."""
        tiles = plan_tiles(frame.shape[1], frame.shape[0], self._views)
        for tile in tiles:
            if box_side(tile) >= least_width(found, self._max_faces):
                yield tile, window_count(tile)
        # A large face is cheap to look for, so before giving up try the windows in between too.
        for phase, tile in product(range(1, len(PHASES)), tiles):
            if found:
                return
            if box_side(tile) >= LARGE_FACE * min(frame.shape[:2]):
                yield shifted(tile, phase), window_count(tile)


def _views(model: Model, cascade: str | PathLike[str] | None, has_box: bool) -> tuple[View, ...]:
    if cascade is not None:
        views: tuple[View, ...] = (View(fspath(cascade)),)
    elif has_box:
        views = ()
    elif model.markup.is_face:
        views = FACE_VIEWS
    else:
        raise HaartrackError(
            f"the model is for {model.markup.name}, not faces, so it needs a box or a cascade to start from"
        )
    for view in views:
        window_size(view.cascade)  # reads the file now, not in the middle of a video
    return views
