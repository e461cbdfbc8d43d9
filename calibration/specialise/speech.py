"""Learns to tell who speaks from clips of one person each, with no labels but their own sound."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.ndimage import binary_closing, gaussian_filter1d, uniform_filter1d
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from calibration.learners.export import export_classifier
from calibration.specialise.context import Context
from tracker.archive.search import search
from tracker.arrays import Array
from tracker.errors import HaartrackError
from tracker.face.face import describes_faces
from tracker.footage import speech_cues as cues
from tracker.footage.speaking import Hearing
from tracker.footage.stream import track_frames
from tracker.model.graph import Graph
from tracker.model.model import Model
from tracker.model.speech import Speech, log_odds
from tracker.source import open_source
from tracker.track.tracker import Tracker

SILENT_FOLDER = "silent"  # clips in a folder of this name show faces that do anything but speak
LEAST_SPEAKERS, LEAST_SECONDS = 4, 2
PARTS = 3  # a fourth pair of mixes told no more on left-out clips
RIDGE = 0.2  # of the mean variance: a few minutes of speech can't settle the faint directions
PAUSE_TICKS, QUIET = 12, 0.02  # a pause lasts this long, under this share of the clip's loud power
SCENES = 12  # of each kind, for each speaker
HELD_TICKS = (10, 50)  # a grimace lasts longer than a syllable
JITTER = 0.003  # in eye distances: the most that a fit of a small face adds to each measure
CROSSTALK_SHARE = 0.25  # of scenes, in which somebody else talks too
WRONG_VOICE_COST = 4.0  # calling a listener a speaker is worse than missing some speech


class Take(NamedTuple):
    """A face and a sound, tick by tick."""

    lips: Array
    bands: Array
    speaks: Array


def add_speech(model: Model, context: Context) -> Model:
    if context.speech is None:
        return model
    if not describes_faces(model.markup):
        raise HaartrackError("--speech needs a model of the 68-point face")
    paths, takes = search([context.speech]).clips, []
    for done, (path, name) in enumerate(paths.items(), 1):
        takes.append(read_take(path, model, SILENT_FOLDER in name.split("/")[:-1]))
        context.workshop.report("speech", done / len(paths))
    return replace(model, speech=learn_speech([*filter(None, takes)], context.rng("speech")))


def read_take(path: Path, model: Model, silent: bool = False) -> Take | None:
    """Of its largest face. None if that is seen too briefly, or if no sound tells when it speaks."""
    with open_source(path) as source:
        results = track_frames(source, Tracker(model=model))
        seen = [(result.timestamp_s, face.landmarks) for result in results for face in result.faces]
        if not seen or seen[-1][0] - seen[0][0] < LEAST_SECONDS:
            return None
        times_s, points = map(np.array, zip(*seen, strict=True))
        ticks = np.arange(*np.rint(times_s[[0, -1]] * cues.TICK_RATE).astype(int))
        with closing(Hearing(source, ticks[0])) as hearing:
            bands = hearing.bands(ticks[0], ticks[-1] + 1)
    lips = cues.at_ticks(ticks, times_s, cues.lip_measures(points))
    if silent:
        return Take(lips, np.empty(0), np.zeros(len(lips), bool))
    return Take(lips, bands, voiced(bands)) if bands is not None and cues.is_audible(bands).any() else None


def voiced(bands: Array) -> Array:
    """When a clean recording of one speaker has speech in it. Short gaps between words count."""
    power = uniform_filter1d(bands.sum(axis=1, dtype=float), 3)
    loud = np.pad(power > QUIET * np.quantile(power, 0.9), PAUSE_TICKS)
    return binary_closing(loud, np.ones(PAUSE_TICKS))[PAUSE_TICKS:-PAUSE_TICKS]


def learn_speech(takes: Sequence[Take], rng: Generator) -> Speech:
    speakers = [take for take in takes if take.speaks.any()]
    if len(speakers) < LEAST_SPEAKERS:
        raise HaartrackError(
            f"--speech needs {LEAST_SPEAKERS} clips of a talking face with sound, not {len(speakers)}"
        )
    faces = [face for take in takes for _ in range(SCENES) for face in _faces(take, rng)]
    by_lips = _classifier([(cues.lip_cues(face.lips), face.speaks) for face in faces])
    examples = []
    for speaker in speakers:
        # Mixes that had seen this speaker would make lips and sound seem to agree better than new ones do.
        others = [other for other in speakers if other is not speaker]
        projections = _projections(others)
        for _ in range(SCENES):
            for lips, bands, speaks in _scenes(speaker, others, faces, rng):
                odds = log_odds(by_lips, cues.lip_cues(lips))
                examples.append(
                    (
                        np.column_stack([odds, cues.sound_cues(lips, _broadcast(bands, rng), *projections)]),
                        speaks,
                    )
                )
    return Speech(*_projections(speakers), by_lips, _classifier(examples, WRONG_VOICE_COST))


def _faces(take: Take, rng: Generator) -> Iterator[Take]:
    """The face as it is, and made to listen or smile (too slow or slight for speech), and to pull faces."""
    count, never = len(take.lips), np.zeros(len(take.lips), bool)
    yield take._replace(lips=_shaken(take.lips * rng.uniform(0.7, 1.3), rng))
    if take.speaks.any():
        slowed = np.arange(count) / rng.uniform(3, 6) + rng.uniform(0, count / 2)
        lips = cues.at_ticks(slowed * cues.TICK_RATE, np.arange(count), take.lips)
        yield Take(_shaken(lips * rng.uniform(0, 1), rng), take.bands, never)
        rest, poses = take.lips.mean(axis=0), take.lips[rng.integers(count, size=count)]
        held = np.repeat(poses - rest, rng.integers(*HELD_TICKS, count), axis=0)[:count] * rng.uniform(1, 3)
        tremor = (_looped(take.lips, count, rng) - rest) * rng.uniform(0, 0.15)
        lips = rest + gaussian_filter1d(held, rng.uniform(1, 3), axis=0) + tremor
        yield Take(_shaken(lips, rng), take.bands, never)


def _shaken(lips: Array, rng: Generator) -> Array:
    return (lips + rng.normal(0, JITTER * rng.random() ** 2, lips.shape)).astype(np.float32)


def _scenes(speaker: Take, others: Sequence[Take], faces: Sequence[Take], rng: Generator) -> Iterator[Take]:
    """The speaker with their own sound, under another's, and taking turns; and a silent face under theirs."""
    count, other = len(speaker.lips), others[int(rng.integers(len(others)))]
    wrong = _looped(other.bands, count, rng)
    wrong = wrong * (speaker.bands.mean() / wrong.mean())
    own = speaker.bands
    if rng.random() < CROSSTALK_SHARE:
        own = own + _looped(wrong, count, rng) * rng.uniform(0.1, 1)
    lips, never = _shaken(speaker.lips, rng), np.zeros(count, bool)
    silent = [face for face in faces if not face.speaks.any()]
    listener = _looped(silent[rng.integers(len(silent))].lips, count, rng)
    turns = [(lips, own, speaker.speaks), (listener - listener[0] + lips[-1], wrong, never)]
    yield Take(lips, own, speaker.speaks)
    yield Take(lips, wrong, never)
    yield Take(listener, own, never)
    yield Take(*map(np.concatenate, zip(*turns, strict=True)))


