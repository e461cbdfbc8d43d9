"""A pick of items that needs no seed."""

from collections.abc import Sequence

import numpy as np


def evenly[Item](items: Sequence[Item], count: int) -> list[Item]:
    """At most `count` items, spread from the first to the last."""
    return [items[index] for index in np.unique(np.linspace(0, len(items) - 1, count).round().astype(int))]
