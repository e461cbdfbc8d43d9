import numpy as np
import pytest

from calibration import practice
from calibration.data.sets import LabelledSet, load_sets
from calibration.examples.augment import Augmenter, Variation
from calibration.examples.source import ExampleSource
from calibration.model_tree import tree_recipe
from tracker import Model


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    return practice.write_photos(tmp_path_factory.mktemp("stove") / "photos", 16, seed=0)


@pytest.fixture(scope="session")
def unseen(tmp_path_factory):
    return practice.write_photos(tmp_path_factory.mktemp("stove") / "unseen", 3, seed=1)


@pytest.fixture(scope="session")
def tree_models(photos):
    """One small stage for each target, learned in this process to spare the workers' start."""
    _, shapes, *parts = load_sets([LabelledSet(photos)], practice.STOVE, colour=True)
    models = {}
    for target, channels in (("signed", ["gradients", "lip"]), ("distance", ["gradients"])):
        (recipe,) = tree_recipe(16, 0.25, target, channels, "circles", [0.11]).stages
        sources = [
            ExampleSource(Augmenter(crops, shapes, practice.STOVE, Variation()), recipe.features, 0.11)
            for crops in parts
        ]
        stage = recipe.learner.learn(*sources, np.random.default_rng(0), lambda share: None)
        models[target] = Model(practice.STOVE, shapes, shapes.mean, (stage,))
    return models
