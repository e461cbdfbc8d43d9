"""The search policy: when and where to look for new faces. It counts frames, and never reads the clock."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle, islice
from math import ceil, log2
from numbers import Real
from os import PathLike
from time import perf_counter

from tracker.arrays import Image
from tracker.errors import require
from tracker.fit.fit import SMALLEST_WIDTH, Fit
from tracker.fit.fitter import Fitter
from tracker.fit.place import Place
from tracker.kernels.frames import MAX_SIDE
from tracker.locate.changes import Changes, whole_of
from tracker.locate.finder import Finder
from tracker.locate.scan import STEPS, Care, Scan
from tracker.locate.viola_jones import CascadeScan, box_similarity
from tracker.model.model import Model
from tracker.model.shape_model import to_image
from tracker.model.stage import Stage

MIN_FACE = 32  # pixels
# Frames between scans: for a source that must pick a face up within 0.3 s, and for one that can look back.
LIVE_PATIENCE, FILE_PATIENCE = 6, 30
RESTING_FRAMES = 90  # between scans of the whole picture, changed or not
TURNED_FRAMES = 24  # within which each quarter turn gets a look, if `patience` allows
# While a face is held, turned ones are looked for only from this share of the picture's shorter side.
TURNED_SIZE = 1 / 6
# The width that a scan's first level suits, over that of the narrowest face. Scans take these in turn, so
# that a face which falls between the windows of one meets those of the next.
PHASES = (1.19, 1.06, 1.33)
# A newcomer must be this much wider than a held face to take its place, or two of a size would alternate.
TAKEOVER = 1.2
# A still gets one chance. In a video, a fit that would be dropped in the next frame is no use.
STILL = Care(strictness=0.8, screen_logit=-3.0, judge_logit=-2.5, fit_margin=8.0)
VIDEO = Care(strictness=2.0, screen_logit=-0.8, judge_logit=-0.3, fit_margin=0.5)
SAME_HEAD = 1.0  # widths: a head that is upside down may also pass for a poor upright face, this far off
_TURNS = (1, 3, 2)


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
        box: tuple[float, float, float, float] | None = None,
        cascade: str | PathLike[str] | None = None,
        min_face: float = MIN_FACE,
    ):
        sized = isinstance(min_face, Real) and SMALLEST_WIDTH <= min_face <= MAX_SIDE
        require(
            sized, f"the narrowest face must be {SMALLEST_WIDTH:g} to {MAX_SIDE} pixels, not {min_face!r}"
        )
        self._in_box = None if box is None else to_image(model.box_shape, box_similarity(box))
        self._finder = Finder(model, fitter, narrow, cascade) if box is None or cascade is not None else None
        self._fitter, self._narrow, self._max_faces = fitter, narrow, max_faces
        self._found_logit = model.found_logit
        self._min_face, self.patience = float(min_face), LIVE_PATIENCE
        self._looks: list[tuple[Scan | CascadeScan, int]] = []
        self.seconds = 0.0  # spent in the detector
        self.restart()

    @property
    def patience(self) -> int:
        """Frames between the scans of a video."""
        return self._patience

    @patience.setter
    def patience(self, frames: int) -> None:
        self._patience = frames
        self._turns_a_scan = min(ceil(len(_TURNS) * frames / TURNED_FRAMES), len(_TURNS))
        # A change counts until every turn has seen it. The narrowest face spans two cells.
        self._changes = Changes(ceil(len(_TURNS) / self._turns_a_scan), self._min_face / 2)

    def in_box(self, frame: Image) -> Fit | None:
        """The fit from the user's box, however unsure."""
        return None if self._in_box is None else self._fitter.converge(frame, self._in_box, self._narrow)

    def whole(self, frame: Image, care: Care = STILL) -> list[Fit]:
        """The faces in a still: the upright ones, and if none is clear, those at the other quarter turns."""
        if not self._finder:
            return []
        with self._timed():
            scan = self._finder.scan(frame, whole_of(frame), self._min_face * PHASES[0])
        found = self._look(scan, frame, care, [], 0)
        if any(fit.logit >= self._found_logit for fit in found):
            return found
        for turn in _TURNS:  # these must be clear to count, so less care loses none
            for fit in self._look(scan, frame, VIDEO._replace(fit_margin=care.fit_margin), [], turn):
                rivals = [other for other in found if fit.place.distance(other.place) < SAME_HEAD]
                if all(fit.logit > other.logit for other in rivals):
                    found = [other for other in found if not any(other is each for each in rivals)] + [fit]
        return found

    def upright(self, frame: Image, held: Sequence[Place]) -> list[Fit]:
        """The faces beside the `held` ones in a frame that the video has left behind."""
        if not self._finder or len(held) >= self._max_faces:
            return []
        with self._timed():
            scan = self._finder.scan(frame, whole_of(frame), self._min_face * PHASES[0])
        return self._look(scan, frame, VIDEO, held, 0)

    def hurry(self) -> None:
        """Scan the next frame, as it is the last."""
        self._waited, self._looks = max(self._patience, FILE_PATIENCE), []

    def restart(self) -> None:
        """For a new video or shot: the next frame is scanned whole."""
        self._changes.forget()
        self._phases, self._turns = cycle(PHASES), cycle(_TURNS)
        self._rested = self._held = 0
        self.hurry()

    def newcomers(self, frame: Image, held: Sequence[Place]) -> list[Fit]:
        """The faces beside the `held` ones that a video's next frame has time for: one look at most."""
        self._waited += 1
        self._rested += 1
        if len(held) < self._held:  # a face that it outranked may have sat still all along
            self._changes.forget()
        self._held = len(held)
        # Only a larger face could enter a full tracker, and that is in no hurry.
        patience = self._patience if len(held) < self._max_faces else max(self._patience, FILE_PATIENCE)
        if self._finder and self._waited >= patience and not self._looks:
            with self._timed():
                self._begin_scan(self._finder, frame, held)
        if not self._looks:
            return []
        scan, turn = self._looks.pop(0)
        return self._look(
            scan, frame, VIDEO, held, turn, TURNED_SIZE * min(frame.shape[:2]) if held and turn else 0
        )

    def _begin_scan(self, finder: Finder, frame: Image, held: Sequence[Place]) -> None:
        # Beside an upright face, one that lies on its side is too rare to be worth more than a look a scan.
        self._waited, region, turns = 0, self._changes.region(frame), 1 if held else self._turns_a_scan
        if self._rested >= RESTING_FRAMES:
            self._rested, region, turns = 0, whole_of(frame), len(_TURNS)
        if region:
            # Levels that are too small to win a place.
            skipped = int(STEPS * log2(max(least_width(held, self._max_faces) / self._min_face, 1)))
            scan = finder.scan(frame, region, self._min_face * next(self._phases) * 2 ** (skipped / STEPS))
            self._looks = [(scan, turn) for turn in (0, *islice(self._turns, turns))]

    def _look(
        self,
        scan: Scan | CascadeScan,
        frame: Image,
        care: Care,
        taken: Sequence[Place],
        turn: int,
        least: float = 0,
    ) -> list[Fit]:
        """Largest first, until the rest could win no place."""
        assert self._finder
        with self._timed():
            starts = scan.starts(frame, care, taken, turn, least)
        places, found = list(taken), []
        for start in sorted(starts, key=lambda start: -start.width):
            if start.width * TAKEOVER**2 < least_width(places, self._max_faces):
                break
            fit = self._finder.fit(frame, start, care, turned=turn > 0)
            if fit and not any(map(fit.place.overlaps, places)):
                places.append(fit.place)
                found.append(fit)
        return found

    @contextmanager
    def _timed(self) -> Iterator[None]:
        began = perf_counter()
        yield
        self.seconds += perf_counter() - began
