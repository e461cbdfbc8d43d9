"""Cuts the search of a frame, over all sizes and views, into tiles of bounded cost."""

from functools import lru_cache
from itertools import product
from math import ceil, cos, log, radians, sin

from tracker.locate.cascade import WINDOW_STRIDE
from tracker.locate.viola_jones import FRONTAL, PROFILE, Tile, View, window_size

FACE_VIEWS = (
    View(FRONTAL),
    View(FRONTAL, radians(25)),
    View(FRONTAL, radians(-25)),
    View(PROFILE),
    View(PROFILE, mirrored=True),
)
SCALE_STEP = 1.2  # a cascade fires over a range of sizes about this wide
SMALLEST_BOX = 34.0  # pixels; the box of a face 32 px wide, or a little less
# In larger frames the smallest box grows, which bounds the cost of a search at that of this many pixels.
FULL_DETAIL_PIXELS = 1280 * 720
# Tilted and profile views cover only boxes this many times the smallest, as they cost four times as much.
OTHER_VIEWS_FROM = 2.4
TILE_SIDE = 150  # cascade pixels; a tile takes about half a millisecond
MARGIN = 0.2  # of a window: how far a box may hang over the frame's edge
PHASES = ((0.0, 0.0, 0.0), (0.5, 1.0, 1.0), (0.25, 1.0, 0.0), (0.75, 0.0, 1.0))  # scale step, x, y


def window_count(tile: Tile) -> int:
    """The cost of scanning it. The constant is a call's overhead."""
    width, height = window_size(tile.view.cascade)
    return (tile.columns - width) * (tile.rows - height) // WINDOW_STRIDE**2 + 400


def box_side(tile: Tile) -> float:
    return tile.scale * max(window_size(tile.view.cascade))


def shifted(tile: Tile, phase: int) -> Tile:
    """The tile with its windows between those of other phases, so that repeated scans see something new."""
    step, x, y = PHASES[phase % len(PHASES)]
    return tile._replace(
        scale=tile.scale * SCALE_STEP**step, x=tile.x + x * tile.scale, y=tile.y + y * tile.scale
    )


@lru_cache(maxsize=16)
def plan_tiles(width: int, height: int, views: tuple[View, ...]) -> tuple[Tile, ...]:
    """Largest boxes first, and within each octave the first view first."""
    smallest = SMALLEST_BOX * max(1.0, (width * height / FULL_DETAIL_PIXELS) ** 0.5)
    largest = min(width, height) * (1 + MARGIN)
    levels = ceil(log(largest / smallest, SCALE_STEP))
    per_octave = round(log(2, SCALE_STEP))
    order = sorted(
        product(range(levels), range(len(views))), key=lambda pair: (pair[0] // per_octave, pair[1], pair[0])
    )
    tiles: list[Tile] = []
    for level, view in order:
        side = smallest * SCALE_STEP ** (levels - 1 - level)
        if view == 0 or side >= min(OTHER_VIEWS_FROM * smallest, min(width, height) / 5):
            tiles += _cover(width, height, views[view], side)
    return tuple(tiles)


def _cover(width: int, height: int, view: View, side: float) -> list[Tile]:
    window = max(window_size(view.cascade))
    scale = side / window
    # Where window centres may lie, in cascade pixels.
    spans = [max(length / scale - window * (1 - 2 * MARGIN), 1) for length in (width, height)]
    across, down = (ceil(span / TILE_SIDE) for span in spans)
    step_x, step_y = spans[0] / across, spans[1] / down
    straight, skew = cos(view.roll), abs(sin(view.roll))
    columns = ceil(step_x * straight + step_y * skew) + window + 1
    rows = ceil(step_y * straight + step_x * skew) + window + 1
    return [
        Tile(
            view,
            scale,
            (width - 1) / 2 + (i - (across - 1) / 2) * step_x * scale,
            (height - 1) / 2 + (j - (down - 1) / 2) * step_y * scale,
            columns,
            rows,
        )
        for j, i in product(range(down), range(across))
    ]
