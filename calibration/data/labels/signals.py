"""`signals.csv`: beside a set's labels, each face's rotation, pupils and blendshapes."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from calibration.data.labels.sample import Sample, find_image
from calibration.data.labels.table import Table, plain_names
from tracker.arrays import Array
from tracker.errors import HaartrackError
from tracker.model.signals import BLENDSHAPES, PUPIL_COLUMNS

FILE_NAME = "signals.csv"
_GROUPS = (
    [f"rotation_{axis}" for axis in "xyz"],
    list(PUPIL_COLUMNS),
    list(BLENDSHAPES),
)
COLUMNS = [name for group in _GROUPS for name in group]
ROTATION, PUPILS, EXPRESSION = slice(0, 3), slice(3, 7), slice(7, None)


def read_signals(labels: Path, samples: Sequence[Sample]) -> Array | None:
    """(M, `COLUMNS`), with NaN for what is not labelled. An image's rows go to its faces in their order."""
    path = (labels if labels.is_dir() else labels.parent) / FILE_NAME
    if not path.exists():
        return None
    table = Table(path, "rotationx|rightpupilx", "image, rotation_x, rotation_y, rotation_z, ...")
    # Pupils and blendshapes are learned together.
    groups = _GROUPS[0], _GROUPS[1] + _GROUPS[2]
    given = [name for group in groups if set(plain_names(group)) & set(table.names) for name in group]
    for name, plain in zip(given, plain_names(given), strict=True):
        if (count := table.names.count(plain)) != 1:
            raise HaartrackError(f"{table.origin}: the column {name} is {'repeated' if count else 'missing'}")
    faces = defaultdict(list)
    for index, sample in enumerate(samples):
        faces[sample.image_path].append(index)
    signals, places = np.full((len(samples), len(COLUMNS)), np.nan), [*map(COLUMNS.index, given)]
    for origin, row, numbers in table.rows([*map(table.names.index, plain_names(given))]):
        image = find_image(table.text(row, table.image_column), table.image_folders, origin)
        if image not in faces:  # the labels may be a part of the set
            continue
        if not faces[image]:
            raise HaartrackError(f"{origin}: {image.name} has more rows than labelled faces")
        signals[index := faces[image].pop(0), places] = numbers
        _check(signals[index], origin)
    return signals


def _check(row: Array, origin: str) -> None:
    if np.isinf(row).any() or (np.abs(row[ROTATION]) > np.pi).any():
        raise HaartrackError(f"{origin}: a number is infinite, or a rotation is not in radians")
    if (np.abs(row[EXPRESSION] - 0.5) > 0.5).any():
        raise HaartrackError(f"{origin}: a blendshape is outside 0 to 1")
