"""Accuracy on labelled photos."""

from collections.abc import Iterator, Sequence
from functools import cache

import cv2
import numpy as np

from benchmarks import scoring
from benchmarks.data import Setup, shapes_of
from benchmarks.processes import peer_landmarks
from benchmarks.results import Plot, Result, Row, Table
from calibration.data.labels import Sample, read_labels
from calibration.evaluation.fits import detected_box
from tracker import Face
from tracker.footage.stream import FACES_IN_A_FILE
from tracker.locate.viola_jones import box_around
from tracker.source.images import read_image

ERROR_TARGETS = {"common": 3.25, "challenging": 6.0, "full": 3.8}
EYELIDS, INNER_LIPS, BROWS = [37, 38, 40, 41, 43, 44, 46, 47], list(range(60, 68)), list(range(17, 27))
# A name for the extreme tenth of the faces, the opening that ranks them, its sign, and the points scored.
EXTREMES = [
    ("Narrowest eyes: eyelids", "eyelids", 1, EYELIDS),
    ("Widest eyes: eyelids", "eyelids", -1, EYELIDS),
    ("Widest mouths: inner lips", "lips", -1, INNER_LIPS),
    ("Highest brows: brows", "brows", -1, BROWS),
]
# BioID's 17 scored points, each the mean of these of ours.
BIOID_POINTS = {
    0: range(36, 42), 1: range(42, 48), 2: [48], 3: [54], 4: [17], 5: [21], 6: [22], 7: [26], 9: [36],
    10: [39], 11: [42], 12: [45], 14: [30], 15: [31, 32], 16: [34, 35], 17: [51], 18: [57],
}  # fmt: skip
TRACKING = "haartrack, tracking"  # the photo as the second frame of a video, so by the step that is timed
UNSEEN_CORNERS = {"BioID": [9, 10, 11, 12, 2, 3], "MUCT": [27, 29, 34, 32, 48, 54]}


def fit_from_box(setup: Setup, image: np.ndarray, box: Sequence[float]) -> Face:
    (face,) = setup.tracker(box=tuple(box)).fit(image)
    return face


def _peer_shapes(name: str, samples: Sequence[Sample], **options: object) -> list[np.ndarray]:
    paths = [sample.image_path for sample in samples]
    return peer_landmarks(name, paths, map(read_image, paths), **options)


def _slices(truth: np.ndarray, brightness: list[float], errors: np.ndarray) -> Table:
    left, right = (np.linalg.norm(truth[:, 30] - truth[:, ear], axis=1) for ear in (1, 15))
    traits = [
        (
            "Head turn (nose off centre, % of half the face)",
            100 * abs(left - right) / (left + right),
            [15, 35, 55],
        ),
        ("Face width (px)", np.ptp(truth[..., 0], axis=1), [90, 120]),
        ("Face brightness (0 to 255)", np.array(brightness), [80, 120, 160]),
    ]
    rows = []
    for trait, values, edges in traits:
        names = [f"under {edges[0]}", *map("{} to {}".format, edges, edges[1:]), f"over {edges[-1]}"]
        for index, name in enumerate(names):
            if (inside := np.digitize(values, edges) == index).any():
                rows.append([trait, name, int(inside.sum()), errors[inside].mean()])
    return Table(["Slice", "Range", "Faces", "Error"], rows)


