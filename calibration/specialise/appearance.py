"""Learns the directions in feature space that tell people apart."""

import numpy as np
from scipy.linalg import eigh
from sklearn.decomposition import PCA

from calibration.specialise.observations import Observations
from tracker.model.model import Appearance

PRINCIPAL_COMPONENTS, DESCRIPTION_SIZE = 500, 192
# Added to the variance within a person, as a share of its mean: real days differ more than our views do.
REGULARISATION = 0.1


def learn_appearance(observations: Observations, rng: np.random.Generator) -> Appearance:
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
    # Model files keep half floats. Rounding now makes a saved model equal to this one.
    projection = (projection / np.abs(projection).max()).astype(np.float16)
    return Appearance(pca.mean_.astype(np.float32), np.ascontiguousarray(projection, np.float32))
