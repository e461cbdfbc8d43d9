"""Frames in, faces out."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import inf, isfinite
from os import PathLike, fspath

from tracker.arrays import Image, Points
from tracker.classify.selection import AUTO, Selector
from tracker.errors import HaartrackError
from tracker.fit.fitter import Fitter
from tracker.fit.frames import checked_frame
from tracker.fit.motion import smooth_points
from tracker.fit.place import Place
from tracker.locate.sweep import Sweep
from tracker.locate.tiles import FACE_VIEWS, box_side, plan_tiles, window_count
from tracker.locate.viola_jones import Tile, View, box_similarity, window_size
from tracker.model.model import Model
from tracker.model.model_file import load_model
from tracker.model.profile import Profile, load_profile
from tracker.track.adaptation import Adaptation
from tracker.track.cuts import CutDetector
from tracker.track.face import Face
from tracker.track.finder import Finder, holds_object
from tracker.track.identity import Identities
from tracker.track.track import TRUST_MARGIN, Track

# Viola-Jones windows (about 0.1 µs each) that a frame may spend on new faces: usually, and after a cut.
SEARCH_BUDGET, CUT_BUDGET = 18_000, 140_000
# With `max_faces` held, only every so many frames look, within this budget, for a larger face...
FULL_SEARCH_PERIOD, FULL_BUDGET = 8, 4_000
# ...which must be this much wider to take a place, so that two of a size don't alternate.
TAKEOVER = 1.2
CUT_CHECK_PERIOD = 4  # frames between the thumbnails that a later cut is measured against
# Log odds under which a tracking step is redone from a wider stage, and under which a fit loses the face.
DOUBTFUL_LOGIT, KEPT_LOGIT = 1.5, -0.5
MISSING_LIMIT_S = 2.0  # a lost face keeps its id this long
RETRIES_PER_FRAME = 2  # lost faces that are looked for where they were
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
        self.max_faces, self._smooth, self._adapt = max_faces, smooth, adapt
        self._box = None if box is None else box_similarity(box)
        self._views = _views(self.model, cascade, box is not None)
        profiles = [p if isinstance(p, Profile) else load_profile(p, self.model) for p in persons]
        for profile in profiles:
            profile.check_belongs_to(self.model)
        self._selector = Selector(self.model, group, profiles)
        self._fitter = Fitter(self.model)
        self._finder = Finder(self.model, self._fitter, self._selector.default.readout)
        self._identities = Identities(self.model, self._selector)
        self.shot = 0
        self.reset()

    def reset(self) -> None:
        """Forget every face. Ids and shot numbers go on rising, so they stay unique in an output."""
        self._held: list[Track] = []
        self._missing: list[Track] = []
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
        doubtful = self._follow(frame)
        # While a face goes on there is no cut, so most frames need no look at the whole picture.
        due = doubtful or not self._held or self._frame_index % CUT_CHECK_PERIOD == 0
        cut = bool(due) and self._cuts.is_cut(frame)
        strangers = self._reconsider(frame, doubtful, cut) if doubtful else doubtful
        if cut or strangers:
            self._sweep.restart()
            # While a face goes on, it was only a flash or an inset that changed.
            if not self._held:
                self.shot += 1
                self._missing.clear()
            for stranger in strangers:
                self._admit(stranger)
        if self._missing:
            self._retry(frame, interval_s if interval_s > 0 else DEFAULT_INTERVAL_S)
        if cut or len(self._held) < self.max_faces or self._frame_index % FULL_SEARCH_PERIOD == 0:
            self._search(frame, cut)
        self._frame_index += 1
        if len(self._held) > 1:
            self._held.sort(key=_negative_width)
            self._drop_duplicates()
        return [self._face(track, frame) for track in self._held]

    def fit(self, image: Image) -> list[Face]:
        """The faces in a still image, largest first. A `box` always gives one, however low its confidence."""
        frame = checked_frame(image)
        tracks: list[Track] = []
        if self._box is not None:
            tracks.append(self._new_track(self._finder.from_box(frame, self._box)))
        else:
            tiles = plan_tiles(frame.shape[1], frame.shape[0], self._views)
            for points in self._finder.search(frame, self._while_wanted(tiles, tracks), []):
                tracks.append(self._new_track(points))
        faces = []
        for number, track in enumerate(sorted(tracks, key=_negative_width)[: self.max_faces]):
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
            "features": sum(step.feature_seconds for step in self._fitter.steps),
            "regress": sum(step.regress_seconds for step in self._fitter.steps),
        }

    def _begin(self, frame: Image) -> None:
        """The first frame, or one of a new size, which starts a new shot."""
        self.shot += self._frame_index > 0
        self.reset()
        self._frame_size = height, width = frame.shape[:2]
        self._cuts, self._sweep = CutDetector(), Sweep(width, height, self._views)

    def _follow(self, frame: Image) -> list[Track]:
        """Fit each held face again. Returns those that failed or changed suddenly."""
        step, tracks, doubtful, self._held = self._fitter.last, self._held, [], []
        for track in tracks:
            points = self._fitter.follow(frame, track.expected, track.readout)
            if (
                step.logit > DOUBTFUL_LOGIT
                and self._holds(track, frame)
                and self._identities.unchanged(track, step)
            ):
                self._keep(track, points)
            else:
                doubtful.append(track)
        return doubtful

    def _reconsider(self, frame: Image, tracks: list[Track], cut: bool) -> list[Track]:
        """Fit them from the wider stages. Returns the faces that have taken the place of one."""
        step, strangers = self._fitter.last, []
        for track in tracks:
            points = self._fitter.converge(frame, track.expected, track.readout, first_stage=0 if cut else -2)
            if self._holds(track, frame) and self._identities.alike(track, step, cut):
                self._keep(track, points)
            elif holds_object(step, frame, self.model.found_logit):
                strangers.append(self._new_track(points))
            else:
                self._missing.append(track)
        return strangers

    def _holds(self, track: Track, frame: Image) -> bool:
        """A face survives a hard moment, but not a stay on something that is only like one."""
        step, found_logit = self._fitter.last, self.model.found_logit
        trusted = track.trust_after(step.logit, found_logit) >= found_logit - TRUST_MARGIN
        return trusted and holds_object(step, frame, KEPT_LOGIT)

    def _keep(self, track: Track, points: Points) -> None:
        step = self._fitter.last
        track.trust = track.trust_after(step.logit, self.model.found_logit)
        track.record(points, step)
        self._identities.observe(track)
        self._held.append(track)
        if self._adapt:
            self._learn(track)

    def _learn(self, track: Track) -> None:
        track.adaptation = track.adaptation or Adaptation()
        readout = track.adaptation.learn(self._fitter.last, track.choice.readout)
        if readout is not None:
            track.readout = readout

    def _retry(self, frame: Image, interval_s: float) -> None:
        """Look for lost faces where they were, taking turns."""
        for track in self._missing:
            track.missing_s += interval_s
        found_logit = self.model.found_logit
        waiting = [track for track in self._missing if track.missing_s <= MISSING_LIMIT_S]
        self._missing = waiting[RETRIES_PER_FRAME:] + waiting[:RETRIES_PER_FRAME]
        for track in waiting[:RETRIES_PER_FRAME]:
            points = self._fitter.try_converge(frame, track.points, track.readout)
            if points is not None and holds_object(self._fitter.last, frame, found_logit - TRUST_MARGIN / 2):
                found = self._new_track(points)
                if found.trust >= found_logit or self._identities.likeness_margin(found, track) >= 0:
                    self._admit(found)

    def _search(self, frame: Image, cut: bool) -> None:
        if self._box is not None and not self._held:
            points = self._finder.from_box(frame, self._box)
            if holds_object(
                self._fitter.last, frame, KEPT_LOGIT if self._frame_index == 0 else self.model.found_logit
            ):
                self._admit(self._new_track(points))
        taken = [track.place for track in self._held]
        if self._identities.count == 0 and self._frame_index == 0:
            tiles = plan_tiles(frame.shape[1], frame.shape[0], self._views)
            found = self._finder.search(frame, self._while_wanted(tiles, self._held), taken)
        else:
            shapes = [track.points for track in self._held]
            due = self._sweep.due(frame, self._frame_index, self._least_side(self._held), shapes)
            budget = SEARCH_BUDGET if len(taken) < self.max_faces else FULL_BUDGET
            found = self._finder.search(frame, due, taken, CUT_BUDGET if cut else budget)
        for points in found:
            self._admit(self._new_track(points))

    def _least_side(self, tracks: list[Track]) -> float:
        """Smaller boxes can't hold a face that would win a place."""
        if len(tracks) < self.max_faces:
            return 0.0
        return TAKEOVER * sorted(track.place.width for track in tracks)[-self.max_faces]

    def _while_wanted(self, tiles: Sequence[Tile], tracks: list[Track]) -> Iterator[tuple[Tile, int]]:
        """A whole search, cut short once `tracks` is full of faces larger than the other tiles hold."""
        return ((tile, window_count(tile)) for tile in tiles if box_side(tile) >= self._least_side(tracks))

    def _new_track(self, points: Points) -> Track:
        """For the fit that the fitter holds."""
        track = Track(points, self._fitter.last, self._selector.default)
        self._identities.observe(track)
        return track

    def _admit(self, found: Track) -> None:
        if any(found.place.overlaps(track.place) for track in self._held):
            return
        smallest = max(self._held, key=_negative_width) if len(self._held) >= self.max_faces else None
        if smallest and found.place.width < TAKEOVER * smallest.place.width:
            return
        self._held.append(self._identities.identify(found, self._missing))
        if smallest:
            self._held.remove(smallest)
            self._missing.append(smallest)

    def _drop_duplicates(self) -> None:
        """Of two shapes on one face, as when people cross, the less confident goes missing."""
        places: list[Place] = []
        for track in sorted(self._held, key=lambda track: (-round(track.confidence, 1), track.id)):
            if len(places) == self.max_faces or any(track.place.overlaps(place) for place in places):
                self._held.remove(track)
                self._missing.append(track)
            else:
                places.append(track.place)

    def _face(self, track: Track, frame: Image, smooth: bool = True) -> Face:
        points = (
            smooth_points(track.smoothed, track.points) if smooth and self._smooth else track.points.copy()
        )
        group, person, _ = track.choice
        return Face(track.id, points, track.confidence, group, person, self.model, track.logits, frame.shape)


def _negative_width(track: Track) -> float:
    return -track.place.width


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
