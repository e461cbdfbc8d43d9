"""Learns the shape model: Procrustes alignment, PCA, and depth from the turns in the training shapes."""

import numpy as np
from scipy.linalg import orthogonal_procrustes
from sklearn.decomposition import PCA

from tracker.arrays import Array, Points
from tracker.kernels.similarity import align_shape
from tracker.model.markup import Markup
from tracker.model.shape_model import ShapeModel, to_image

# Later modes of the 68-point face are smaller than the labels' own noise.
MAX_MODES = 48
# With the similarity, four modes span the perspective views of a plane, so a rigid object keeps no more.
RIGID_MODES = 4
ALIGNMENT_ROUNDS = 4
COMPLETION_ROUNDS = 10
# Hidden points are inferred from the main modes alone, which the visible points pin down.
COMPLETION_MODES = 12


def learn_shape_model(shapes: Array, markup: Markup) -> ShapeModel:
    """`shapes` is (M, N, 2) in image pixels, with no hidden points."""
    if markup.mirror_pairs:
        shapes = np.concatenate([shapes, shapes[:, markup.mirror_order] * [-1, 1]])
    shapes = np.ascontiguousarray(shapes, np.float32)
    mean = _normalise(np.mean([_normalise(shape) for shape in shapes], axis=0))
    aligned, similarity = np.empty_like(shapes), np.empty(4, np.float32)
    for _ in range(ALIGNMENT_ROUNDS):
        for shape, model_points in zip(shapes, aligned, strict=True):
            align_shape(shape, mean, similarity, model_points)
        mean = _normalise(aligned.mean(0))
    limit = RIGID_MODES if markup.rigid else MAX_MODES
    count = max(1, min(limit, len(shapes) - 1, 2 * markup.point_count - 4))
    pca = PCA(count, svd_solver="full").fit(aligned.reshape(len(shapes), -1).astype(np.float64))
    deviations = np.sqrt(pca.explained_variance_).clip(1e-4)
    arrays = (pca.components_, deviations, _depths(aligned, mean) if markup.is_face else np.zeros(len(mean)))
    return ShapeModel(mean, *(np.ascontiguousarray(array, np.float32) for array in arrays))


def complete_shapes(shapes: Array, markup: Markup) -> Array:
    """Fill hidden (NaN) points with where the shape model expects them."""
    hidden = np.isnan(shapes)
    if not hidden.any():
        return shapes
    centres = np.nanmean(shapes, axis=1, keepdims=True)
    sizes = np.nanstd(shapes - centres, axis=(1, 2), keepdims=True)
    filled = np.where(hidden, np.nanmean((shapes - centres) / sizes, axis=0) * sizes + centres, shapes)
    for _ in range(COMPLETION_ROUNDS):
        model = learn_shape_model(filled, markup)
        for index in np.flatnonzero(hidden.any((1, 2))):
            similarity, parameters, _ = model.place(filled[index])
            parameters[COMPLETION_MODES:] = 0
            filled[index][hidden[index]] = to_image(model.deform(parameters), similarity)[hidden[index]]
    return filled


def _normalise(shape: Points) -> Points:
    return ((shape - shape.mean(0)) / np.ptp(shape, axis=0).max()).astype(np.float32)


def _depths(aligned: Array, mean: Points) -> Array:
    """Factorise the shapes into rigid views of one 3-D shape (Tomasi and Kanade), and return its depths."""
    views, strengths, basis = np.linalg.svd(
        aligned.transpose(0, 2, 1).reshape(-1, len(mean)), full_matrices=False
    )
    if len(strengths) < 3:
        return np.zeros(len(mean))
    across, down = views[0::2, :3], views[1::2, :3]

    def products(first: Array, second: Array) -> Array:
        return (first[:, :, None] * second[:, None, :]).reshape(-1, 9)

    # A view's two axes are perpendicular and equally long, whatever its scale; their mean length is 1.
    rows = [products(across, across) - products(down, down), products(across, down) + products(down, across)]
    equations = np.vstack([*rows, products(down, down).sum(0)])
    wanted = np.append(np.zeros(2 * len(across)), len(across))
    values, vectors = np.linalg.eigh(np.linalg.lstsq(equations, wanted)[0].reshape(3, 3))
    if values.min() <= 0:  # too few turned views to tell
        return np.zeros(len(mean))
    solid = (basis[:3].T * strengths[:3]) @ vectors / np.sqrt(values)
    solid = solid @ orthogonal_procrustes(solid, np.pad(mean, ((0, 0), (0, 1))))[0]
    depths = solid[:, 2] * np.linalg.norm(mean) / np.linalg.norm(solid[:, :2])
    # Orthographic views leave the sign open. A face is convex: its rim is farther than its middle.
    return depths * np.sign(depths @ np.linalg.norm(mean, axis=1))
