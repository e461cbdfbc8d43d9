"""The whole recipe, from labelled images to a finished model."""

import tempfile
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from calibration.data.labels import Sample
from calibration.data.labels.scenes import Scene
from calibration.data.sets import LabelledSet, TrainingData
from calibration.learners.recipe import Recipe
from calibration.learners.workshop import Workshop
from calibration.progress import Report, no_report
from calibration.specialise.appearance import add_appearance
from calibration.specialise.bias import without_bias
from calibration.specialise.context import Context
from calibration.specialise.detector import add_detector
from calibration.specialise.groups import add_groups, check_group_count
from calibration.specialise.likeness import check_people
from calibration.specialise.signals import add_signals, check_signals
from calibration.specialise.speech import add_speech
from calibration.specialise.threshold import set_threshold
from tracker.arrays import Points
from tracker.errors import HaartrackError
from tracker.files.atomic import writing
from tracker.locate.viola_jones import box_around, box_similarity
from tracker.model.markup import Markup
from tracker.model.model import Model
from tracker.model.shape_model import to_image, to_model

MIN_IMAGES = 4
# What is added to the chain of stages, in this order. Each can be learned again alone.
PARTS: dict[str, Callable[[Model, Context], Model]] = {
    "threshold": set_threshold,
    "appearance": add_appearance,
    "groups": add_groups,
    "signals": add_signals,
    "speech": add_speech,
    "detector": add_detector,
}
_LEARNER_PARTS = {"threshold", "appearance", "groups"}  # they make their examples as the stages' learner does


def train_model(
    sets: Sequence[LabelledSet],
    markup: Markup,
    recipe: Recipe,
    groups: int | None = 1,
    seed: int = 0,
    *,
    people: Sequence[Sample] = (),
    scenes: Sequence[Scene] = (),
    base: Model | None = None,
    parts: Collection[str] = PARTS,
    folder: Path | None = None,
    speech: Path | None = None,
    report: Report = no_report,
) -> Model:
    """With a `base`, only its `parts` are learned. Finished work stays in `folder`, for the next run."""
    count = sum(len(each.samples) for each in sets)
    if count < MIN_IMAGES:
        raise HaartrackError(f"training needs at least {MIN_IMAGES} labelled images, not {count}")
    check_group_count(sets, groups)
    if base and _LEARNER_PARTS & set(parts):
        _check_recipe(recipe, base)
    if people:
        check_people(people, markup)
    if "signals" in parts:
        check_signals(sets, markup, needed=base is not None)
    with ExitStack() as stack:
        stack.enter_context(threadpool_limits(1))  # the same result for any number of cores
        folder = folder or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        context = Context(
            sets,
            markup,
            recipe,
            groups,
            Workshop(folder, seed, report),
            _scratch(folder, stack),
            people=people,
            speech=speech,
            scenes=scenes,
        )
        model = base or learn_chain(context)
        for name, add in PARTS.items():
            if name in parts:
                model = add(model, context)
        return model


def learn_chain(context: Context) -> Model:
    """Each stage displaces its own starts, so they all learn side by side."""
    recipe, data, count = context.recipe, context.data, len(context.recipe.stages)
    lessons = [
        context.lesson(f"stage {number}, radius {stage.learning_radius:g}", stage)
        for number, stage in enumerate(recipe.stages, 1)
    ]
    if recipe.review_stage:
        lessons.append(context.lesson("review stage", recipe.review_stage))
    stages = context.workshop.learn(lessons[::-1])[::-1]
    for narrow in range(count - 1, len(stages)):
        stages[narrow] = without_bias(stages[narrow], lessons[narrow], context.workshop.seed)
    review = stages[count] if recipe.review_stage else None
    return Model(data.markup, data.shape_model, _box_shape(data), tuple(stages[:count]), review)


def _check_recipe(recipe: Recipe, base: Model) -> None:
    new, old = recipe.stages[-1].features, base.stages[-1].features
    if type(new) is not type(old) or (base.needs_colour and not recipe.needs_colour):
        raise HaartrackError("give the --learner and --channels with which the --from model was trained")


def _box_shape(data: TrainingData) -> Points:
    boxes = [box_similarity(box_around(crop.points, data.markup.is_face)) for crop in data.training]
    in_boxes = to_model(np.array([crop.points for crop in data.training]), np.array(boxes))
    return to_image(data.shape_model.mean, data.shape_model.place(in_boxes.mean(0)).similarity)


def _scratch(folder: Path, stack: ExitStack) -> Path:
    """A file for the images' pixels. However the run ends, it goes, and so does an empty folder."""
    path = folder / "pixels"

    def remove() -> None:
        path.unlink(missing_ok=True)
        with suppress(OSError):
            folder.rmdir()

    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    stack.callback(remove)
    return path
