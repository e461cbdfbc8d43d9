"""Telling people apart by their descriptions, on photos of people whom training never saw."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.data import Setup
from benchmarks.results import Result, Row, Table
from calibration.data.labels import read_labels
from calibration.data.portraits import PortraitFinder
from tracker.arrays import Image
from tracker.errors import HaartrackError
from tracker.model.appearance import Appearance
from tracker.source.images import find_images, read_image

SMALL_SCALE, SMALL_QUALITY = 0.4, 50  # LFW's faces come out about 40 pixels wide


def _small(photo: Image) -> Image:
    shrunk = cv2.resize(photo, None, fx=SMALL_SCALE, fy=SMALL_SCALE, interpolation=cv2.INTER_AREA)
    jpeg = cv2.imencode(".jpg", shrunk, (cv2.IMWRITE_JPEG_QUALITY, SMALL_QUALITY))[1]
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))


def people(setup: Setup) -> Iterator[Result]:
    """Every pair of LFW's test photos. One in which no face is found is like nobody."""
    appearance, find = setup.model.appearance, PortraitFinder(setup.model)
    if appearance is None:
        raise HaartrackError("this model can't tell people apart")
    paths = find_images(setup.data / "people" / "lfw" / "test")[: 200 if setup.quick else None]
    names = np.unique([path.parent.name for path in paths], return_inverse=True)[1]
    descriptions = np.zeros((2, len(paths), appearance.size), np.float32)
    for row, path in enumerate(paths):
        photo = read_image(path, grey=True)
        for kind, frame in enumerate(map(np.atleast_3d, (photo, _small(photo)))):
            if (points := find(frame)) is not None:
                descriptions[kind, row] = appearance.describe(frame, points)
    cosines = descriptions @ descriptions.transpose(0, 2, 1)
    same, strangers = cosines[:, np.triu(names[:, None] == names, 1)], cosines[:, names[:, None] < names]
    for kind, name in enumerate((f"{len(paths):,} photos", "the same at 40 px, compressed")):
        for share in (1, 0.1):
            accepted = same[kind] > np.percentile(strangers[kind], 100 - share)
            yield Row(
                f"Same-person pairs accepted at {share}% of strangers, {name}", 100 * accepted.mean(), "%"
            )
    yield Table(
        ["Test", "Least likeness", "Same-person pairs accepted (%)", "Strangers accepted, in a million"],
        [
            [
                test.replace("_", " "),
                least,
                100 * (same[0] >= least).mean(),
                round(1e6 * (strangers[0] >= least).mean()),
            ]
            for test, least in vars(appearance.same).items()
        ],
    )
    yield Table(
        ["FairFace's own label", "Faces", "Strangers accepted in place (%)", "Joined, in a million"],
        _within_groups(setup, appearance),
    )


def _within_groups(setup: Setup, appearance: Appearance) -> list[list]:
    """Strangers who share a label. The set has no ids, so a few pairs may be one person after all."""
    folder, groups = setup.data / "stills" / "fairface" / "test", defaultdict(list)
    with (folder / "audit.csv").open(encoding="utf-8", newline="") as table:
        audit = {Path(row["image"]).name: row for row in csv.DictReader(table)}
    for sample in setup.some(read_labels(folder), 200):
        row, frame = audit[sample.image_path.name], np.atleast_3d(read_image(sample.image_path, grey=True))
        description = appearance.describe(frame, sample.points)
        for label in (
            row["race"],
            row["gender"],
            "Under 10" if row["age"] in ("0-2", "3-9") else "10 or older",
        ):
            groups[label.replace("_", " or ")].append(description)
    rows = []
    for label, faces in sorted(groups.items()):
        cosines = np.inner(faces, faces)[np.triu_indices(len(faces), 1)]
        in_place, joined = (
            (cosines >= least).mean() for least in (appearance.same.in_place, appearance.same.joined)
        )
        rows.append([label, len(faces), 100 * in_place, round(1e6 * joined)])
    return rows
