"""Who counts as one person, and the validation split that keeps people and photos whole."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence

from scipy.cluster.hierarchy import DisjointSet

from calibration.data.labels import Sample

VALIDATION_SHARE = 0.08
_Name = tuple[str, str]  # a person's id and nothing, or a photo's name and its folder


def person_of(sample: Sample) -> str:
    """The labels' id. Without one, each face is somebody else, except in a photo's `_mirror` copy."""
    path = sample.image_path
    return sample.person or f"{path.parent / path.stem.removesuffix('_mirror')}{path.suffix}#{sample.number}"


def _photo_of(sample: Sample) -> _Name:
    """Faces cut from one photo, which 300-W names `1234_1` and `1234_2`, share it."""
    return re.sub(r"((?<=\d{4})_\d)?(_mirror)?$", "", sample.image_path.stem), str(sample.image_path.parent)


def split_validation(
    samples: Sequence[Sample], share: float = VALIDATION_SHARE
) -> tuple[list[Sample], list[Sample]]:
    """(training, validation), with each person and each photo on one side, wherever the folder lies.

    Where that can't be, as with one person, the last photos are held out.
    """
    photos = [_photo_of(sample) for sample in samples]
    units = _company(samples, photos)
    order = sorted(set(units), key=lambda unit: (zlib.crc32(unit[0].encode(errors="replace")), unit))
    if len(order) == 1:
        units = photos if len(set(photos)) > 1 else [("", str(row)) for row in range(len(samples))]
        order = list(dict.fromkeys(units))[::-1]
    else:  # a presenter who is seen with every guest must not take most of the images along
        sizes = Counter(units)
        order.sort(key=lambda unit: 2 * sizes[unit] > len(samples))
    held_out = set(order[: max(1, round(share * len(order)))])
    return (
        [sample for sample, unit in zip(samples, units, strict=True) if unit not in held_out],
        [sample for sample, unit in zip(samples, units, strict=True) if unit in held_out],
    )


def _company(samples: Sequence[Sample], photos: list[_Name]) -> list[_Name]:
    """For each sample, one name for all that it is tied to by shared people and photos."""
    people = [(sample.person, "") if sample.person else None for sample in samples]
    tied = DisjointSet([*filter(None, people), *photos])
    for person, photo in zip(people, photos, strict=True):
        if person:
            tied.merge(person, photo)
    names = {tied[person]: person for person in sorted(set(filter(None, people)), reverse=True)}
    return [names.get(tied[photo], photo) for photo in photos]
