"""Deep pictures, brought to the 8 bits of an ordinary screen."""

import numpy as np

_SENSOR_BITS = (8, 10, 12, 14, 16)  # cameras store these in 16 bits without scaling them


def eight_bits(values: np.ndarray) -> np.ndarray:
    """White is the top of the least usual depth that holds the values; for floats, 1 or the largest."""
    floats = np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)
    largest = float(floats.max())
    whites = [1] if values.dtype.kind == "f" else [2**bits - 1 for bits in _SENSOR_BITS]
    floats *= 255 / next((white for white in whites if white >= largest), largest)
    return floats.round(out=floats).clip(0, 255, out=floats).astype(np.uint8)
