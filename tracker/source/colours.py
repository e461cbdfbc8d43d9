"""HDR video, and colour matrices that FFmpeg's converter lacks, as an ordinary screen shows them.

The formulas are those of ITU-R BT.2100 and H.273. They fill a table, in which pixels are looked up.
FFmpeg's own conversion takes 2 s to start, and clips the highlights.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

# H.273's numbers, which FFmpeg uses too.
_PQ, _HLG = 16, 18
_YCGCO, _BT2020_CONSTANT, _ICTCP = 8, 10, 14
_FFMPEG_MATRICES = {0, 1, 2, 4, 5, 6, 7, 9}
_BT2020_PRIMARIES, _FULL_RANGE = 9, 2
_LUMA_WEIGHTS = {1: (0.2126, 0.7152, 0.0722), 5: (0.299, 0.587, 0.114), 6: (0.299, 0.587, 0.114)}
_BT2020_WEIGHTS = (0.2627, 0.678, 0.0593)
_TO_BT709 = {
    _BT2020_PRIMARIES: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],
    12: [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]],  # Display P3
}
_RGB_TO_LMS = np.array([[1688, 2146, 262], [683, 2951, 462], [99, 309, 3688]]) / 4096
_LMS_TO_ICTCP = {
    _PQ: np.array([[2048, 2048, 0], [6610, -13613, 7003], [17933, -17390, -543]]) / 4096,
    _HLG: np.array([[2048, 2048, 0], [3625, -7465, 3840], [9500, -9212, -288]]) / 4096,
}
_GAMMA = 2.4  # of an ordinary screen
_WHITE_NITS = 203  # of paper, in HDR (BT.2408)
_KNEE = 0.6  # the share of white's light from which highlights are squeezed; lit skin lies below it
TABLE_STEP = 16  # between the table's 10-bit codes


class Colours(NamedTuple):
    """A picture's tags."""

    matrix: int
    transfer: int
    primaries: int
    range: int

    @property
    def is_hdr(self) -> bool:
        return self.transfer in (_PQ, _HLG)

    @property
    def need_table(self) -> bool:
        return self.is_hdr or self.matrix not in _FFMPEG_MATRICES


@cache
def colour_table(colours: Colours) -> np.ndarray:
    """(65, 65, 65, 3) float32: BGR for every `TABLE_STEP`th code of the two chromas and of luma."""
    codes = np.arange(0, 1025, TABLE_STEP, dtype=np.float32)
    first, second, luma = np.meshgrid(codes, codes, codes, indexing="ij")
    return np.ascontiguousarray(_shown(np.stack([luma, first, second], -1), colours)[..., ::-1], np.float32)


@cache
def grey_table(colours: Colours) -> np.ndarray:
    """(1024,) uint8: the grey for each code of luma."""
    codes = np.column_stack([np.arange(1024), np.full((1024, 2), 512)])
    return _shown(codes, colours)[:, 1].round().astype(np.uint8)


def _shown(codes: np.ndarray, colours: Colours) -> np.ndarray:
    """(..., 3) 10-bit codes to RGB from 0 to 255."""
    black, span = (0, 1023) if colours.range == _FULL_RANGE else (64, (876, 896, 896))
    light = _light((codes - (black, 512, 512)) / span, colours)
    if colours.transfer == _HLG:  # it codes the scene's light, to which a 1000-nit screen adds contrast
        light *= 1000 / _WHITE_NITS * (light @ _BT2020_WEIGHTS).clip(0)[..., None] ** 0.2
    primaries = (
        _BT2020_PRIMARIES if colours.is_hdr and colours.primaries == 2 else colours.primaries
    )  # 2: unsaid
    light = (light @ np.transpose(_TO_BT709.get(primaries, np.eye(3)))).clip(0)
    if colours.is_hdr:
        peak = light.max(-1, keepdims=True).clip(_KNEE)
        light *= (1 - (1 - _KNEE) ** 2 / (1 - 2 * _KNEE + peak)) / peak
    return 255 * light.clip(0, 1) ** (1 / _GAMMA)


def _light(signal: np.ndarray, colours: Colours) -> np.ndarray:
    """Luma from 0 to 1 and two chromas around 0, to linear RGB."""
    luma, blue, red = np.moveaxis(signal, -1, 0)
    if colours.matrix == _ICTCP:
        to_lms = np.linalg.inv(_LMS_TO_ICTCP.get(colours.transfer, _LMS_TO_ICTCP[_PQ]))
        return _linear(signal @ to_lms.T, colours.transfer) @ np.linalg.inv(_RGB_TO_LMS).T
    if colours.matrix == _YCGCO:
        return _linear(signal @ [[1, 1, 1], [-1, 1, -1], [1, 0, -1]], colours.transfer)
    weights = np.array(_LUMA_WEIGHTS.get(colours.matrix, _BT2020_WEIGHTS))
    constant = (
        colours.matrix == _BT2020_CONSTANT
    )  # green follows from the camera's light, not from the signal
    red = luma + red * (np.where(red > 0, 0.9936, 1.7184) if constant else 2 - 2 * weights[0])
    blue = luma + blue * (np.where(blue > 0, 1.5816, 1.9404) if constant else 2 - 2 * weights[2])
    rgb = np.stack([red, luma, blue], -1)
    if constant:
        rgb = np.where(rgb < 0.081, rgb / 4.5, ((rgb.clip(0) + 0.099) / 1.099) ** (1 / 0.45))
    rgb[..., 1] = (rgb[..., 1] - rgb[..., ::2] @ weights[::2]) / weights[1]
    if constant:
        rgb = np.where(rgb < 0.018, rgb * 4.5, 1.099 * rgb.clip(0) ** 0.45 - 0.099)
    return _linear(rgb, colours.transfer)


def _linear(signal: np.ndarray, transfer: int) -> np.ndarray:
    signal = signal.clip(0, 1)
    if transfer == _PQ:
        root = signal ** (1 / 78.84375)
        share = ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
        return share * (10_000 / _WHITE_NITS)
    if transfer == _HLG:
        return np.where(
            signal < 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        )
    return signal**_GAMMA
