"""PyAV, imported in the order that works."""

import cv2  # noqa: F401  On Linux, cv2.imshow hangs if av was imported before cv2.

# isort: split
import av
import av.filter as filters

__all__ = ["av", "filters"]
