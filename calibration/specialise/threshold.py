"""How sure a fit must be for a search to have found the object."""

from dataclasses import replace

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from calibration.specialise.context import Context
from tracker.fit.fitter import Fitter
from tracker.model.model import GOOD_FIT_ERROR, Model

# Of searches that begin as often on a background as near the object, this share is right at the threshold.
RIGHT_SHARE = 0.9
TRIALS_EACH, LEAST_TRIALS, MOST_TRIALS = 10, 200, 2000  # for each validation image, and in all


def set_threshold(model: Model, context: Context) -> Model:
    source = context.lesson("threshold", context.recipe.stages[0]).validation
    rng, fitter, logits, good = context.rng("threshold"), Fitter(model), [], []
    count = int(np.clip(TRIALS_EACH * len(source.augmenter.crops), LEAST_TRIALS, MOST_TRIALS))
    # Views are made for the narrow stage, as the wide one's are too coarse for it.
    fine = replace(source, features=model.stages[-1].features)
    for _ in range(count):
        (view,) = fine.random_views(1, rng, background_share=0.5)
        fit = fitter.converge(view.frame, source.starts([view], rng, stray_share=0)[0], model.stages[-1])
        error = np.linalg.norm(fit.points - view.points, axis=1).mean() / model.markup.unit_distance(
            view.points
        )
        logits.append([fit.logit])
        good.append(view.labelled.any() and error < GOOD_FIT_ERROR)
    if not any(good):
        return model
    odds = LogisticRegression().fit(logits, good)
    slope = odds.coef_.item()
    # A model whose confidence says little must still find most of what it can fit.
    most = float(np.median(np.array(logits)[good]))
    found = (logit(RIGHT_SHARE) - odds.intercept_.item()) / slope if slope > 0 else most
    return replace(model, found_logit=float(min(found, most)))
