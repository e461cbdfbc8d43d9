"""Learns the head's rotation, the pupils and the blendshapes from the sets that have a `signals.csv`."""

import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from calibration.data.labels.signals import EXPRESSION, FILE_NAME, ROTATION
from calibration.data.people import split_validation
from calibration.data.sets import LabelledSet
from calibration.data.shapes import complete_shapes
from calibration.progress import no_report
from calibration.specialise.context import Context
from calibration.specialise.signal_examples import Faces, head_examples, side_examples, stable_mean
from calibration.specialise.signal_network import SignalNetwork
from tracker.arrays import Array
from tracker.errors import HaartrackError
from tracker.face.face import describes_faces
from tracker.face.sides import Sides
from tracker.features.gradient_boxes import GradientBoxes
from tracker.model.markup import Markup
from tracker.model.model import Model
from tracker.model.signals import (
    BLENDSHAPES,
    RAISED_TO,
    SIDE_OUTPUTS,
    TOLD_BY_SIDE,
    HeadModel,
    SideModel,
    SignalModel,
)

MIN_FACES = 100
HEAD_LAYERS, HEAD_VIEWS, HEAD_EPOCHS = (64, 48), 10, 10
HEAD_UNITS = np.array([0.1, 0.1, 0.1, 0.1, 0.1, 0.05])
SIDE_LAYERS, SIDE_VIEWS, SIDE_EPOCHS, SIDE_ALPHA = (384, 128), 8, 7, 0.1
# Boxes a quarter of an iris wide in the middle of an eye, and coarser ones out to the brow.
_HALF_EDGES = (2.5, 5.5, 9.0, 14.0, 22.0)
BOXES = GradientBoxes(48, 68.0, (*(-edge for edge in _HALF_EDGES[::-1]), 0.0, *_HALF_EDGES))
PUPIL_UNIT, BLENDSHAPE_UNIT = 0.02, 0.25
# Blinks and speech are most of what a face does, and rare in photos: they get more views and more weight.
LIVELY = [BLENDSHAPES.index(name) for name in ("eyeBlinkLeft", "eyeBlinkRight", "jawOpen")]
LIVELY_VIEWS, LIVELY_WEIGHT = 16, 2.0
# A blendshape stays at 0 unless its labels spread this far and it follows them this closely on other people.
LEAST_SPREAD, LEAST_CORRELATION = 0.005, 0.5
# Labels end where a head is turned further, in radians. Such faces are shown at rest, lest it extrapolates.
RESTING_FROM = 1.1


def check_signals(sets: Sequence[LabelledSet], markup: Markup, needed: bool) -> None:
    """Before hours go on the stages."""
    tables = [each.signals for each in sets if each.signals is not None]
    counts = [sum(_labelled(table, kind).sum() for table in tables) for kind in (ROTATION, EXPRESSION)]
    if needed and not any(counts):
        raise HaartrackError(
            f"signals are learned from a {FILE_NAME} beside a set's labels, and none has one"
        )
    if any(counts) and not describes_faces(markup):
        raise HaartrackError(f"{FILE_NAME} is for the markup ibug68, not {markup.name}; move it away")
    if few := [count for count in counts if 0 < count < MIN_FACES]:
        raise HaartrackError(
            f"{FILE_NAME} needs at least {MIN_FACES} faces, not {few[0]}; add more, or move it away"
        )


def add_signals(model: Model, context: Context) -> Model:
    sets = [each for each in context.sets if each.signals is not None]
    if not sets:
        return model
    samples = [sample for each in sets for sample in each.samples]
    points = complete_shapes(np.array([sample.points for sample in samples]), context.markup)
    signals = np.vstack([each.signals for each in sets if each.signals is not None])
    faces = Faces(np.array([sample.image_path for sample in samples]), points, signals)
    others = {s for each in sets if len(each.samples) > 1 for s in split_validation(each.samples)[1]}
    held_out = np.array([sample in others for sample in samples])
    training, validation = faces.at(~held_out), faces.at(held_out)

    def learn() -> SignalModel:
        head = learn_head(training, context) if _labelled(signals, ROTATION).any() else None
        sides = learn_sides(training, validation, context) if _labelled(signals, EXPRESSION).any() else None
        return SignalModel(head, sides)

    causes = zlib.crc32(points.tobytes()), zlib.crc32(signals.tobytes())
    return replace(model, signals=context.workshop.kept(SignalModel, learn, *causes))


def learn_head(faces: Faces, context: Context) -> HeadModel:
    faces, rng = faces.at(_labelled(faces.signals, ROTATION)), context.rng("head")
    mean = stable_mean(faces.points, context.markup)
    network = SignalNetwork(HEAD_LAYERS, HEAD_UNITS, HEAD_EPOCHS, random_state=int(rng.integers(2**31)))
    examples = head_examples(faces, mean, context.markup, HEAD_VIEWS, rng)
    return HeadModel(mean, network.fit(*examples, context.workshop.report, "signals: head").export(1))


def learn_sides(training: Faces, validation: Faces, context: Context) -> SideModel:
    rng, markup, report = context.rng("sides"), context.markup, context.workshop.report
    labelled = _labelled(training.signals, EXPRESSION)
    sides = Sides(stable_mean(training.points[labelled], markup), BOXES)
    views = labelled * (
        SIDE_VIEWS + LIVELY_VIEWS * np.nan_to_num(training.signals[:, EXPRESSION][:, LIVELY]).max(1) ** 2
    )
    forward = Rotation.from_rotvec(np.nan_to_num(training.signals[:, ROTATION])).apply((0, 0, 1))[:, 2]
    resting = ~labelled & (forward < np.cos(RESTING_FROM))
    training.signals[resting, EXPRESSION], views[resting] = (
        _at_rest(training.signals[labelled, EXPRESSION]),
        1,
    )

    units = np.append(
        [PUPIL_UNIT] * 2, BLENDSHAPE_UNIT / np.where(np.isin(TOLD_BY_SIDE[0], LIVELY), LIVELY_WEIGHT, 1)
    )
    network = SignalNetwork(SIDE_LAYERS, units, SIDE_EPOCHS, SIDE_ALPHA, int(rng.integers(2**31)))
    examples = side_examples(training, views.round().astype(int), sides, markup, rng, report)
    network.fit(*examples, report, "signals: pupils and blendshapes")

    if (judged := _labelled(validation.signals, EXPRESSION)).sum() > 1:
        inputs, targets = side_examples(validation, judged.astype(int), sides, markup, rng, no_report)
        wanted, given = (each.clip(0, 1) ** (1 / RAISED_TO) for each in (targets, network.predict(inputs)))
        for output in range(2, SIDE_OUTPUTS):
            spreads = wanted[:, output].std() >= LEAST_SPREAD and given[:, output].std() > 0
            if not (spreads and np.corrcoef(wanted[:, output], given[:, output])[0, 1] >= LEAST_CORRELATION):
                units[output] = 0
    return SideModel(sides.mean, BOXES, network.export(2))


def _labelled(signals: Array, kind: slice) -> Array:
    return np.isfinite(signals[:, kind].sum(1))


def _at_rest(blendshapes: Array) -> Array:
    return np.percentile(blendshapes, 25, axis=0)
