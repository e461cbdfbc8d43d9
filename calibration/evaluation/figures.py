"""The report's pictures."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from calibration.data.labels import Sample
from calibration.evaluation.feature_use import FeatureUse
from calibration.evaluation.fits import Fits
from calibration.evaluation.studies import LANDSCAPES
from tracker import Model
from tracker.arrays import Array, Points
from tracker.model.markup import Markup
from tracker.source.images import read_image

WORST_FITS = 12
_TRUE, _FITTED = "#2fd6a0", "#ff5030"
_WIDTH = 11  # inches
_THUMBNAIL = 400  # pixels; a larger cut-out is thinned to about this


def _panels(rows: int, columns: int, height: float) -> tuple[Figure, Any]:
    figure = Figure(figsize=(_WIDTH, height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def _outline(axes: Any, points: Points, markup: Markup, colour: str) -> None:
    axes.plot(*points.T, ".", color=colour, markersize=2.5)
    for indices, closed in markup.contours:
        axes.plot(*points[list(indices + indices[:1] * closed)].T, color=colour, linewidth=0.8)


def cumulative_curves(located: dict[str, Array], fitted: dict[str, Array]) -> Figure:
    figure, (row,) = _panels(1, len(fitted), 3.6)
    farthest = max(
        1e-3, np.quantile(located["point-to-point"], 0.9), np.quantile(fitted["point-to-point"], 0.9)
    )
    for axes, name in zip(row, fitted, strict=True):
        for label, errors, style in (
            ("fitted", fitted[name], "-"),
            ("localisation alone", located[name], "-."),
        ):
            axes.ecdf(errors, linestyle=style, label=label)
        axes.set(xlim=(0, 1.2 * farthest), xlabel=f"{name} error, unit distances", ylabel="share of objects")
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right")
    return figure


def worst_fits(samples: Sequence[Sample], fits: Fits, errors: Array, markup: Markup) -> Figure:
    worst = np.argsort(-errors)[:WORST_FITS]
    rows = -(-len(worst) // 6)
    figure, panels = _panels(rows, 6, 2.2 * rows)
    for axes in panels.flat:
        axes.set_axis_off()
    for axes, index in zip(panels.flat, worst, strict=False):
        shapes = np.vstack([fits.truth[index], fits.fitted[index]])
        low, high = np.nanmin(shapes, axis=0), np.nanmax(shapes, axis=0)
        reach = 0.6 * (high - low).max()
        corner = np.maximum((low + high) / 2 - reach, 0).astype(int)
        (left, top), side, stride = corner, int(2 * reach) + 1, max(1, int(2 * reach / _THUMBNAIL))
        image = read_image(samples[index].image_path)[top : top + side : stride, left : left + side : stride]
        if image.size:
            axes.imshow(image[..., ::-1])
        _outline(axes, (fits.truth[index] - corner) / stride, markup, _TRUE)
        _outline(axes, (fits.fitted[index] - corner) / stride, markup, _FITTED)
        axes.set_title(f"{errors[index]:.3f}", fontsize=9)
    return figure


def by_point(model: Model, errors: Array, accuracy: Array) -> Figure:
    figure, (row,) = _panels(1, 2, 4.6)
    mean = model.shape_model.mean
    titles = "Fitting error, unit distances", "Accuracy of the local objective: 1 − relative error"
    for axes, values, title in zip(row, (errors, accuracy), titles, strict=True):
        _outline(axes, mean, model.markup, "#bbb")
        sizes = 20 + 160 * (values - values.min()) / max(np.ptp(values), 1e-9)
        figure.colorbar(axes.scatter(*mean.T, sizes, values, zorder=3), ax=axes, shrink=0.8)
        for index, point in enumerate(mean):
            axes.annotate(index, point, (5, 5), textcoords="offset points", fontsize=6, color="#666")
        axes.set(title=title, aspect="equal")
        axes.invert_yaxis()
        axes.set_axis_off()
    return figure


def feature_map(use: FeatureUse) -> Figure:
    figure, ((axes,),) = _panels(1, 1, 1.2 + 0.19 * len(use.kinds))
    figure.colorbar(axes.imshow(use.amounts, aspect="auto", cmap="Blues", vmin=0), ax=axes, pad=0.01)
    axes.set_yticks(range(len(use.kinds)), use.kinds, fontsize=8)
    axes.set(xlabel="point", title=use.measure.capitalize())
    return figure


def landscape_maps(landscapes: dict[str, list[Array]]) -> Figure:
    figure, panels = _panels(len(landscapes), len(landscapes["learned"]), 6)
    for row, (name, surfaces) in zip(panels, landscapes.items(), strict=True):
        for axes, surface, ((across, _, far), (down, _, high)) in zip(
            row, surfaces, LANDSCAPES, strict=False
        ):
            figure.colorbar(axes.contourf(surface, 14, extent=(-far, far, -high, high)), ax=axes)
            axes.plot(0, 0, "r+")
            axes.set(title=name, xlabel=across, ylabel=down)
    return figure


def convergence_curves(displacements: Array, curves: dict[str, Array]) -> Figure:
    figure, ((axes,),) = _panels(1, 1, 4)
    for name, errors in curves.items():
        axes.plot(displacements, errors, ":" if name == "no fitting" else ".-", label=name)
    axes.set(xlabel="starting displacement, unit distances", ylabel="point-to-boundary error, unit distances")
    axes.set_ylim(bottom=0)
    axes.grid(alpha=0.3)
    axes.legend()
    return figure
