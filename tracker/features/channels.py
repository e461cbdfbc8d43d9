"""The pictures on which the feature bank sums boxes, as integral images in one flat array."""

import cv2
import numpy as np

from tracker.arrays import Array, Image
from tracker.errors import HaartrackError
from tracker.features.gradient_integral import integrate_gradients
from tracker.kernels.patch import sample_patch
from tracker.kernels.vectors import LANES

GRADIENTS = tuple(f"gradient{lane}" for lane in range(LANES))
COLOURS = ("skin", "lip")
# Each Sobel kernel's size, and the factor that makes its response a difference across two pixels.
_SOBELS = {"sobel3": (3, 1 / 4), "sobel5": (5, 1 / 64), "sobel7": (7, 1 / 1024)}
SOBELS = tuple(_SOBELS)
CHANNELS = ("grey", *SOBELS, *COLOURS, *GRADIENTS)
CONTRAST = "sobel3"  # always there, and first

# Object widths around the centre from which the skin's colour is taken: nose and cheeks.
SKIN_SAMPLE_REACH = 0.22
# Bounds on the spread of its chromaticity: even light understates it, and glasses or a beard overstate it.
LEAST_SPREAD, MOST_SPREAD = 0.012, 0.03
# In spreads: where skin fades out, and how much redder than the skin a lip is.
SKIN_REACH, LIP_REDNESS = 1.6, 1.4
DARKNESS = 30.0  # added to each pixel's sum of colours, so that black has no wild chromaticity


def channel_layout(channels: frozenset[str], patch_size: int) -> dict[str, tuple[int, int]]:
    """For each channel, where its integral starts in the flat array, and the step between its pixels."""
    planes = [CONTRAST, *sorted(channels - {CONTRAST, *GRADIENTS})]
    area = (patch_size - 1) ** 2
    layout = {name: (index * area, 1) for index, name in enumerate(planes)}
    if not channels.isdisjoint(GRADIENTS):
        layout |= {name: (len(planes) * area + lane, LANES) for lane, name in enumerate(GRADIENTS)}
    return layout


def integrate_channels(
    frame: Image, similarity: Array, patch_size: int, object_width: float, layout: dict[str, tuple[int, int]]
) -> Array:
    """Like `integrate_gradients`, each integral leaves out the patch's outermost pixels."""
    grey = sample_patch(frame, similarity, patch_size, patch_size, object_width)
    planes = {"grey": grey - grey[patch_size // 2, patch_size // 2]}  # small sums keep their precision
    for name in layout.keys() & _SOBELS:
        size, scale = _SOBELS[name]
        across, down = (cv2.Sobel(grey, -1, x, 1 - x, ksize=size, scale=scale) for x in (1, 0))
        planes[name] = cv2.magnitude(across, down)
    if layout.keys() & COLOURS:
        if frame.shape[2] < 3:
            raise HaartrackError(
                "this model reads skin and lip colour, so it needs BGR frames, not grey ones"
            )
        colours = [
            sample_patch(frame[:, :, band : band + 1], similarity, patch_size, patch_size, object_width)
            for band in range(3)
        ]
        planes["skin"], planes["lip"] = skin_and_lips(colours, object_width)
    parts = [cv2.integral(planes[name][1:-1, 1:-1], sdepth=cv2.CV_32F) for name in layout if name in planes]
    if GRADIENTS[0] in layout:
        parts.append(integrate_gradients(grey))
    return np.concatenate(parts, axis=None)


def skin_and_lips(colours: list[Array], object_width: float) -> tuple[Array, Array]:
    """How skin-like and how lip-like (0 to 1) each pixel is, judged by the colour in the patch's middle."""
    blue, green, red = colours
    total = blue + green + red + DARKNESS
    middle, reach = len(total) // 2, max(1, round(SKIN_SAMPLE_REACH * object_width))
    inside = slice(max(0, middle - reach), middle + reach + 1, 2)
    scores = []
    for chromaticity in ((red - green) / total, (red + green - 2 * blue) / (2 * total)):
        # Quartiles, which eyes, glasses and highlights don't move.
        ranked = np.sort(chromaticity[inside, inside], axis=None)
        low, usual, high = (float(ranked[len(ranked) * quarter // 4]) for quarter in (1, 2, 3))
        scores.append((chromaticity - usual) / min(max(high - low, LEAST_SPREAD), MOST_SPREAD))
    redness, yellowness = scores
    skin = np.exp(np.minimum((redness**2 + yellowness**2) / (2 * SKIN_REACH**2), 20) * -1)
    return skin, 0.5 + 0.5 * np.tanh(redness - LIP_REDNESS)
