"""Accuracy on labelled photos."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from benchmarks import scoring
from benchmarks.contenders import MESH_FACES
from benchmarks.data import Setup, shapes_of
from benchmarks.processes import peer_landmarks
from benchmarks.results import Result, Table
from calibration.data.labels import Sample, read_labels
from tracker import Face
from tracker.footage.stream import FACES_IN_A_FILE
from tracker.locate.viola_jones import box_around
from tracker.source.images import read_image

# BioID's 17 scored points, each the mean of these of ours.
BIOID_POINTS = {
    0: range(36, 42), 1: range(42, 48), 2: [48], 3: [54], 4: [17], 5: [21], 6: [22], 7: [26], 9: [36],
    10: [39], 11: [42], 12: [45], 14: [30], 15: [31, 32], 16: [34, 35], 17: [51], 18: [57],
}  # fmt: skip
TRACKING = "haartrack, `update`"  # the photo as the second frame of a video, so by the step that is timed
UNSEEN_CORNERS = {"BioID": [9, 10, 11, 12, 2, 3], "MUCT": [27, 29, 34, 32, 48, 54]}


def fit_from_box(setup: Setup, image: np.ndarray, box: Sequence[float]) -> Face:
    (face,) = setup.tracker(box=tuple(box)).fit(image)
    return face


def _peer_shapes(name: str, samples: Sequence[Sample], **options: object) -> list[np.ndarray]:
    paths = [sample.image_path for sample in samples]
    return peer_landmarks(name, paths, map(read_image, paths), **options)


def w300(setup: Setup) -> Iterator[Result]:
    """300-W: the error of `fit`, and the faces found beside dlib and MediaPipe."""
    tracker, rows, every = setup.tracker(max_faces=FACES_IN_A_FILE), [], []
    for name, image_set in setup.image_sets.items():
        samples, ours, errors = setup.some(image_set, 30), [], []
        truth = np.array([sample.points for sample in samples])
        for sample in samples:
            image = read_image(sample.image_path)
            ours.append(shapes_of(tracker.fit(image)))
            shape = scoring.nearest(ours[-1], sample.points)
            if np.isnan(shape).any():
                shape = fit_from_box(setup, image, box_around(sample.points)).landmarks
            errors.append(scoring.face_errors(shape, sample.points))
        peers = (
            _peer_shapes("dlib", samples),
            _peer_shapes("MediaPipe", samples, stills=True, max_faces=MESH_FACES),
        )
        corners = [
            scoring.face_errors(scoring.corners(scoring.matched(own, truth)), truth) for own in (ours, *peers)
        ]
        every.append(np.column_stack([errors, *(100 * (own <= scoring.AGREEING_ERROR) for own in corners)]))
        rows.append([f"{len(samples)} {name}", *every[-1].mean(0)])
    rows.append(["All", *np.vstack(every).mean(0)])
    yield Table(["Faces", "Our error", "Found (%): haartrack", "dlib", "MediaPipe"], rows)


@cache
def unseen_fits(setup: Setup, name: str) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """BioID's or MUCT's labels, and each contender's shape on each face (NaNs where it found none)."""
    samples = setup.some(list(read_labels(setup.data / "stills" / name.lower())), 40)
    labels, tracker = np.array([sample.points for sample in samples]), setup.tracker(smooth=False)
    fitted, tracked = [], []
    for image in (read_image(sample.image_path) for sample in samples):
        fitted.append(shapes_of(tracker.fit(image)))
        tracker.reset()
        tracker.update(image, 0)
        tracked.append(shapes_of(tracker.update(image, 1 / 30)))
    contenders = {
        "haartrack, `fit`": fitted,
        TRACKING: tracked,
        "dlib": _peer_shapes("dlib", samples),
        "MediaPipe": _peer_shapes("MediaPipe", samples, stills=True),
        "MediaPipe, refined": _peer_shapes("MediaPipe", samples, stills=True, refined=True),
    }
    truth = labels[:, UNSEEN_CORNERS[name]]
    return labels, {contender: scoring.matched(shapes, truth) for contender, shapes in contenders.items()}


def unseen_errors(setup: Setup, name: str) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Each contender's corner errors, and which faces all of them found."""
    labels, fits = unseen_fits(setup, name)
    errors = {
        who: scoring.face_errors(shapes, labels[:, UNSEEN_CORNERS[name]]) for who, shapes in fits.items()
    }
    return errors, np.isfinite(sum(errors.values()))


def me17(shapes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """BioID's error for each of the 68-point shapes, in pupil distances."""
    mapped = np.stack([shapes[:, list(points)].mean(axis=1) for points in BIOID_POINTS.values()], axis=1)
    distances = np.linalg.norm(mapped - labels[:, list(BIOID_POINTS)], axis=2).mean(axis=1)
    return distances / np.linalg.norm(labels[:, 0] - labels[:, 1], axis=1)


def unseen(setup: Setup) -> Iterator[Result]:
    """BioID and MUCT, on which no contender was trained. Report split only."""
    columns = {}
    for name in UNSEEN_CORNERS:
        errors, common = unseen_errors(setup, name)
        columns[f"{name}, {common.sum():,} faces"] = [values[common].mean() for values in errors.values()]
    yield Table(["Corner error", *columns], list(zip(errors, *columns.values(), strict=True)))