def _broadcast(bands: Array, rng: Generator) -> Array:
    """With some noise, and its loudness evened out as a broadcaster's is."""
    bands = bands + bands.mean(axis=0) * 10 ** rng.uniform(-4, -1) * rng.gamma(8, 1 / 8, bands.shape)
    power = uniform_filter1d(bands.sum(axis=1, keepdims=True), 3, axis=0)
    return (bands * (power / power.mean() + 0.003) ** -rng.uniform(0, 0.5)).astype(np.float32)


def _looped(series: Array, count: int, rng: Generator) -> Array:
    """`count` rows from anywhere in it."""
    start = int(rng.integers(len(series)))
    return np.pad(series, ((0, count + start), (0, 0)), "reflect")[start : start + count]


def _projections(speakers: Sequence[Take]) -> tuple[Array, Array]:
    """Canonical correlation, learned again after each clip's sound has been moved into step."""
    pairs = [(cues.lip_changes(take.lips), cues.sound_changes(take.bands)) for take in speakers]
    lips, sound = _canonical(pairs)
    moved = []
    for seen, heard in pairs:
        agreements = cues.agreement(seen @ lips, heard @ sound, len(seen))[len(seen) // 2]
        moved.append((seen, np.roll(heard, len(agreements) // 2 - cues.best_lags(agreements), axis=0)))
    return _canonical(moved)


def _canonical(pairs: Sequence[tuple[Array, Array]]) -> tuple[Array, Array]:
    """Each pair of mixes is weighted by its correlation. scikit-learn's CCA has no ridge."""
    sides = [np.concatenate(side) for side in zip(*pairs, strict=True)]
    whiteners = []
    for side in sides:
        variances, axes = np.linalg.eigh(side.T @ side / len(side))
        whiteners.append(axes / np.sqrt(variances + RIDGE * variances.mean()))
    left, strengths, right = np.linalg.svd((sides[0] @ whiteners[0]).T @ (sides[1] @ whiteners[1]))
    weights = np.sqrt(strengths[:PARTS] / strengths[0])
    return whiteners[0] @ left[:, :PARTS] * weights, whiteners[1] @ right[:PARTS].T * weights


def _classifier(examples: Sequence[tuple[Array, Array]], false_cost: float = 1.0) -> Graph:
    rows, speaks = map(np.concatenate, zip(*examples, strict=True))
    weights = {1: 1.0, 0: false_cost * speaks.mean() / (1 - speaks.mean())}
    learner = make_pipeline(StandardScaler(), LogisticRegression(C=0.01, class_weight=weights))
    return export_classifier(learner.fit(rows, speaks.astype(int)), "cues")
