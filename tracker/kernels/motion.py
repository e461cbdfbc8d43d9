"""The rigid part of a shape's movement: carrying it on, and smoothing it apart from the rest."""

import numpy as np

from tracker.arrays import Points
from tracker.kernels.compiled import kernel

# Movements, in RMS radii of the shape, that pass at half strength: the head's, and a point's within it.
RIGID_NOISE, LOCAL_NOISE = 0.008, 0.014
# The share of even the smallest movement that passes, so that no offset lasts.
RIGID_GAIN, LOCAL_GAIN = 0.12, 0.25


@kernel
def _rigid_motion(before: Points, after: Points) -> tuple[complex, complex, complex, float, float]:
    """The similarity z + shift + turn·(z − centre) between two shapes, with points as complex numbers.

    Returns centre, shift, turn, the shape's squared RMS radius, and the squared movement in such radii.
    """
    count, centre, shift = len(before), 0j, 0j
    for n in range(count):
        centre += complex(before[n, 0], before[n, 1])
        shift += complex(after[n, 0] - before[n, 0], after[n, 1] - before[n, 1])
    centre, shift, turn, squares = centre * (1 / count), shift * (1 / count), 0j, 1e-9
    for n in range(count):
        arm = complex(before[n, 0], before[n, 1]) - centre
        turn += arm.conjugate() * complex(after[n, 0] - before[n, 0], after[n, 1] - before[n, 1])
        squares += arm.real**2 + arm.imag**2
    turn, radius_squared = turn * (1 / squares), squares / count
    moved = (shift.real**2 + shift.imag**2) / radius_squared + turn.real**2 + turn.imag**2
    return centre, shift, turn, radius_squared, moved


@kernel
def carry_on(before: Points, after: Points, share: float, noise: float, out: Points) -> float:
    """Fill `out` with `after`, moved on by a `share` of the rigid movement that led to it.

    Returns that movement in RMS radii. One no larger than `noise` is mostly not carried on.
    """
    centre, shift, turn, _, moved = _rigid_motion(before, after)
    share *= moved / (moved + noise * noise + 1e-20)
    for n in range(len(after)):
        further = share * (shift + turn * (complex(after[n, 0], after[n, 1]) - centre - shift))
        out[n, 0], out[n, 1] = after[n, 0] + further.real, after[n, 1] + further.imag
    return float(np.sqrt(moved))


@kernel
def smooth_points(smoothed: Points, fitted: Points) -> None:
    """Move `smoothed` toward `fitted`, in place.

    The step is split into a similarity and each point's remainder, and each part passes by its own
    size. So a turning head doesn't unleash the points' noise, and a still head doesn't hold back a blink.
    """
    centre, shift, turn, radius_squared, moved = _rigid_motion(smoothed, fitted)
    rigid_gain = RIGID_GAIN + (1 - RIGID_GAIN) * moved / (moved + RIGID_NOISE**2)
    for n in range(len(fitted)):
        point = complex(smoothed[n, 0], smoothed[n, 1])
        rigid = shift + turn * (point - centre)
        local = complex(fitted[n, 0], fitted[n, 1]) - point - rigid
        moved = local.real**2 + local.imag**2
        gain = LOCAL_GAIN + (1 - LOCAL_GAIN) * moved / (moved + LOCAL_NOISE**2 * radius_squared)
        point += rigid_gain * rigid + gain * local
        smoothed[n, 0], smoothed[n, 1] = point.real, point.imag