def _extremes(fitted: np.ndarray, truth: np.ndarray) -> Table:
    errors, true, ours = (
        scoring.point_errors(fitted, truth),
        scoring.openings(truth),
        scoring.openings(fitted),
    )
    rows = []
    for name, part, sign, points in EXTREMES:
        tenth = np.argsort(sign * true[part])[: max(1, len(truth) // 10)]
        gaps = [100 * gap.mean() for gap in (true[part][tenth], ours[part][tenth], true[part])]
        rows.append([name, errors[tenth][:, points].mean(), errors[:, points].mean(), *gaps])
    header = [
        "Extreme tenth: points",
        "Error",
        "Error, all faces",
        "True gap",
        "Fitted gap",
        "True gap, all faces",
    ]
    return Table(header, rows)


def w300(setup: Setup) -> Iterator[Result]:
    """300-W from the Viola-Jones box, by slice and at the extremes of expression."""
    samples: list[Sample] = []
    fitted, brightness, errors = [], [], {}
    for name, image_set in setup.image_sets.items():
        undetected, first = 0, len(samples)
        for sample in setup.some(image_set, 30):
            image = read_image(sample.image_path)
            box = detected_box(image, sample.points)
            undetected += box is None
            fitted.append(fit_from_box(setup, image, box or box_around(sample.points)).landmarks)
            x, y, width, height = cv2.boundingRect(sample.points.clip(0).astype(np.float32))
            brightness.append(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)[y : y + height, x : x + width].mean())
            samples.append(sample)
        truth = np.array([sample.points for sample in samples])
        errors[name] = scoring.face_errors(np.array(fitted), truth)[first:]
        yield Row(
            f"Error, {name} ({len(errors[name])} faces)", errors[name].mean(), at_most=ERROR_TARGETS.get(name)
        )
        yield Row("Of those, started from the label's box", undetected)
    every = np.concatenate(list(errors.values()))
    if len(errors) > 1:
        yield Row(f"Error, full ({len(every)} faces)", every.mean(), at_most=ERROR_TARGETS["full"])
    yield _slices(truth, brightness, every)
    yield _extremes(np.array(fitted), truth)
    curves = {name: scoring.cumulative_curve(values) for name, values in errors.items()}
    yield Plot("300w", "300-W, 68 points", "Error (% of the outer eye distance)", "Faces (%)", curves)


def found(setup: Setup) -> Iterator[Result]:
    """How many 300-W faces are found with no box given."""
    tracker, rows = setup.tracker(max_faces=FACES_IN_A_FILE), []
    for name, image_set in setup.image_sets.items():
        samples = setup.some(image_set, 20)
        truth = np.array([sample.points for sample in samples])
        contenders = {
            "haartrack": [shapes_of(tracker.fit(read_image(sample.image_path))) for sample in samples],
            "dlib": _peer_shapes("dlib", samples),
            "MediaPipe": _peer_shapes("MediaPipe", samples, stills=True, max_faces=FACES_IN_A_FILE),
        }
        for contender, shapes in contenders.items():
            errors = scoring.face_errors(scoring.corners(scoring.matched(shapes, truth)), truth)
            share = 100 * (errors <= scoring.AGREEING_ERROR).mean()
            rows.append(
                [name, contender, share, scoring.summary(errors[errors <= scoring.AGREEING_ERROR])[0]]
            )
            if contender == "haartrack":
                yield Row(
                    f"Found by `Tracker.fit`, {name}", share, "%", 90 if name == "challenging" else None
                )
    yield Table(["Set", "Contender", "Found (%)", "Corner error of those"], rows)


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
        "haartrack": fitted,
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
    rows = []
    for name in UNSEEN_CORNERS:
        errors, common = unseen_errors(setup, name)
        means = {who: values[common].mean() for who, values in errors.items()}
        best_mediapipe = min(means["MediaPipe"], means["MediaPipe, refined"])
        for who, call in (("haartrack", "`fit`"), (TRACKING, "`update`")):
            what = f"{name}, {call}: corner error against"
            yield Row(f"{what} dlib's", means[who] / means["dlib"], "×", at_most=0.85)
            yield Row(f"{what} MediaPipe's better mode", means[who] / best_mediapipe, "×", at_most=1)
        for who, values in errors.items():
            title = f"{name}, corners of {common.sum()} faces"
            rows.append([title, who, 100 * np.isfinite(values).mean(), means[who]])
        curves = {who: scoring.cumulative_curve(values) for who, values in errors.items()}
        x_label = "Corner error (% of the outer eye distance)"
        yield Plot(name.lower(), f"{name}, eye and mouth corners", x_label, "Faces (%)", curves)
    labels, fits = unseen_fits(setup, "BioID")
    common = unseen_errors(setup, "BioID")[1]
    means = {who: 100 * me17(fits[who][common], labels[common]).mean() for who in ("haartrack", "dlib")}
    yield Row("BioID: me17 against dlib's", means["haartrack"] / means["dlib"], "×", at_most=0.85)
    rows += [["BioID, me17 (% of the pupil distance)", who, "", error] for who, error in means.items()]
    yield Table(["Set", "Contender", "Found (%)", "Error"], rows)
