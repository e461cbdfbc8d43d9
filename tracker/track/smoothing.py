"""Smoothing that holds still under noise and lets real movement through at once."""

from tracker.arrays import Points
from tracker.fit.compiled import kernel

# Movements, in RMS radii of the shape, that pass at half strength: the head's, and a point's within it.
RIGID_NOISE, LOCAL_NOISE = 0.012, 0.02
# The share of even the smallest movement that passes, so that no offset lasts.
RIGID_GAIN, LOCAL_GAIN = 0.1, 0.12


@kernel
def smooth_points(smoothed: Points, fitted: Points) -> Points:
    """Move `smoothed` toward `fitted`, in place, and return a copy.

    The step is split into a similarity and each point's remainder, and each part passes by its own
    size. So a turning head doesn't unleash the points' noise, and a still head doesn't hold back a blink.
    """
    count = len(fitted)
    centre_x = centre_y = shift_x = shift_y = 0.0
    for n in range(count):
        centre_x += smoothed[n, 0] / count
        centre_y += smoothed[n, 1] / count
        shift_x += (fitted[n, 0] - smoothed[n, 0]) / count
        shift_y += (fitted[n, 1] - smoothed[n, 1]) / count
    grow = turn = squares = 1e-9
    for n in range(count):
        x, y = smoothed[n, 0] - centre_x, smoothed[n, 1] - centre_y
        dx, dy = fitted[n, 0] - smoothed[n, 0], fitted[n, 1] - smoothed[n, 1]
        grow += x * dx + y * dy
        turn += x * dy - y * dx
        squares += x * x + y * y
    grow, turn, radius_squared = grow / squares, turn / squares, squares / count
    moved = (shift_x * shift_x + shift_y * shift_y) / radius_squared + grow * grow + turn * turn
    rigid_gain = RIGID_GAIN + (1 - RIGID_GAIN) * moved / (moved + RIGID_NOISE**2)
    for n in range(count):
        x, y = smoothed[n, 0] - centre_x, smoothed[n, 1] - centre_y
        rigid_x, rigid_y = shift_x + grow * x - turn * y, shift_y + turn * x + grow * y
        dx, dy = fitted[n, 0] - smoothed[n, 0] - rigid_x, fitted[n, 1] - smoothed[n, 1] - rigid_y
        moved = (dx * dx + dy * dy) / radius_squared
        gain = LOCAL_GAIN + (1 - LOCAL_GAIN) * moved / (moved + LOCAL_NOISE**2)
        smoothed[n, 0] += rigid_gain * rigid_x + gain * dx
        smoothed[n, 1] += rigid_gain * rigid_y + gain * dy
    return smoothed.copy()
