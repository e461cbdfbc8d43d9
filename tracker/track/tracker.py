"""Frames in, faces out."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from math import inf, isfinite
from os import PathLike, fspath

from tracker.arrays import Array, Image
from tracker.classify.selection import AUTO, Selector
from tracker.errors import HaartrackError
from tracker.face.face import Face
from tracker.fit.fitter import Fitter
from tracker.kernels.frames import checked_frame
from tracker.kernels.motion import smooth_points
from tracker.locate.finder import Finder, holds_object
from tracker.locate.sweep import Sweep
from tracker.locate.tiles import FACE_VIEWS, PHASES, box_side, plan_tiles, shifted, window_count
from tracker.locate.viola_jones import Tile, View, box_similarity, window_size
from tracker.model.model import Model
from tracker.model.model_file import load_model
from tracker.model.profile import Profile, load_profile
from tracker.track.cuts import CutDetector
from tracker.track.roster import KEPT_LOGIT, Roster
from tracker.track.track import TRUST_MARGIN, Track, largest_first

# Viola-Jones windows (about 0.1 µs each) that a frame may spend on new faces: usually, and after a cut.
SEARCH_BUDGET, CUT_BUDGET = 18_000, 140_000
# With `max_faces` held, only every so many frames look for a larger face, within this budget.
FULL_SEARCH_PERIOD, FULL_BUDGET = 8, 4_000
LARGE_FACE = 0.25  # of the picture's shorter side
CUT_CHECK_PERIOD = 4  # frames between the thumbnails that a later cut is measured against
DEFAULT_INTERVAL_S = 1 / 30  # for timestamps that repeat or go back

_Path = str | PathLike[str]


class Tracker:
    """Follows up to `max_faces` faces through a video. It does no I/O, and belongs to one thread at a time.

    `group` is "auto", "generic" or one of the model's groups. `persons` are profiles. `box` (x, y,
    width, height) or a `cascade` file takes the place of the face detector.
    """

    def __init__(
        self,
        max_faces: int = 1,
        group: str = AUTO,
        *,
        model: Model | _Path | None = None,
        persons: Sequence[Profile | _Path] = (),
        smooth: bool = True,
        adapt: bool = False,
        box: tuple[float, float, float, float] | None = None,
        cascade: _Path | None = None,
    ):
        if max_faces < 1:
            raise HaartrackError(f"max_faces must be at least 1, not {max_faces}")
        if isinstance(persons, str | PathLike):
            persons = [persons]
        self.model = model if isinstance(model, Model) else load_model(model)
        self.max_faces, self._smooth = max_faces, smooth
        self._box = None if box is None else box_similarity(box)
        self._views = _views(self.model, cascade, box is not None)
        profiles = [p if isinstance(p, Profile) else load_profile(p, self.model) for p in persons]
        for profile in profiles:
            profile.check_belongs_to(self.model)
        selector = Selector(self.model, group, profiles)
        self._fitter = Fitter(self.model)
        self._finder = Finder(self.model, self._fitter, selector.default.readout)
        self._roster = Roster(self.model, self._fitter, selector, max_faces, adapt)
        self.shot = 0
        self.reset()

    def reset(self) -> None:
        """Forget every face. Ids and shot numbers go on rising, so they stay unique in an output."""
        self._roster.held, self._roster.missing = [], []
        self._frame_size = (0, 0)
        self._frame_index = 0
        self._timestamp_s = inf

    def update(self, frame: Image, timestamp_s: float) -> list[Face]:
        """The faces in a video's next frame (uint8 BGR, BGRA or grey), largest first."""
        frame = checked_frame(frame)
        if not isfinite(timestamp_s):
            raise HaartrackError(f"a timestamp must be a finite number of seconds, not {timestamp_s}")
        if frame.shape[:2] != self._frame_size:
            self._begin(frame)
        interval_s, self._timestamp_s = timestamp_s - self._timestamp_s, timestamp_s
        roster = self._roster
        doubtful = roster.follow(frame)
        # While a face goes on there is no cut, so most frames need no look at the whole picture.
        due = doubtful or not roster.held or self._frame_index % CUT_CHECK_PERIOD == 0
        cut = bool(due) and self._cuts.is_cut(frame)
        strangers = roster.reconsider(frame, doubtful, cut) if doubtful else doubtful
        if cut or strangers:
            self._sweep.restart()
            # While a face goes on, it was only a flash or an inset that changed.
            if not roster.held:
                self.shot += 1
                roster.missing.clear()
            for stranger in strangers:
                roster.admit(stranger)
        if roster.missing:
            roster.retry(frame, interval_s if interval_s > 0 else DEFAULT_INTERVAL_S)
        if cut or len(roster.held) < self.max_faces or self._frame_index % FULL_SEARCH_PERIOD == 0:
            self._search(frame, cut)
        self._frame_index += 1
        if len(roster.held) > 1:
            roster.tidy()
        return [self._face(track, frame, self._smooth) for track in roster.held]

    def fit(self, image: Image) -> list[Face]:
        """The faces in a still image, largest first. A `box` always gives one, however low its confidence."""
        frame = checked_frame(image)
        tracks: list[Track] = []
        if self._box is not None:
            tracks.append(self._roster.new_track(self._finder.from_box(frame, self._box)))
        else:
            for points in self._finder.search(frame, self._all_tiles(frame, lambda: tracks), []):
                tracks.append(self._roster.new_track(points))
        faces = []
        for number, track in enumerate(largest_first(tracks)[: self.max_faces]):
            track.id = number
            track.record(self._fitter.polish(frame, track.points, track.readout), self._fitter.last)
            faces.append(self._face(track, frame, smooth=False))
        return faces

    @contextmanager
    def timed(self) -> Iterator[dict[str, float]]:
        """A dict that, after the block, holds its seconds in "locate", "features" and "regress"."""
        seconds: dict[str, float] = {}
        before = self._seconds()
        try:
            yield seconds
        finally:
            seconds.update({name: total - before[name] for name, total in self._seconds().items()})

    def _seconds(self) -> dict[str, float]:
        return {
            "locate": self._finder.seconds,
            "features": sum(step.feature_seconds for step in self._fitter.all_steps),
            "regress": sum(step.regress_seconds for step in self._fitter.all_steps),
        }

    def _begin(self, frame: Image) -> None:
        """The first frame, or one of a new size, which starts a new shot."""
        self.shot += self._frame_index > 0
        self.reset()
        self._frame_size = height, width = frame.shape[:2]
        self._cuts, self._sweep = CutDetector(), Sweep(width, height, self._views)

    def _start_in_box(self, frame: Image, box: Array) -> None:
        """The user vouches for the first frame. Later the box may be empty, so it counts as a search."""
        points = self._finder.from_box(frame, box)
        least_logit = self.model.found_logit if self._frame_index else KEPT_LOGIT
        if holds_object(self._fitter.last, frame, least_logit):
            track = self._roster.new_track(points)
            track.margin = TRUST_MARGIN
            self._roster.admit(track)

    def _search(self, frame: Image, cut: bool) -> None:
        roster = self._roster
        if self._box is not None and not roster.held:
            self._start_in_box(frame, self._box)
        taken = [track.place for track in roster.held]
        if self._frame_index == 0:
            found = self._finder.search(frame, self._all_tiles(frame, lambda: roster.held), taken)
        else:
            shapes = [track.points for track in roster.held]
            due = self._sweep.due(frame, self._frame_index, roster.least_width(roster.held), shapes)
            budget = SEARCH_BUDGET if len(taken) < self.max_faces else FULL_BUDGET
            found = self._finder.search(frame, due, taken, CUT_BUDGET if cut else budget)
        for points in found:
            roster.admit(roster.new_track(points))

    def _all_tiles(self, frame: Image, found: Callable[[], list[Track]]) -> Iterator[tuple[Tile, int]]:
        """A whole search, less the tiles too small to beat the faces `found` so far."""
        tiles = plan_tiles(frame.shape[1], frame.shape[0], self._views)
        for tile in tiles:
            if box_side(tile) >= self._roster.least_width(found()):
                yield tile, window_count(tile)
        # A large face is cheap to look for, so before giving up try the windows in between too.
        for phase, tile in product(range(1, len(PHASES)), tiles):
            if found():
                return
            if box_side(tile) >= LARGE_FACE * min(frame.shape[:2]):
                yield shifted(tile, phase), window_count(tile)

    def _face(self, track: Track, frame: Image, smooth: bool) -> Face:
        if smooth:
            smooth_points(track.smoothed, track.points)
        points = (track.smoothed if smooth else track.points).copy()
        group, person, _ = track.choice
        confidence = self.model.confidence(track.logit)
        return Face(track.id, points, confidence, group, person, self.model, track.logits, frame.shape)


def _views(model: Model, cascade: _Path | None, has_box: bool) -> tuple[View, ...]:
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
