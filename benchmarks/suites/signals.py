"""Head rotation, blendshapes, gaze and blinks against labels and Face Landmarker, and what they cost."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np
from scipy.signal import find_peaks
from scipy.spatial.transform import Rotation

from benchmarks.contenders import time_clip
from benchmarks.data import Clip, Setup, pictures, read_clip
from benchmarks.processes import contender, one_core, peer_landmarks
from benchmarks.results import Result, Row, Table
from benchmarks.suites.stills import fit_from_box
from calibration.data.evenly import evenly
from calibration.data.labels import read_labels
from calibration.data.labels.signals import ROTATION, read_signals
from calibration.data.people import split_validation
from tracker import Face
from tracker.face.rotation import yaw_pitch_roll
from tracker.locate.viola_jones import box_around
from tracker.model.signals import BLENDSHAPES
from tracker.source.images import read_image

PEER, CLIP_FRAMES, TIMED_FRAMES = "Face Landmarker", 250, 60
WIDE_PICTURE = (1920, 720)
# Each is the sum of these blendshapes, less those with a minus.
MEASURES = {
    "Blinks": "eyeBlinkLeft eyeBlinkRight",
    "Jaw": "jawOpen",
    "Smile": "mouthSmileLeft mouthSmileRight",
    "Brows": "browInnerUp browOuterUpLeft browOuterUpRight -browDownLeft -browDownRight",
    "Gaze across, in the head": "eyeLookOutLeft eyeLookInRight -eyeLookInLeft -eyeLookOutRight",
    "Gaze down, in the head": "eyeLookDownLeft eyeLookDownRight -eyeLookUpLeft -eyeLookUpRight",
}
# A blink of the reference: its mean `eyeBlink` rises this far and falls again within so many frames.
BLINK_RISE, BLINK_FRAMES, BLINK_REACH = 0.25, 21, 4


class Readings(NamedTuple):
    """Of one clip, with NaN where there is no face."""

    blendshapes: np.ndarray  # (T, 51)
    pupils: np.ndarray  # (T, 2, 2)
    pitch: np.ndarray  # (T,), degrees


def signals(setup: Setup) -> Iterator[Result]:
    """Head rotation, blendshapes, gaze and blinks, and the time of a step with them."""
    yield from _against_labels(setup)
    yield _across_the_picture(setup)
    yield from _against_the_peer(setup)
    yield from _speed(setup)
    if setup.split == "report":
        yield _pointing(setup)


def _angles(face: Face) -> np.ndarray:
    assert face.pose
    return np.degrees(yaw_pitch_roll(face.pose.rotation))


def _against_labels(setup: Setup) -> Iterator[Row]:
    folder = setup.data / "stills" / "fairface" / ("test" if setup.split == "report" else "train")
    samples = read_labels(folder)
    samples = [*setup.some(samples if setup.split == "report" else split_validation(samples)[1], 100)]
    labels = read_signals(folder, samples)
    assert labels is not None
    truth = Rotation.from_rotvec(labels[:, ROTATION])
    tracker, poses = setup.tracker(), []
    for sample in samples:
        image = read_image(sample.image_path)
        (face,) = tracker.fit(image) or [fit_from_box(setup, image, box_around(sample.points))]
        poses.append(face.pose)
    errors = np.degrees(
        (Rotation.from_quat([pose.rotation for pose in poses if pose]) * truth.inv()).magnitude()
    )
    near = truth.apply((0, 0, 1))[:, 2] > np.cos(np.radians(45))
    yield Row("Mean error of rotation on FairFace, within 45°", errors[near].mean(), "°")
    yield Row("The same beyond 45°", errors[~near].mean(), "°")


def _pointing(setup: Setup) -> Table:
    tracker, yaws = setup.tracker(), {pan: [] for pan in (0, 30, 60, 90)}  # type: ignore[var-annotated]
    for path in sorted((setup.data / "stills" / "pointing04").rglob("*.jpg")):
        tilt, pan = map(int, path.stem[11:].replace("+", " ").replace("-", " -").split())
        if abs(tilt) <= 30 and abs(pan) in yaws:
            faces = tracker.fit(read_image(path))
            yaws[abs(pan)].append(abs(_angles(faces[0])[0]) if faces else np.nan)
    rows = [
        [pan, len(each), 100 * np.isfinite(each).mean(), np.nanmedian(each)] for pan, each in yaws.items()
    ]
    return Table(["Pointing'04: nominal pan, °", "Photos", "Found, %", "Median absolute yaw, °"], rows)


def _across_the_picture(setup: Setup) -> Row:
    ranges = []
    for sample in evenly(setup.images, 10 if setup.quick else 60):
        image, (x, y, width, height) = read_image(sample.image_path), box_around(sample.points)
        room, yaws = np.subtract(WIDE_PICTURE, image.shape[1::-1]).tolist(), []
        for left in (0, room[0] // 2, room[0]):
            top = room[1] // 2
            wide = cv2.copyMakeBorder(image, top, room[1] - top, left, room[0] - left, cv2.BORDER_CONSTANT)
            yaws.append(_angles(fit_from_box(setup, wide, (x + left, y + top, width, height)))[0])
        ranges.append(np.ptp(yaws))
    return Row("Mean range of yaw of a face at the left, middle and right", np.mean(ranges), "°")


def _ours(setup: Setup, clip: Clip) -> tuple[Readings, np.ndarray, np.ndarray]:
    """Also the outer eye distances, and the frames at which a blink was counted."""
    tracker, rows, counts = setup.tracker(signals=True), [], {}  # type: ignore[var-annotated]
    for frame in islice(read_clip(clip.path), CLIP_FRAMES):
        row = np.full(len(BLENDSHAPES) + 7, np.nan)
        for face in tracker.update(*frame):
            eyes, blinked = (
                np.linalg.norm(face.landmarks[36] - face.landmarks[45]),
                face.blinks > counts.get(face.id, 0),
            )
            row[:] = *face.signals.blendshapes, *face.pupils.ravel(), _angles(face)[1], eyes, blinked
            counts[face.id] = face.blinks
        rows.append(row)
    table = np.array(rows)
    return _readings(table), table[:, -2], np.flatnonzero(table[:, -1] > 0)


def _theirs(setup: Setup, clip: Clip) -> Readings:
    frames = islice(pictures(clip.path), CLIP_FRAMES)
    found = peer_landmarks(PEER, [clip.path], frames, task=str(setup.data / "peers" / "face_landmarker.task"))
    return _readings(
        np.array([faces[0] if len(faces) else np.full(faces.shape[1], np.nan) for faces in found])
    )


def _readings(table: np.ndarray) -> Readings:
    count = len(BLENDSHAPES)
    return Readings(table[:, :count], table[:, count : count + 4].reshape(-1, 2, 2), table[:, count + 4])


def _measure(readings: Readings, terms: str) -> np.ndarray:
    return sum(  # type: ignore[return-value]
        readings.blendshapes[:, BLENDSHAPES.index(term.lstrip("-"))] * (-1 if term[0] == "-" else 1)
        for term in terms.split()
    )


def _correlation(pairs: Sequence[np.ndarray]) -> float:
    """Each is (2, T)."""
    both = np.hstack(pairs)
    return np.corrcoef(both[:, np.isfinite(both).all(0)])[0, 1]


def _bumps(pitch: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """How far the pitch lies from its mean just before and after, which takes out only a steady nod."""
    frames = frames[(frames >= BLINK_REACH) & (frames < len(pitch) - BLINK_REACH)]
    return pitch[frames] - (pitch[frames - BLINK_REACH] + pitch[frames + BLINK_REACH]) / 2


def _against_the_peer(setup: Setup) -> Iterator[Result]:
    clips, pupil_errors, bumps, blinks = [], [], [], np.zeros(3, int)
    for clip in setup.some(setup.clips("talking"), 3):
        (ours, eye_distances, counted), theirs = _ours(setup, clip), _theirs(setup, clip)
        clips.append((ours, theirs))
        pupil_errors.append(100 * np.linalg.norm(ours.pupils - theirs.pupils, axis=2).mean(1) / eye_distances)
        closure = np.nan_to_num(_measure(theirs, MEASURES["Blinks"]) / 2, nan=0.3)
        shut = find_peaks(closure, prominence=BLINK_RISE, wlen=BLINK_FRAMES, distance=BLINK_REACH)[0]
        after = counted[:, None] - shut
        blinks += len(shut), len(counted), ((after >= -1) & (after <= BLINK_FRAMES // 2)).any(0).sum()
        anywhere = np.arange(len(closure))
        bumps.append([_bumps(ours.pitch, shut), _bumps(ours.pitch, anywhere), _bumps(theirs.pitch, shut)])
    during, always, peer = (np.concatenate(each) for each in zip(*bumps, strict=True))
    yield Row("Median size of the change of pitch during a blink", float(np.nanmedian(abs(during))), "°")
    yield Row("The same at any frame", float(np.nanmedian(abs(always))), "°")
    yield Row(f"The same for {PEER}, during a blink", float(np.nanmedian(abs(peer))), "°")
    yield Row("Our median change with its sign, in which chance nods cancel", np.nanmedian(during), "°")
    yield Row(
        f"Median distance to {PEER}'s pupils",
        np.nanmedian(np.concatenate(pupil_errors)),
        "% of the eye distance",
    )
    yield Table([f"{PEER}'s blinks", "Ours", "In both"], [blinks.tolist()])
    rows = []
    for name, terms in MEASURES.items():
        pairs = [np.array([_measure(side, terms) for side in clip]) for clip in clips]
        within = [pair - np.nanmean(pair, axis=1, keepdims=True) for pair in pairs]
        rows.append([name, _correlation(pairs), _correlation(within)])
    yield Table([f"Correlation with {PEER}", "All frames", "Less each clip's mean"], rows)


def _speed(setup: Setup) -> Iterator[Row]:
    task, medians = str(setup.data / "peers" / "face_landmarker.task"), []
    with (
        one_core(),
        contender("haartrack", model=setup.model_path, signals=True) as ours,
        contender(PEER, task=task) as peer,
    ):
        for clip in evenly(setup.clips("talking"), 2 if setup.quick else 5):
            turns = [[run(time_clip, clip.path, TIMED_FRAMES) for run in (ours, peer)] for _ in range(2)]
            medians.append(np.min([[np.median(t[t[:, 1] > 0, 0]) for t in turn] for turn in turns], axis=0))
    ours_s, peer_s = np.transpose(medians)
    yield Row(
        "Median step with all signals read, a frame decoded between calls", 1e6 * np.median(ours_s), " µs"
    )
    yield Row(f"Speed against {PEER} with blendshapes", np.median(peer_s / ours_s), "×")
