"""Trains the joint regressor on a stream of fresh examples, and the default recipe that uses it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.random import Generator
from sklearn.linear_model import LogisticRegression

import calibration.learners.joint.graph  # noqa: F401 (registers the converter)
from calibration.examples.augment import Variation
from calibration.examples.source import ExampleSource
from calibration.learners.export import export_stage
from calibration.learners.joint.decoys import decoys
from calibration.learners.joint.mirror import mirror_stage
from calibration.learners.joint.network import FEATURE_CENTRE, JointRegressor
from calibration.learners.recipe import Recipe, StageRecipe
from tracker.features.gradient_boxes import GradientBoxes
from tracker.files.atomic import replacing
from tracker.model.markup import Markup
from tracker.model.stage import Stage

BATCH_SIZE = 128
# Each example is learned from about this often while it stays in the pool: making one costs four uses.
USES, POOL_SIZE = 5, 40_000
CHECKPOINT_PERIOD = 5000  # steps: about a minute
# The confidence is calibrated after so many steps, with this share of backgrounds and of starts out of reach.
CALIBRATION_BATCHES, SETTLING_STEPS, WRONG_SHARE = 32, 4, 0.25
# A smaller set is exhausted sooner, so it gets fewer steps than one of this size.
FULL_SET_IMAGES = 2500
# From this size on, a set has real faces in place of what warps would fake, and too many to learn by heart.
LARGE_SET_IMAGES = 20_000
LARGE_SET_VARIATION = Variation(
    yaw=0.1,
    pitch=0.07,
    stretch=0.04,
    reshape=0.2,
    blink=0,
    graft=0.25,
    gape=0.08,
    occlusion=0.2,
    degradation=0.2,
    rarity=0.6,
)


def joint_recipe(markup: Markup, image_count: int, effort: float = 1.0) -> Recipe:
    """`effort` scales the training time."""
    share, large = effort * min(1.0, image_count / FULL_SET_IMAGES) ** 0.6, image_count >= LARGE_SET_IMAGES

    def stage(features: GradientBoxes, radius: float, steps: int, *units: tuple[int, ...]) -> StageRecipe:
        dropout = 0.02 if large else 0.1 if features.anchors else 0.15
        steps, decay = max(50, round(share * steps)), 0.04 if large else 0.2
        return StageRecipe(features, radius, JointLearner(steps, *units, dropout=dropout, weight_decay=decay))

    edges, wide_steps = (-8.5, -3, 0, 3, 8.5), 22_000 if large else 30_000
    sparse = GradientBoxes(88, 70, (-9, -3.1, 0, 3.1, 9)) if large else GradientBoxes(80, 62, edges)
    sparse = replace(sparse, anchors=every_other_point(markup))
    review = stage(GradientBoxes(80, 62, edges), 0.05, 70_000, (64, 12))
    if large:
        review = stage(GradientBoxes(112, 86, (-11, -3.6, 0, 3.6, 11)), 0.05, 50_000, (64, 14), (384, 192))
    return Recipe(
        (
            stage(GradientBoxes(48, 25, (-8, -2.5, 2.5, 8)), 0.25, wide_steps, (32, 8)),
            stage(GradientBoxes(64, 42, (-9, -3.5, 0, 3.5, 9)), 0.11, wide_steps, (48, 12)),
            stage(sparse, 0.05, 60_000 if large else 70_000, (64, 16)),
        ),
        LARGE_SET_VARIATION if large else Variation(),
        review,
        tuple(stage(sparse, 0.05, steps, (64, 12), (192, 112)) for steps in (60_000, 30_000)),
        mirror_stage,
    )


def every_other_point(markup: Markup) -> tuple[int, ...]:
    """Along each contour. Neighbours' boxes overlap, so these hold nearly all that every point's do.

    Eyelids are all kept, as a blink is over in a few frames.
    """
    kept = {point for contour in markup.contours for point in contour.points[::2]}
    kept |= {point for pair in markup.closing_pairs for point in pair}
    skipped = {point for contour in markup.contours for point in contour.points} - kept
    return tuple(point for point in range(markup.point_count) if point not in skipped)


@dataclass(frozen=True)
class JointLearner:
    steps: int
    point_units: tuple[int, ...]
    joint_units: tuple[int, ...] = (256, 128)
    # Blanking this share of the anchors keeps the network from learning the training faces by heart.
    dropout: float = field(default=0.15, kw_only=True)
    weight_decay: float = field(default=0.2, kw_only=True)

    def learn(
        self,
        training: ExampleSource,
        validation: ExampleSource,
        rng: Generator,
        report: Callable[[float], None],
        checkpoint: Path | None = None,
    ) -> Stage:
        radius, seed = training.learning_radius, int(rng.integers(2**31))
        network = JointRegressor(
            self.point_units,
            self.joint_units,
            0.6 * radius,
            self.steps,
            weight_decay=self.weight_decay,
            random_state=seed,
        )
        self.fit_network(network, training, rng, report, checkpoint)
        _calibrate_confidence(network, validation, rng)
        features, shape = next(validation.stream(None, rng, 1)).readings
        graph = export_stage(network, features[0], shape[0], network.readout_)
        return Stage(training.shape_model, training.features, radius, graph, network.readout_)

    def fit_network(
        self,
        network: JointRegressor,
        source: ExampleSource,
        rng: Generator,
        report: Callable[[float], None],
        checkpoint: Path | None = None,
    ) -> None:
        streams = source.stream(network.predict, rng, BATCH_SIZE), decoys(network, source, rng)
        size = min(POOL_SIZE, self.steps * BATCH_SIZE // USES + BATCH_SIZE)
        first = next(streams[0])
        network.initialise(*first)
        pool, made = first.take(np.arange(size) % BATCH_SIZE), BATCH_SIZE

        def make_examples() -> None:
            nonlocal made
            for batch in map(next, streams):
                count = len(batch.readings.shape)
                pool.put((made + np.arange(count)) % size, batch)
                made += count

        if checkpoint and checkpoint.exists():
            with np.load(checkpoint) as saved:
                for name, array in network.state().items():
                    array[...] = saved[name]
            rng.bit_generator.state = np.random.default_rng(
                [int(rng.integers(2**31)), int(network.steps_)]
            ).bit_generator.state
            while made < size:
                make_examples()
        for step in range(int(network.steps_) + 1, self.steps + 1):
            readings, targets = pool.take(rng.integers(min(made, size), size=BATCH_SIZE))
            chances = rng.uniform(0, 2 * self.dropout, (BATCH_SIZE, 1))
            readings.features[rng.random(readings.features.shape[:2]) < chances] = FEATURE_CENTRE
            network.partial_fit(readings, targets)
            if checkpoint and step % CHECKPOINT_PERIOD == 0:
                with replacing(checkpoint) as partial, partial.open("wb") as file:
                    np.savez(file, allow_pickle=False, **network.state())
            if step % USES == 0:
                make_examples()
                report(step / self.steps)


def _calibrate_confidence(network: JointRegressor, source: ExampleSource, rng: Generator) -> None:
    """Platt scaling on settled fits: one that has homed in on the wrong thing outscores a first step.

    The people are ones whom the network has not seen, and on whom it is too sure.
    """
    logits, good = [], []
    for _ in range(min(CALIBRATION_BATCHES, 1 + network.total_steps // 200)):
        views = source.random_views(BATCH_SIZE, rng, background_share=WRONG_SHARE)
        starts = source.starts(views, rng, stray_share=WRONG_SHARE)
        for _ in range(SETTLING_STEPS):
            (readings, targets), moved = source.read(views, starts)
            starts = moved(offsets := network.predict(readings))
        logits.append(network.predict_logits(readings)[:, :1])
        good.append(targets.good(np.linalg.norm(offsets - targets.offsets, axis=-1)))
    outcomes = np.concatenate(good)
    if 0 < outcomes.mean() < 1:
        scaling = LogisticRegression().fit(np.vstack(logits), outcomes)
        network.rescale_confidence(scaling.coef_.item(), scaling.intercept_.item())
