"""From labelled images to a finished model."""

import tempfile
from collections.abc import Sequence
from concurrent.futures import wait
from pathlib import Path

import cv2
import numpy as np
from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor
from threadpoolctl import threadpool_limits

from calibration.data.dataset import Crop, split_crops
from calibration.data.labels import Sample
from calibration.data.shapes import learn_shape_model
from calibration.examples.augment import Augmenter
from calibration.examples.source import ExampleSource
from calibration.learners.recipe import Recipe, StageRecipe
from calibration.progress import Report, no_report
from tracker.arrays import Points
from tracker.errors import HaartrackError
from tracker.locate.viola_jones import box_around, box_similarity
from tracker.model.markup import Markup
from tracker.model.model import Model, Stage
from tracker.model.shape_model import ShapeModel, to_image, to_model

MIN_IMAGES = 4


def train_model(
    samples: Sequence[Sample], markup: Markup, recipe: Recipe, seed: int = 0, report: Report = no_report
) -> Model:
    """The generic chain. The people in `split_validation` only calibrate its confidence."""
    if len(samples) < MIN_IMAGES:
        raise HaartrackError(f"training needs at least {MIN_IMAGES} labelled images, not {len(samples)}")
    recipes = (*recipe.stages, recipe.review_stage) if recipe.review_stage else recipe.stages
    colour = any(stage.features.needs_colour for stage in recipes)
    training, validation = split_crops(samples, markup, colour)
    shape_model = learn_shape_model(np.array([crop.points for crop in training]), markup)
    augmenters = [Augmenter(crops, shape_model, markup, recipe.variation) for crops in (training, validation)]
    stages = _learn_stages(recipes, augmenters, seed, report)
    chain, review = stages[: len(recipe.stages)], stages[-1] if recipe.review_stage else None
    return Model(markup, shape_model, _box_shape(training, shape_model, markup), chain, review_stage=review)


def _box_shape(crops: Sequence[Crop], shape_model: ShapeModel, markup: Markup) -> Points:
    in_boxes = [to_model(c.points, box_similarity(box_around(c.points, markup.is_face))) for c in crops]
    return to_image(shape_model.mean, shape_model.place(np.mean(in_boxes, axis=0)).similarity)


def _learn_stages(
    recipes: Sequence[StageRecipe], augmenters: list[Augmenter], seed: int, report: Report
) -> tuple[Stage, ...]:
    """Each stage displaces its own starts, so they learn side by side. The slowest, the last, goes first."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "progress")
        done = np.memmap(path, np.float32, "w+", shape=len(recipes))
        workers = ProcessPoolExecutor(min(len(recipes), cpu_count()))
        try:
            jobs = [
                workers.submit(_learn_stage, recipes[index], augmenters, (seed, index), path)
                for index in reversed(range(len(recipes)))
            ][::-1]
            finished = False
            while not finished:
                finished = not wait(jobs, timeout=0.5).not_done
                for index, job in enumerate(jobs):
                    share = 1.0 if job.done() and job.result() else float(done[index])
                    report(f"stage {index + 1}, radius {recipes[index].learning_radius:g}", share)
            return tuple(job.result() for job in jobs)
        finally:
            workers.shutdown(kill_workers=True)
            del done  # Windows can't remove a file that is still mapped


def _learn_stage(
    recipe: StageRecipe, augmenters: list[Augmenter], seed: tuple[int, int], progress: Path
) -> Stage:
    done = np.memmap(progress, np.float32, "r+")[seed[1] : seed[1] + 1]
    training, validation = (ExampleSource(a, recipe.features, recipe.learning_radius) for a in augmenters)
    cv2.setNumThreads(1)
    with threadpool_limits(1):  # also makes the result the same for any number of cores
        return recipe.learner.learn(training, validation, np.random.default_rng(seed), done.fill)
