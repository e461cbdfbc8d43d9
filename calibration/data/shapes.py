"""Learns the shape model: Procrustes alignment, PCA, and depth from the turns in the training shapes."""

import numpy as np
from scipy.linalg import orthogonal_procrustes
from sklearn.decomposition import PCA

from tracker.arrays import Array, Points
from tracker.kernels.similarity import align_shape
from tracker.model.markup import Markup
from tracker.model.shape_model import ShapeModel, to_image, to_model

# Later modes of the 68-point face are smaller than the labels' own noise.
MAX_MODES = 48
# With the similarity, four modes span the perspective views of a plane, so a rigid object keeps no more.
RIGID_MODES = 4
ALIGNMENT_ROUNDS = 4
MAX_SHAPES = 12_000  # a weighted sample of this size pins every mode down
# The share of the shapes that are learned from with each part that can close shut, so that each has a mode.
SHUT_SHARE = 0.08
COMPLETION_ROUNDS = 4
COMPLETION_NOISE = 0.01  # how far off a label may be, in object widths
# A point faces away once the object has turned this far, less so much for each width from its middle.
MIDDLE_HIDDEN_FROM, SOONER_BY_WIDTH = 0.92, 0.7


def learn_shape_model(
    shapes: Array, markup: Markup, weights: Array | None = None, sided: bool = False
) -> ShapeModel:
    """`shapes` is (M, N, 2) in image pixels, with no hidden points. `sided` shapes are not mirrored."""
    rng = np.random.default_rng(0)
    if len(shapes) > MAX_SHAPES or (weights is not None and np.ptp(weights) > 0):
        shapes = shapes[
            rng.choice(len(shapes), MAX_SHAPES, p=None if weights is None else weights / weights.sum())
        ]
    shapes = np.array(shapes, np.float32)
    for moving, resting in closing_parts(markup):
        shut = rng.random(len(shapes)) < SHUT_SHARE
        shapes[np.ix_(shut, moving)] = shapes[np.ix_(shut, resting)]
    if markup.mirror_pairs and not sided:
        shapes = np.concatenate([shapes, mirrored(shapes, markup)])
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
    solid = markup.is_face and not sided
    arrays = (pca.components_, deviations, _depths(aligned, mean) if solid else np.zeros(len(mean)))
    return ShapeModel(mean, *(np.ascontiguousarray(array, np.float32) for array in arrays))


def mirrored(shapes: Array, markup: Markup) -> Array:
    """(..., N, 2), flipped about x = 0, with each point under its partner's number."""
    return np.ascontiguousarray(shapes[..., markup.mirror_order, :] * np.array([-1, 1], shapes.dtype))


def closing_parts(markup: Markup) -> list[Array]:
    """(2, pairs) for each part that shuts on its own, as an eye does: its moving and resting points."""
    contour_of = {point: index for index, contour in enumerate(markup.contours) for point in contour.points}
    parts: dict[int, list[tuple[int, ...]]] = {}
    for pair in markup.closing_pairs:
        parts.setdefault(contour_of.get(pair[0], -1), []).append(pair)
    return [np.array(pairs).T for pairs in parts.values()]


def turns_of(shapes: Array, shape_model: ShapeModel) -> Array:
    """(M,): how far each shape is turned sideways, in radians. Positive is toward the picture's left.

    A face's full profile reads about 0.9, as the points of its outline slide.
    """
    solid = np.column_stack([shape_model.mean, shape_model.depths - shape_model.depths.mean()])
    across, down = (np.linalg.pinv(solid) @ shapes).transpose(2, 0, 1)
    sight = np.cross(across, down)
    return np.arctan2(-sight[:, 0], sight[:, 2])


def far_side(mean: Points, turn: float) -> Array:
    """(N,): whether each point of a convex object is on the side that a turn hides."""
    away = -np.sign(turn) * mean[:, 0]
    return (away > 0.02) & (abs(turn) > MIDDLE_HIDDEN_FROM - SOONER_BY_WIDTH * away)


def complete_shapes(shapes: Array, markup: Markup) -> Array:
    """Fill hidden (NaN) points with where the shape model expects them."""
    hidden = np.isnan(shapes[..., 0])
    if not hidden.any():
        return shapes
    centres = np.nanmean(shapes, axis=1, keepdims=True)
    sizes = np.nanstd(shapes - centres, axis=(1, 2), keepdims=True)
    filled = np.where(
        hidden[..., None], np.nanmean((shapes - centres) / sizes, axis=0) * sizes + centres, shapes
    )
    # Guesses teach the model least, so it learns from the shapes that need the fewest.
    weights = np.exp(-50 * (hidden.mean(1) - hidden.mean(1).min()))
    for _ in range(COMPLETION_ROUNDS):
        model = learn_shape_model(filled, markup, weights if weights.sum() > MAX_MODES else None)
        for index in np.flatnonzero(hidden.any(1)):
            filled[index, hidden[index]] = _likeliest(model, shapes[index], ~hidden[index])[hidden[index]]
    return filled


def _likeliest(model: ShapeModel, shape: Points, known: Array) -> Points:
    """The most probable shape that has the known points."""
    moves = (model.modes * model.deviations[:, None]).reshape(model.mode_count, -1, 2)[:, known]
    moves = moves.reshape(model.mode_count, -1)
    solver = np.linalg.solve(moves @ moves.T + COMPLETION_NOISE**2 * np.eye(len(moves)), moves)
    guess, seen = model.mean, shape[known] @ (1, 1j)
    for _ in range(COMPLETION_ROUNDS):
        own = guess[known] @ (1, 1j)
        (linear, shift), *_ = np.linalg.lstsq(np.column_stack([own, np.ones(len(own))]), seen)
        similarity = np.array([linear.real, linear.imag, shift.real, shift.imag])
        guess = model.deform(solver @ (to_model(shape[known], similarity) - model.mean[known]).ravel())
    return to_image(guess, similarity)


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
