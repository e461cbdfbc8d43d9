"""The feature banks that are offered to the trees."""

from collections.abc import Sequence
from itertools import product
from math import ceil, cos, pi, sin

from tracker.errors import HaartrackError
from tracker.features.channels import GRADIENTS, SOBELS
from tracker.features.feature_bank import STYLES, FeatureBank

_SIZES = (4, 8, 12)
_CONTRASTS = tuple(style for style in STYLES if style != "box")
# With 25 places, `grey` has the thesis's 7 · 3 · 25 = 525 features.
FAMILIES = {
    "grey": (*product(["grey"], _CONTRASTS, _SIZES), *product(SOBELS, ["box"], [2])),
    "gradients": tuple(product(GRADIENTS, ["box"], [4])),
    "skin": (*product(["skin"], _CONTRASTS, _SIZES), *product(["skin"], ["box"], _SIZES)),
    "lip": tuple(product(["lip"], STYLES, [8])),
}
PLACES = {
    "grid": tuple(product(range(-8, 9, 4), repeat=2)),
    "circles": tuple(
        (round(radius * cos(2 * pi * step / count)), round(radius * sin(2 * pi * step / count)))
        for radius, count in ((0, 1), (3, 6), (6, 8), (9, 10))
        for step in range(count)
    ),
}
# Object widths across which points may lie, displaced, without leaving the patch.
_EXTENT = 1.4


def make_bank(object_width: float, channels: Sequence[str], layout: str = "grid") -> FeatureBank:
    for name, known in (*((channel, FAMILIES) for channel in channels or [""]), (layout, PLACES)):
        if name not in known:
            raise HaartrackError(f"{name!r} is not one of {', '.join(known)}")
    families = tuple(family for channel in FAMILIES if channel in channels for family in FAMILIES[channel])
    reach = max(max(map(abs, place)) for place in PLACES[layout]) + max(_SIZES) // 2
    return FeatureBank(ceil(_EXTENT * object_width) + 2 * reach + 4, object_width, families, PLACES[layout])
