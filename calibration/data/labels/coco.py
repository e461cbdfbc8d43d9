"""COCO keypoints as CVAT exports them: `annotations/person_keypoints_SUBSET.json` and `images/SUBSET/`."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from calibration.data.labels.sample import Sample, checked_points, find_image, read_text, relative_name
from tracker.arrays import Points
from tracker.errors import HaartrackError
from tracker.locate.viola_jones import box_around
from tracker.model.markup import Markup
from tracker.source.photo import read_geometry

# CVAT measures from the picture's corner, not from the middle of its first pixel.
_FIRST_CENTRE = 0.5
_UNLABELLED, _VISIBLE = 0, 2  # 1, covered but placed, counts as labelled


def read_coco(path: Path) -> Iterator[Sample]:
    """Exports are one long line, so past the syntax an error names the annotation's place in its list."""
    origin = str(path)
    try:
        document = json.loads(read_text(path))
        images = {str(image["id"]): image for image in document["images"]}
        if len(images) != len(document["images"]):
            raise HaartrackError(f"{path}: two images have the same id")
        orders = {
            str(kind.get("id")): _order(kind.get("keypoints"), path)
            for kind in document.get("categories") or []
        }
        categories, folders = set(), _image_folders(path)
        for number, annotation in enumerate(document["annotations"], 1):
            origin = f"{path}: annotation {number}"
            keypoints = np.array(annotation.get("keypoints") or [], float)
            if keypoints.ndim != 1 or len(keypoints) % 3:
                raise HaartrackError(f"{origin}: keypoints must be a flat list of x, y and visibility")
            keypoints = keypoints.reshape(-1, 3)
            if not keypoints[:, 2].any():  # a plain box, or a crowd
                continue
            categories.add(category := str(annotation.get("category_id")))
            if len(categories) > 1:
                raise HaartrackError(f"{origin}: a second category has keypoints; export one kind of object")
            if (image_id := str(annotation["image_id"])) not in images:
                raise HaartrackError(f"{origin}: no image has the id {image_id[:40]}")
            if order := orders.get(category):
                if len(order) != len(keypoints):
                    raise HaartrackError(
                        f"{origin}: {len(keypoints)} keypoints, but its category names {len(order)}"
                    )
                keypoints = keypoints[order]
            points = np.where(keypoints[:, 2:] == _UNLABELLED, np.nan, keypoints[:, :2])
            attributes = annotation.get("attributes") or {}
            person, session = (
                None if attributes.get(key) in (None, "") else str(attributes[key])
                for key in ("person", "session")
            )
            image = find_image(images[image_id]["file_name"], folders, origin)
            points = _as_shown(checked_points(points, origin, _FIRST_CENTRE), image, images[image_id], origin)
            yield Sample(image, points, person, session, origin)
    except HaartrackError:
        raise
    except json.JSONDecodeError as error:
        raise HaartrackError(f"{path}:{error.lineno}: bad JSON: {error.msg}") from error
    except KeyError as error:
        raise HaartrackError(f"{origin}: not COCO keypoints, as {error} is missing") from error
    except (TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        raise HaartrackError(f"{origin}: not COCO keypoints ({str(error)[:80]})") from error


def _order(names: list[Any] | None, path: Path) -> list[int]:
    """Names that differ only in a number, like `7` or `point_7`, go by it. Words keep their order."""
    texts = [str(name).strip() for name in names or []]
    numbered = [match for text in texts if (match := re.fullmatch(r"(\D*)(\d{1,9})", text))]
    by_number = len(numbered) == len(texts) and len({match[1].casefold() for match in numbered}) == 1
    keys = [int(match[2]) for match in numbered] if by_number else texts
    if len(set(keys)) != len(keys):
        raise HaartrackError(f"{path}: two of a category's keypoints have the same name")
    return np.argsort(keys).tolist() if by_number else list(range(len(keys)))


def _as_shown(points: Points, image: Path, entry: dict[str, Any], origin: str) -> Points:
    """The stated size tells whether the labelling tool saw this very picture, and whether it turned it."""
    stated = float(entry.get("width") or 0), float(entry.get("height") or 0)
    if not all(stated) or stated == (geometry := read_geometry(image)).shown_size:
        return points
    if stated == geometry.size:
        return geometry.shown_points(points)
    sizes = "{:g}×{:g}, but is {}×{}".format(*stated, *geometry.shown_size)
    raise HaartrackError(f"{origin}: {image.name} was labelled at {sizes}; use the image that was labelled")


def _image_folders(path: Path) -> list[Path]:
    subset = path.stem.removeprefix("person_keypoints_")
    roots = [path.parent, path.absolute().parent.parent]
    return [root / folder for root in roots for folder in (f"images/{subset}", "images", subset)] + roots[:1]


def write_coco(samples: Sequence[Sample], image_folder: Path, markup: Markup) -> str:
    images: dict[Path, dict[str, Any]] = {}
    annotations = []
    for number, sample in enumerate(samples, 1):
        if sample.image_path not in images:
            width, height = read_geometry(sample.image_path).shown_size
            name = relative_name(sample, image_folder)
            images[sample.image_path] = dict(id=len(images) + 1, file_name=name, width=width, height=height)  # noqa: C408
        points = (sample.points.astype(float) + _FIRST_CENTRE).round(3)
        triples = [(0, 0, _UNLABELLED) if np.isnan(x) else (x, y, _VISIBLE) for x, y in points.tolist()]
        box = [round(side, 3) for side in box_around(points, is_face=False)]
        annotations.append(
            {
                "id": number,
                "image_id": images[sample.image_path]["id"],
                "category_id": 1,
                "keypoints": [value for triple in triples for value in triple],
                "num_keypoints": sum(triple[2] == _VISIBLE for triple in triples),
                "bbox": box,
                "area": box[2] * box[3],
                "iscrowd": 0,
                "segmentation": [],
                "attributes": {
                    key: value for key in ("person", "session") if (value := getattr(sample, key))
                },
            }
        )
    category = {
        "id": 1,
        "name": markup.name,
        "supercategory": "",
        "keypoints": [str(index) for index in range(markup.point_count)],
        "skeleton": [
            [first + 1, second + 1]  # COCO counts these from 1
            for points, closed in markup.contours
            for first, second in pairwise(points + points[:1] * closed)
        ],
    }
    return json.dumps({"categories": [category], "images": list(images.values()), "annotations": annotations})
