"""The published method: M5′ model trees on the feature bank."""

from calibration.model_tree.learner import TreeLearner, tree_recipe
from calibration.model_tree.regressor import ModelTreeRegressor

__all__ = ["ModelTreeRegressor", "TreeLearner", "tree_recipe"]
