"""A picture at every size, packed into one sheet, so that one pass of each kernel covers them all."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from tracker.arrays import Array, Image
from tracker.features.cells import CELL, cell_channels
from tracker.kernels.compiled import kernel
from tracker.kernels.integer_vectors import BYTE_LANES, SHORT_LANES
from tracker.model.detector import WINDOW_CELLS, WINDOW_OBJECT

# Pixels of repeated border around a level: a window's centre gets to a fifth of an object from the edge.
MARGIN = 16
SMALLEST_SIDE = 13  # of a level: the object may be well larger than the picture
_WINDOW_CENTRE = (CELL * WINDOW_CELLS + 1) / 2
_TO_GREY = {3: cv2.COLOR_BGR2GRAY, 4: cv2.COLOR_BGRA2GRAY}


class Layout(NamedTuple):
    shape: tuple[int, int]  # of the sheet
    rectangles: Array  # (levels, 4): each one's left, top, width and height on the sheet, largest first
    scales: Array  # (levels, 2): picture pixels for each of its own, across and down
    levels: Array  # for each cell: 1 + the level of the window that starts there, or 0 if none does


class Pyramid(NamedTuple):
    planes: Array  # the sheet's channels
    layout: Layout

    def boxes(self, origins: Array, quarter_turns: int) -> Array:
        """(windows, 4), in the picture's pixels."""
        _, rectangles, scales, levels = self.layout
        return _boxes(origins, self.planes.shape[2], levels, rectangles, scales, 1j**quarter_turns)


def grey_of(frame: Image) -> Image:
    return frame[:, :, 0] if frame.shape[2] == 1 else cv2.cvtColor(frame, _TO_GREY[frame.shape[2]])


def build_pyramid(frame: Image, object_width: float, steps: int) -> Pyramid:
    """The first level suits objects `object_width` wide. Each `steps` levels on, they are twice that."""
    grey = grey_of(frame)
    layout = _plan(*grey.shape, object_width / WINDOW_OBJECT, steps)
    sheet, pictures = np.zeros(layout.shape, np.uint8), list[Image]()
    for level, (left, top, width, height) in enumerate(layout.rectangles.tolist()):
        if level >= steps:
            source = pictures[level - steps][: 2 * height, : 2 * width]  # exact halves are the quickest
        else:
            source = pictures[0] if level else grey
        while source.shape[1] > 2 * width + 1:  # interpolation would skip pixels
            source = cv2.resize(source, (source.shape[1] // 2, source.shape[0] // 2))
        pictures.append(cv2.resize(source, (width, height), sheet[top : top + height, left : left + width]))
    _repeat_borders(sheet, layout.rectangles)
    return Pyramid(cell_channels(sheet), layout)


@lru_cache(maxsize=16)
def _plan(rows: int, columns: int, scale: float, steps: int) -> Layout:
    """Levels go on the first shelf that has room."""
    sizes, scales = list[tuple[int, int]](), list[tuple[float, float]]()
    while True:
        if len(sizes) < steps:
            width, height = (max(round(n / scale / 2 ** (len(sizes) / steps)), 1) for n in (columns, rows))
            across, down = columns / width, rows / height
        else:
            width, height = (n // 2 for n in sizes[-steps])
            across, down = (2 * n for n in scales[-steps])
        if min(width, height) < SMALLEST_SIDE:
            break
        sizes.append((width, height))
        scales.append((across, down))
    sheet_width = _round_up((sizes[0][0] if sizes else 0) + 2 * MARGIN, SHORT_LANES)
    shelves, bottom, rectangles = list[list[int]](), 0, []
    for width, height in sizes:
        shelf = next((s for s in shelves if s[0] + width + 2 * MARGIN <= sheet_width), None)
        if shelf is None:
            shelves.append(shelf := [0, bottom])
            bottom += _round_up(height + 2 * MARGIN, CELL)
        rectangles.append((shelf[0] + MARGIN, shelf[1] + MARGIN, width, height))
        shelf[0] += _round_up(width + 2 * MARGIN, CELL)
    levels = np.zeros((bottom // CELL + 1, sheet_width // CELL), np.uint8)
    for level, (left, top, width, height) in enumerate(rectangles):
        # A window needs the cells around it, and a pixel beyond those.
        first_x, first_y = ((start - MARGIN) // CELL + 1 for start in (left, top))
        end_x, end_y = ((end + MARGIN - 2) // CELL - WINDOW_CELLS for end in (left + width, top + height))
        levels[first_y:end_y, first_x:end_x] = level + 1
    flat = np.zeros(_round_up(levels.size, BYTE_LANES), np.uint8)
    flat[: levels.size] = levels.ravel()
    tables = np.array(rectangles, np.intp).reshape(-1, 4), np.array(scales, float).reshape(-1, 2)
    return Layout((bottom + CELL, sheet_width), *tables, flat)


def _round_up(number: int, unit: int) -> int:
    return -(-number // unit) * unit


@kernel
def _repeat_borders(sheet: Array, rectangles: Array) -> None:
    for left, top, width, height in rectangles:
        for y in range(top, top + height):
            before, after = sheet[y, left - MARGIN :], sheet[y, left + width :]
            first, last = sheet[y, left], sheet[y, left + width - 1]
            for x in range(MARGIN):
                before[x] = first
            for x in range(MARGIN):
                after[x] = last
        for step in range(1, MARGIN + 1):
            for source, target in ((top, top - step), (top + height - 1, top + height - 1 + step)):
                old, new = sheet[source, left - MARGIN :], sheet[target, left - MARGIN :]
                for x in range(width + 2 * MARGIN):
                    new[x] = old[x]


@kernel
def _boxes(
    origins: Array, columns: int, levels: Array, rectangles: Array, scales: Array, turn: complex
) -> Array:
    boxes = np.empty((len(origins), 4), np.float32)
    for n, origin in enumerate(origins):
        level = levels[origin] - 1
        width = WINDOW_OBJECT * scales[level, 0]
        boxes[n, 0], boxes[n, 1] = width * turn.real, width * turn.imag
        for axis, cell in enumerate((origin % columns, origin // columns)):
            within = CELL * cell + _WINDOW_CENTRE - rectangles[level, axis]
            boxes[n, 2 + axis] = (within + 0.5) * scales[level, axis] - 0.5
    return boxes
