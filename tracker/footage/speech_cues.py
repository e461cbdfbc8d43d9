"""What tells speech: how lips move, how a sound rises and falls, and whether the two keep step.

Every series has one row for each tick of `TICK_RATE`.
"""

import cv2
import numpy as np

from tracker.arrays import Array
from tracker.face.expression import LEAST_EYE_DISTANCE

TICK_RATE = 25
SOUND_RATE, TICK_SAMPLES = 16_000, 640
REACH_TICKS = 100  # a cue depends on nothing further away than this, to speak of
# Each measure of the lips is the mean gap between these pairs of points: the opening, the lips' height, their
# width, and the way from the nose to the chin, the upper lip and the lower lip.
_GAPS = np.array([
    [(61, 67), (62, 66), (63, 65)], [(50, 58), (51, 57), (52, 56)], [(48, 54), (60, 64), (48, 54)],
    [(33, 7), (33, 8), (33, 9)], [(33, 51)] * 3, [(33, 57)] * 3,
])  # fmt: skip
_BAND_EDGES_HZ = np.array([100, 450, 650, 1000, 1700, 3500])  # the voice, its formants, and hisses
_WINDOW = (np.hanning(TICK_SAMPLES) / TICK_SAMPLES).astype(np.float32)
_SILENCE = 1e-9  # the power of a muted track, with its codec's noise
_LIP_NOISE = 1e-3  # in eye distances: a movement under this is the fit's own
_LEVEL_NOISE = 0.25  # in log power: a steady hum wavers this much
_FAINT = 0.005  # the share of a band's usual power under which its changes say little
# In ticks.
_SYLLABLE, _WORD, _PHRASE, _SENTENCE = 5, 13, 51, 151
_MOST_LAG = 4  # real files' sound is up to 0.1 s off, and some more
_LAG_COST = 0.1  # in standard errors, for each tick squared: of many lags, one fits by chance


def lip_measures(points: Array) -> Array:
    """(T, 68, 2) to (T, 6), in outer eye distances."""
    at = np.ascontiguousarray(points, np.float32).view(np.complex64)[..., 0]
    eyes, between = np.abs(at[:, 36] - at[:, 45]), np.abs((at[:, 36] + at[:, 45]) / 2 - at[:, 51])
    unit = _smooth(np.maximum(eyes, LEAST_EYE_DISTANCE * between)[:, None], _SYLLABLE)
    return np.abs(at[:, _GAPS[..., 0]] - at[:, _GAPS[..., 1]]).mean(axis=2) / (unit + 1e-6)


def at_ticks(ticks: Array, times_s: Array, values: Array) -> Array:
    columns = [np.interp(ticks / TICK_RATE, times_s, column) for column in values.T]
    return np.stack(columns, axis=1, dtype=np.float32)


def band_powers(samples: Array) -> Array:
    """Whole ticks of mono sound to (T, 6)."""
    spectra = np.fft.rfft(np.nan_to_num(samples).clip(-1, 1).reshape(-1, TICK_SAMPLES) * _WINDOW)
    return np.add.reduceat(np.abs(spectra) ** 2, _BAND_EDGES_HZ * TICK_SAMPLES // SOUND_RATE, axis=1)


def is_audible(bands: Array) -> Array:
    """(T,): False where the track is muted, which says nothing about who speaks."""
    return _mean(bands.sum(axis=1, keepdims=True), _SENTENCE)[:, 0] > _SILENCE


def lip_cues(lips: Array) -> Array:
    """(T, 9): how much the lips move at the pace of sounds and of words. A mean of logs ignores a jump."""
    steady, slow = _smooth(lips[:, :3], 0.7), _smooth(lips[:, :3], 2)
    quick, slower = (np.log(np.abs(part) + _LIP_NOISE) for part in (steady - slow, slow - _smooth(slow, 6)))
    return np.hstack([_mean(quick, 2 * _WORD - 1), _mean(quick, _PHRASE), _mean(slower, _PHRASE)])


def lip_changes(lips: Array) -> Array:
    """(T, 12)."""
    return _changes(lips, _LIP_NOISE)


def sound_changes(bands: Array) -> Array:
    """(T, 12)."""
    return _changes(np.log(bands + _FAINT * _mean(bands, _PHRASE) + _SILENCE / 100), _LEVEL_NOISE)


def agreement(lip_parts: Array, sound_parts: Array, span: int) -> Array:
    """(T, lags): the correlation of two (T, K) series over `span`, in standard errors."""
    count, lags = len(lip_parts), np.arange(-_MOST_LAG, _MOST_LAG + 1)
    padded = np.pad(sound_parts, ((_MOST_LAG, _MOST_LAG), (0, 0)))
    products = np.einsum("tk,tlk->tl", lip_parts, padded[np.arange(count)[:, None] + lags + _MOST_LAG])
    powers = np.column_stack([(lip_parts**2).sum(axis=1), (sound_parts**2).sum(axis=1), np.ones(count)])
    sums = cv2.boxFilter(
        np.hstack([powers, products]), -1, (1, span), normalize=False, borderType=cv2.BORDER_CONSTANT
    )
    return sums[:, 3:] * np.sqrt(sums[:, 2:3] / _SYLLABLE / (np.abs(sums[:, :1] * sums[:, 1:2]) + 1e-9))


def best_lags(agreements: Array) -> Array:
    """Indices into `agreement`'s last axis."""
    return (agreements - _LAG_COST * np.arange(-_MOST_LAG, _MOST_LAG + 1) ** 2).argmax(axis=-1)


def sound_cues(lips: Array, bands: Array, lip_projection: Array, sound_projection: Array) -> Array:
    """(T, 6): how well lips and sound keep step over three spans, and how much the sound is like a voice."""
    parts = lip_changes(lips) @ lip_projection, sound_changes(bands) @ sound_projection
    agreements = [agreement(*parts, span) for span in (_SENTENCE, _PHRASE, 2 * _WORD - 1)]
    lags, ticks = best_lags(agreements[0]), np.arange(len(lips))
    power = bands[:, :4].sum(axis=1, keepdims=True) + _SILENCE / 100
    loudness = np.log(_mean(power, _WORD) / _mean(power, _SENTENCE) + 1e-3).clip(max=-1)
    swing = np.log(_mean(np.abs(np.log(power) - _smooth(np.log(power), _SYLLABLE)), _WORD) + 0.1)
    in_step = [each[ticks, lags] for each in agreements]
    return np.column_stack([*in_step, np.abs(lags - _MOST_LAG), loudness, swing]).astype(np.float32)


def _smooth(series: Array, deviation: float) -> Array:
    return cv2.GaussianBlur(series, (1, 0), 0, sigmaY=deviation, borderType=cv2.BORDER_REFLECT)


def _mean(series: Array, span: int) -> Array:
    """No running sum: its rounding after a loud sound would swamp a quiet one."""
    return cv2.sepFilter2D(series, -1, np.ones(1), np.full(span, 1 / span), borderType=cv2.BORDER_REFLECT)


def _changes(series: Array, noise: float) -> Array:
    """Each column's rise and fall, levelled so that one large movement doesn't outweigh a sentence.

    Then the slopes of those, as lips make ready for a sound before it comes.
    """
    changes = series - _smooth(series, _SYLLABLE)
    changes /= np.sqrt(_smooth((changes**2).mean(axis=1, keepdims=True), _WORD) + noise**2)
    return np.hstack([changes, cv2.Sobel(changes, -1, 0, 1, ksize=1) / 2])
