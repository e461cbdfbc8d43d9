"""Frames in, faces out."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import hypot, inf, isfinite
from os import PathLike

from tracker.arrays import Image, Points
from tracker.classify.selection import Selector
from tracker.errors import HaartrackError
from tracker.face.blinks import DEFAULT_INTERVAL_S
from tracker.face.face import Face, describes_faces
from tracker.face.signals import SignalReader
from tracker.fit.fitter import Fitter
from tracker.fit.place import Place
from tracker.kernels.frames import checked_frame
from tracker.kernels.motion import smooth_points
from tracker.locate.search import MIN_FACE, Search
from tracker.model.model import AUTO, Model
from tracker.model.model_file import load_model
from tracker.model.profile import Profile, load_profile
from tracker.track.adaptation import Adaptation
from tracker.track.follower import KEPT_LOGIT, Follower
from tracker.track.identity import Identities
from tracker.track.roster import Roster
from tracker.track.shots import Shots
from tracker.track.state import Event, State
from tracker.track.track import Track

CUT_CHECK_PERIOD = 4  # frames between the thumbnails that a later cut is measured against

_Path = str | PathLike[str]


class Tracker:
    """Follows up to `max_faces` faces through a video. It does no I/O, and belongs to one thread at a time.

    `group` is "auto", "generic" or one of the model's groups. `persons` are profiles. `box` (x, y,
    width, height) or a `cascade` file takes the place of the detector, which finds faces from `min_face`
    pixels wide. With `signals`, faces have pupils,
    gaze, blendshapes and blinks. `fov` is the lens's diagonal field of view, in degrees.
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
        min_face: float = MIN_FACE,
        signals: bool = False,
        fov: float | None = None,
    ):
        if max_faces < 1:
            raise HaartrackError(f"max_faces must be at least 1, not {max_faces}")
        if isinstance(persons, str | PathLike):
            persons = [persons]
        self.model = model = model if isinstance(model, Model) else load_model(model)
        self.max_faces, self._smooth, self._adapt = max_faces, smooth, adapt
        profiles = [p if isinstance(p, Profile) else load_profile(p, model) for p in persons]
        for profile in profiles:
            profile.check_suits(model)
        selector = Selector(model, group, profiles)
        identities = Identities(model, selector.appearances)
        self._reader = SignalReader(model, fov) if describes_faces(model.markup) else None
        self.signals = signals
        self._fitter = Fitter(model)
        self.search = Search(model, self._fitter, selector.default.stage, max_faces, box, cascade, min_face)
        self._follower = Follower(model, self._fitter, selector, identities)
        self._roster = Roster(self._follower, identities, model.found_logit, max_faces)
        self._shots = Shots(self._roster)
        self.reset()

    @property
    def shot(self) -> int:
        """The latest frame's shot, from 0."""
        return self._shots.number

    def reset(self) -> None:
        """Forget every face. Ids and shot numbers go on rising, so they stay unique in an output."""
        self._roster.forget()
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
        interval_s = interval_s if interval_s > 0 else DEFAULT_INTERVAL_S
        roster, shots = self._roster, self._shots
        roster.frame_index = index = self._frame_index
        shots.time_s += interval_s
        doubtful = roster.follow(frame)
        # While a face goes on there is no cut, so most frames need no look at the whole picture.
        due = doubtful or shots.notice or not roster.held or index % CUT_CHECK_PERIOD == 0
        if due and shots.review(frame, doubtful):
            self.search.restart()
        if roster.missing:
            roster.retry(frame, interval_s)
        if not roster.held:
            self._start_in_box(frame)
        for fit in self.search.newcomers(frame, [track.fit.place for track in roster.held]):
            roster.admit(self._follower.begin(frame, fit))
        if shots.notice:
            shots.conclude(frame)
        self._frame_index += 1
        if len(roster.held) > 1:
            roster.tidy()
        return [self._face(track, self._reported_points(track, frame), frame) for track in roster.held]

    def fit(self, image: Image) -> list[Face]:
        """The faces in a still image, largest first. A `box` always gives one, however low its confidence."""
        frame, faces = checked_frame(image), []
        in_box = self.search.in_box(frame)
        fits = [in_box] if in_box else sorted(self.search.whole(frame), key=lambda fit: -fit.place.width)
        for number, fit in enumerate(fits[: self.max_faces]):
            track = self._follower.begin(frame, fit)
            track.id, track.fit = number, self._fitter.polish(frame, track.fit.points, track.choice.stage)
            faces.append(self._face(track, track.fit.points, frame))
        return faces

    def rewound(self, face_id: int) -> Track:
        """For `step_back`: a twin of the track of a face that `update` has just given."""
        return next(track for track in self._roster.held if track.id == face_id).twin()

    def overlooked(self, image: Image, faces: Sequence[Face], departed: Sequence[Face]) -> list[Track]:
        """For `step_back`: what a past frame shows beside its `faces`. The `departed` keep their ids."""
        frame, tracks, appearance = checked_frame(image), [], self.model.appearance
        for fit in self.search.upright(frame, [self._place(face) for face in faces]):
            tracks.append(track := self._follower.begin(frame, fit))
            alike = [
                face.id
                for face in departed
                if appearance and face._looks and track.looks
                if face._looks.description @ track.looks.description >= appearance.same.anywhere
            ]
            track.id = alike[-1] if alike else self._roster.numbered(track).id
        return tracks

    def step_back(self, track: Track, image: Image, faces: Sequence[Face]) -> Face | None:
        """The track's face in the frame before its last. None if it isn't there, or is one of `faces`."""
        frame, follower = checked_frame(image), self._follower
        if any(face.id == track.id for face in faces):
            return None
        if not follower.follow(track, frame) and follower.reconsider(track, frame, None):
            return None
        if any(track.fit.place.overlaps(self._place(face)) for face in faces):
            return None
        track.blinks = track.blinks.stopped()
        return self._face(track, self._reported_points(track, frame), frame)

    def reunited(self, track: Track, faces: Sequence[Face]) -> int:
        """The id for a track that was stepped back as far as these `faces`: that of one which it ran into."""
        met = (face.id for face in faces if not track.jolted and track.fit.place.overlaps(self._place(face)))
        return next((face_id for face_id in met if self._roster.reunite(track.id, face_id)), track.id)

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
        steps = self._fitter.steps.values()
        return {
            "locate": self.search.seconds,
            "features": sum(step.feature_seconds for step in steps),
            "regress": sum(step.regress_seconds for step in steps),
        }

    def _begin(self, frame: Image) -> None:
        """The first frame, or one of a new size, which starts a new shot."""
        self._shots.number += self._frame_index > 0
        self.reset()
        self._frame_size = frame.shape[:2]
        self._shots.begin_video(frame)
        self.search.restart()

    def _start_in_box(self, frame: Image) -> None:
        """The user vouches for the first frame. Later the box may be empty, so it counts as a search."""
        fit = self.search.in_box(frame)
        if fit and fit.holds_object(frame, self.model.found_logit if self._frame_index else KEPT_LOGIT):
            track = self._roster.admit(self._follower.begin(frame, fit))
            if track and track.state is State.ON_TRIAL:
                self._roster.apply(Event.PROVED, track)

    def _place(self, face: Face) -> Place:
        a, b, x, y = self.model.shape_model.place(face.landmarks).similarity.tolist()
        return Place(x, y, hypot(a, b))

    def _reported_points(self, track: Track, frame: Image) -> Points:
        points = track.fit.points
        if self._adapt:
            track.adaptation = track.adaptation or Adaptation()
            points = track.adaptation.improve(self._fitter, frame, track.fit, track.choice.stage)
        if not self._smooth:
            return points.copy()
        smooth_points(track.smoothed, points)
        return track.smoothed.copy()

    def _face(self, track: Track, points: Points, frame: Image) -> Face:
        (group, profile, _), fit, model = track.choice, track.fit, self.model
        name, reader = profile.name if profile else None, self._reader
        return Face(
            track.id,
            points,
            fit.confidence,
            group,
            name,
            model.markup,
            model.shape_model,
            fit.point_logits,
            frame.shape,
            track.looks,
            reader,
            reader.read(frame, points, track.blinks, self._timestamp_s) if self.signals and reader else None,
        )
