"""Who counts as one person, and the validation split that keeps people and photos whole."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import DisjointSet, fcluster, linkage
from scipy.spatial.distance import squareform

from calibration.data.labels.sample import Sample, folded
from tracker.arrays import Array
from tracker.errors import HaartrackError

VALIDATION_SHARE = 0.08
_RIVAL_SHARE = 0.75  # somebody who is seen this nearly as often may be the one who was meant
_Name = tuple[str, str]  # a person's id and nothing, or a photo's name and its folder


def person_of(sample: Sample) -> str:
    """The labels' id. Without one, each face is somebody else, except in a photo's `_mirror` copy."""
    path = sample.image_path
    return sample.person or f"{path.parent / path.stem.removesuffix('_mirror')}{path.suffix}#{sample.number}"


def named_person(samples: Sequence[Sample], name: str | None, origin: object) -> list[Sample]:
    """Those with the id `name`, or with the only id. Without ids: those in a folder `name`, or else all."""
    ids, wanted = {sample.person for sample in samples}, name and folded(name)
    if ids == {None}:
        return [s for s in samples if folded(s.image_path.parent.name) == wanted] or list(samples)
    own = [sample for sample in samples if folded(sample.person or "") == wanted]
    if not wanted and len(ids) == 1:
        own = list(samples)
    elif not wanted or not own:
        known = sorted(filter(None, ids))
        listed = ", ".join(known[:8] + ["..."] * (len(known) > 8))
        cause = f"its labels name nobody {name!r}" if wanted else "shows several people"
        raise HaartrackError(f"{origin}: {cause}; give one of their ids as --name: {listed}")
    return own


def usual_person(
    samples: Sequence[Sample], descriptions: Array, least_likeness: float, origin: object
) -> Array:
    """The rows of the person who is seen most, by the faces' unit vectors (B, D). No photo gives two."""
    if len(samples) == 1:
        return np.arange(1)
    photos = np.unique([str(sample.image_path) for sample in samples], return_inverse=True)[1]
    # A gap that outweighs all the others in any mean.
    gaps = np.where(photos[:, None] == photos, 2.0 * len(samples) ** 2, 1 - descriptions @ descriptions.T)
    people = fcluster(
        linkage(squareform(gaps.clip(0), checks=False), "average"), 1 - least_likeness, "distance"
    )
    counts = np.bincount(people)
    if np.sort(counts)[-2] >= _RIVAL_SHARE * counts.max():
        raise HaartrackError(
            f"{origin}: seems to show several people about equally often; give more photos of one, "
            "or labels with a person column"
        )
    return np.flatnonzero(people == counts.argmax())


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
