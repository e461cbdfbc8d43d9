"""Names for the array types that pass between modules."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Image = NDArray[Any]  # uint8: (height, width) grey, or (height, width, 3 or 4) BGR(A)
Points = NDArray[Any]  # float32 (N, 2): x and y, with pixel centres at whole numbers

MAX_POINTS = 1000  # in one shape
