"""Measures how one small picture differs from another, or from a run of them."""

import numpy as np

from tracker.arrays import Array
from tracker.kernels.compiled import kernel

CONTRAST_FLOOR = 8.0  # grey levels; keeps the noise of a dark, flat picture from counting as change
NOISE = 6.0  # grey levels by which a cell may differ and not have changed
# A window's rows and columns have at least this share of the changed cells of the busiest three.
BUSY_SHARE = 0.4
# Footage fills at least this share of the picture, and other footage changes this share of its cells...
LEAST_WINDOW, LEAST_CHANGED = 0.2, 0.6
OTHER_PICTURE = 0.45  # ...by this normalised amount (unrelated pictures: about 1), which light doesn't
MEMORY = 0.5  # weight of the past in a cell's recent change
# Half way through a dissolve, this share of the change lies so near half way. Movement gives at most 0.55.
LEAST_MIXED, MIX_TOLERANCE = 0.58, 0.2
HALF_WAY = 0.25  # how far from a half that picture's own share may be
_LAGS = (2, 3, 5, 8, 11)  # the past pictures that are tried as a dissolve's start
PAST_COUNT = _LAGS[-1] + 1

type Window = tuple[int, int, int, int]  # top, bottom, left and right, in cells


@kernel
def normalised_change(before: Array, after: Array, floor: float) -> float:
    """The mean absolute difference of two like arrays, each brought to zero mean and unit deviation."""
    f32 = np.float32
    first, second = before.reshape(-1), after.reshape(-1)
    count = len(first)
    sum_first = sum_second = squares_first = squares_second = f32(0)
    for i in range(count):
        a, b = f32(first[i]), f32(second[i])
        sum_first += a
        sum_second += b
        squares_first += a * a
        squares_second += b * b
    mean_first, mean_second = f32(sum_first / count), f32(sum_second / count)
    scale_first = f32(1 / np.sqrt(abs(squares_first / count - mean_first**2) + floor**2))
    scale_second = f32(1 / np.sqrt(abs(squares_second / count - mean_second**2) + floor**2))
    total = f32(0)
    for i in range(count):
        total += abs(
            (f32(first[i]) - mean_first) * scale_first - (f32(second[i]) - mean_second) * scale_second
        )
    return float(total / count)


@kernel
def compare(
    now: Array, previous: Array, gap: int, recent: Array, past: Array, count: int, keep: bool
) -> tuple[float, Window, float, int, float]:
    """Returns the deviation of `now`; the window with other footage than `previous`, which is `gap` frames
    old, and its change as a multiple of the `recent` one, or 0; and which of the `count` `past` pictures,
    newest first, `now` dissolved from, and how clearly, or 0.

    Updates `recent`, which is for each cell. To `keep` it, puts `now` first in `past`.
    """
    after, before, usual = now.reshape(-1), previous.reshape(-1), recent.reshape(-1)
    window, ratio, start, dissolved = _other_footage(previous, now), 0.0, 0, 0.0
    if _area(window):
        ratio = distance_in(window, previous, now) * _area(window) / _sum(_cells(recent, window))
    # Cells soon change all that they can, so a gap's change grows more slowly than its length.
    rate, total, squares = np.float32((1 - MEMORY) / np.sqrt(gap)), np.float32(0), np.float32(0)
    for i in range(len(after)):
        usual[i] = (
            np.float32(MEMORY) * usual[i] + rate * abs(after[i] - before[i]) + np.float32(1e-3)
        )  # never subnormal
        total += after[i]
        squares += after[i] * after[i]
    for lag in _LAGS:
        change = _dissolved(past[: lag + 1], now) if lag < count else 0.0
        if change > dissolved:
            start, dissolved = lag, change
    if keep:
        for row in range(len(past) - 1, -1, -1):
            source, target = past[row - 1].reshape(-1) if row else after, past[row].reshape(-1)
            for i in range(len(after)):
                target[i] = source[i]
    return np.sqrt(abs(squares / len(after) - (total / len(after)) ** 2)), window, ratio, start, dissolved


