"""Learns the directions in feature space that tell people apart."""

from dataclasses import replace

import numpy as np
from scipy.linalg import eigh
from sklearn.decomposition import PCA

from calibration.specialise.context import Context
from calibration.specialise.likeness import learn_likeness
from calibration.specialise.observations import Observations, observe_some
from tracker.arrays import Array
from tracker.model.appearance import Appearance
from tracker.model.model import Model

PRINCIPAL_COMPONENTS, DESCRIPTION_SIZE = 500, 192
# Added to the variance within a person, as a share of its mean: real days differ more than our views do.
REGULARISATION = 0.1


def add_appearance(model: Model, context: Context) -> Model:
    """Whatever was made for the model's earlier descriptions goes with them."""
    if model.classifier and "description" in model.classifier.input_names:
        model = replace(model, groups={}, classifier=None)
    if context.people:
        appearance = learn_likeness(model, context.people, context.rng("appearance"), context.workshop.report)
    else:
        appearance = _from_labelled_sets(model, context)
    return replace(model, appearance=appearance, format_1_digest="")


def _from_labelled_sets(model: Model, context: Context) -> Appearance:
    """It reads the last stage's features. Views of one image stand in for a person's other days."""
    stage, rng = model.stages[-1], context.rng("appearance")
    augmenter = context.lesson("appearance", context.recipe.stages[-1]).training.augmenter
    mean, projection = _discriminant(observe_some(stage, augmenter, rng)[1], rng)
    return Appearance(stage.shape_model, stage.features, mean, projection)


def _discriminant(observations: Observations, rng: np.random.Generator) -> tuple[Array, Array]:
    """Fisher's discriminant on the principal components, scaled so that each direction varies alike."""
    features = observations.features.reshape(len(observations.people), -1)
    sample = features[rng.permutation(len(features))[:6000]].astype(np.float32)
    components = min(PRINCIPAL_COMPONENTS, len(sample) // 2, sample.shape[1])
    pca = PCA(
        components, svd_solver="randomized", iterated_power=2, random_state=int(rng.integers(2**31))
    ).fit(sample)
    reduced = np.vstack([pca.transform(part.astype(np.float32)) for part in np.array_split(features, 8)])
    _, person = np.unique(observations.people, return_inverse=True)
    means = np.array([reduced[person == index].mean(0) for index in range(person.max() + 1)])
    within, total = np.cov((reduced - means[person]).T), np.cov(reduced.T)
    within += REGULARISATION * within.diagonal().mean() * np.eye(components)
    spreads, directions = eigh(total, within)
    kept = (directions / np.sqrt(spreads.clip(1e-6)))[:, ::-1][:, :DESCRIPTION_SIZE]
    projection = pca.components_.T @ kept
    # Half floats lose nothing that matters, and halve the file.
    projection = (projection / np.abs(projection).max()).astype(np.float16)
    return pca.mean_.astype(np.float32), np.ascontiguousarray(projection, np.float32)
