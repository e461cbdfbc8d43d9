"""dlib's XML, as its imglab tool writes it: images, their boxes, and each box's named parts.

dlib ignores EXIF, so its points are those of the stored pixels, before the photo is turned.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers import expat

import numpy as np

from calibration.data.labels.sample import (
    Sample,
    checked_points,
    find_image,
    parse_number,
    read_bytes,
    relative_name,
)
from tracker.arrays import MAX_POINTS
from tracker.errors import HaartrackError
from tracker.locate.viola_jones import box_around
from tracker.source.photo import read_geometry

_Box = tuple[str, str, dict[str, list[float]]]  # origin, image name, and the parts by name


def read_dlib_xml(path: Path) -> Iterator[Sample]:
    boxes = [box for box in _boxes(path) if box[2]]
    names = {name for _, _, parts in boxes for name in parts}
    if len(names) > MAX_POINTS:
        raise HaartrackError(f"{path}: {len(names)} part names, over the limit of {MAX_POINTS}")
    order = sorted(names, key=lambda name: (len(name) * name.isdigit(), name))
    for origin, image, parts in boxes:
        points = checked_points([parts.get(name, [np.nan, np.nan]) for name in order], origin)
        photo = find_image(image, [path.parent], origin)
        yield Sample(photo, read_geometry(photo).shown_points(points), origin=origin)


def _boxes(path: Path) -> list[_Box]:
    parser = expat.ParserCreate()  # unlike ElementTree, it tells the line
    boxes: list[_Box] = []
    image = ""
    parts: dict[str, list[float]] | None = None

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal image, parts
        origin = f"{path}:{parser.CurrentLineNumber}"
        if tag == "image":
            image, parts = attributes.get("file", ""), None
        elif tag == "box":
            parts = {}
            if attributes.get("ignore", "0") == "0":
                boxes.append((origin, image, parts))
        elif tag == "part":
            if parts is None or not attributes.keys() >= {"name", "x", "y"}:
                raise HaartrackError(f"{origin}: a part needs a name, x and y, and a box around it")
            name = attributes["name"].strip()
            name = name.lstrip("0") or "0" if name.isdigit() else name
            if name in parts:
                raise HaartrackError(f"{origin}: this box already has a part {name[:40]!r}")
            parts[name] = [parse_number(attributes[axis], origin) for axis in "xy"]

    def refuse_entity(*_: object) -> None:
        raise HaartrackError(f"{path}:{parser.CurrentLineNumber}: label files can't declare entities")

    parser.StartElementHandler, parser.EntityDeclHandler = start, refuse_entity
    try:
        parser.Parse(read_bytes(path), True)
    except expat.ExpatError as error:
        raise HaartrackError(f"{path}:{error.lineno}: bad XML: {expat.ErrorString(error.code)}") from error
    except HaartrackError:
        raise
    except (LookupError, ValueError) as error:  # an encoding that expat lacks
        raise HaartrackError(f"{path}:1: {error}; save the file as UTF-8") from error
    return boxes


def write_dlib_xml(samples: Sequence[Sample], folder: Path) -> str:
    """dlib reads only whole pixels, and orders parts by name."""
    dataset = ElementTree.Element("dataset")
    images, elements = ElementTree.SubElement(dataset, "images"), {}
    for sample in samples:
        name, digits = relative_name(sample, folder), len(str(len(sample.points)))
        if name not in elements:
            elements[name] = ElementTree.SubElement(images, "image", file=name)
        points = read_geometry(sample.image_path).stored_points(sample.points)
        sides = (str(round(side)) for side in box_around(points, is_face=False))
        attributes = dict(zip(("left", "top", "width", "height"), sides, strict=True))
        box = ElementTree.SubElement(elements[name], "box", attributes)
        for index, (x, y) in enumerate(points.tolist()):
            if not np.isnan(x):
                ElementTree.SubElement(
                    box, "part", name=f"{index:0{digits}}", x=str(round(x)), y=str(round(y))
                )
    ElementTree.indent(dataset)
    return f"<?xml version='1.0' encoding='UTF-8'?>\n{ElementTree.tostring(dataset, 'unicode')}\n"