@kernel
def distance_in(window: Window, before: Array, after: Array) -> float:
    return float(_distance(_cells(before, window), _cells(after, window)))


@kernel
def _dissolved(past: Array, now: Array) -> float:
    """In a dissolve, every cell goes the same share of its way at once. Under movement, each jumps in turn.

    Returns the normalised change that went that way.
    """
    window = _other_footage(past[-1], now)
    if not _area(window):
        return 0.0
    before, after = _cells(past[-1], window), _cells(now, window)
    whole, between, share = _distance(before, after), before, 0.5 + HALF_WAY
    for later in past[:-1]:
        cells = _cells(later, window)
        to_go, gone = _distance(cells, after), _distance(cells, before)
        if abs(to_go / (to_go + gone) - 0.5) < abs(share - 0.5):
            between, share = cells, to_go / (to_go + gone)
    mixed = np.float32(0)
    for i in range(len(after)):
        way = before[i] - after[i]
        mixed += abs(way) * (abs(between[i] - after[i] - share * way) < MIX_TOLERANCE * abs(way))
    mixed /= whole * len(after)
    return float(mixed * normalised_change(before, after, CONTRAST_FLOOR)) if mixed > LEAST_MIXED else 0.0


@kernel
def _other_footage(before: Array, after: Array) -> Window:
    """The window in which it shows, so that bars and fixed graphics don't dilute the change. Else zeros."""
    height, width = after.shape
    if _distance(before.reshape(-1), after.reshape(-1)) < 3 * NOISE * LEAST_WINDOW:  # only spares the work
        return 0, 0, 0, 0
    rows, columns = np.zeros(height, np.float32), np.zeros(width, np.float32)
    for y in range(height):
        for x in range(width):
            rows[y] += abs(after[y, x] - before[y, x]) > NOISE
    top, bottom = _busiest_run(rows)
    for y in range(top, bottom):
        for x in range(width):
            columns[x] += abs(after[y, x] - before[y, x]) > NOISE
    left, right = _busiest_run(columns)
    window = top, bottom, left, right
    other = (
        _area(window) >= LEAST_WINDOW * after.size
        and _sum(columns[left:right]) >= LEAST_CHANGED * _area(window)
        and normalised_change(_cells(before, window), _cells(after, window), CONTRAST_FLOOR) > OTHER_PICTURE
    )
    return window if other else (0, 0, 0, 0)


@kernel
def _busiest_run(counts: Array) -> tuple[int, int]:
    """Its start and end. A ticker's row may be busier than any of the footage's, but is only one."""
    busy, first, total, best, run = 0.0, 0, 0.0, 0.0, (0, 0)
    for index in range(2, len(counts)):
        busy = max(busy, BUSY_SHARE * min(counts[index - 2], counts[index - 1], counts[index]))
    for index in range(len(counts)):
        first, total = (first, total + counts[index]) if counts[index] >= busy else (index + 1, 0.0)
        if total > best:
            best, run = total, (first, index + 1)
    return run


@kernel
def _cells(picture: Array, window: Window) -> Array:
    top, bottom, left, right = window
    cells = np.empty(_area(window), np.float32)
    for y in range(top, bottom):
        for x in range(left, right):
            cells[np.uintp((y - top) * (right - left) + x - left)] = picture[np.uintp(y), np.uintp(x)]
    return cells


@kernel
def _area(window: Window) -> int:
    return (window[1] - window[0]) * (window[3] - window[2])


@kernel
def _sum(values: Array) -> float:
    total = np.float32(0)
    for i in range(len(values)):
        total += values[i]
    return float(total)


@kernel
def _distance(first: Array, second: Array) -> float:
    total = np.float32(0)
    for i in range(len(first)):
        total += abs(first[i] - second[i])
    return float(total / len(first))
