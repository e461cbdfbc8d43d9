"""The evaluation as one self-contained HTML page."""

import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from calibration.data.labels import Sample
from calibration.evaluation import figures, studies
from calibration.evaluation.feature_use import feature_use
from calibration.evaluation.fits import Fits, error_table, errors_of, origins
from calibration.evaluation.specialists import Comparison
from calibration.progress import Report, no_report
from tracker import Model
from tracker.sinks.report.web_page import web_page

_PART = "studying the objective functions"


class Section(NamedTuple):
    title: str
    explanation: str
    figure: Figure | None = None
    table: tuple[Sequence[str], Iterable[Sequence[Any]]] | None = None  # the header and the rows


def render_page(title: str, sections: Iterable[Section]) -> str:
    return web_page("evaluation.html", __package__, title=title, sections=sections, png=_png)


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=100)
    return buffer.getvalue()


def fit_sections(model: Model, samples: Sequence[Sample], fits: Fits) -> list[Section]:
    markup = model.markup
    located, fitted = (errors_of(shapes, fits.truth, markup) for shapes in (fits.located, fits.fitted))
    errors = fitted["point-to-point"]
    ends = " and ".join("+".join(map(str, end)) for end in markup.unit)
    worst = [
        (Path(*samples[index].image_path.parts[-2:]).as_posix(), errors[index])
        for index in np.argsort(-errors)[: figures.WORST_FITS]
    ]
    return [
        Section(
            "Errors",
            f"Model {model.digest[:12]}, markup {markup.name}. {origins(fits)} "
            f"Lengths on this page are in unit distances: between points {ends}. Hidden points are left out.",
            table=error_table(fits, markup),
        ),
        Section(
            "Localisation alone against fitting",
            "The share of objects within each error (thesis Fig. 5.6).",
            figures.cumulative_curves(located, fitted),
        ),
        Section(
            "The worst fits",
            "Labels are green and fits red. A wrong label often shows up here.",
            figures.worst_fits(samples, fits, errors, markup),
            table=(("Image, from the top left", "Error"), worst),
        ),
    ]


def specialist_sections(comparison: Comparison) -> list[Section]:
    sections = [
        Section(
            "Generic, group and person functions",
            "Means over people, in % of the unit distance. Each fit starts from the labels' box. The best "
            "group is picked with the labels, so it is a bound that no classifier can reach.",
            table=comparison.summary(),
        )
    ]
    if comparison.crossed:
        explanation = (
            "A profile is learned on a person's first session, or first half, and tested on the rest "
            "(Fig. 5.8). The table has each one's point-to-boundary error on the others, in % (Table 5.2)."
        )
        table = comparison.cross_table()
        sections.append(Section("Each person's own function", explanation, comparison.figure(), table))
    return sections


def study_sections(
    model: Model, samples: Sequence[Sample], fits: Fits, count: int, seed: int = 0, report: Report = no_report
) -> list[Section]:
    """The slower experiments, on `count` of the samples."""
    rng, cases = np.random.default_rng(seed), studies.make_cases(model, samples, fits, count)
    report(_PART, 0)
    robust = studies.robustness(model, cases, rng)
    report(_PART, 0.45)
    methods = studies.fitting_errors(model, cases)
    report(_PART, 0.75)
    curves = studies.convergence(model, cases, rng)
    report(_PART, 1)

    def units(object_widths: float) -> str:
        return f"{studies.in_units(model, object_widths):.2g}"

    whole = np.where(np.isnan(fits.truth), fits.fitted, fits.truth)
    misses = np.linalg.norm(fits.fitted - whole, axis=-1) / model.markup.unit_distance(whole)[:, None]
    point_errors = misses.sum(0) / np.isfinite(fits.truth[..., 0]).sum(0).clip(1)
    stage = model.stages[studies.stage_for(model, studies.SEARCH_RADIUS)]
    shown = f"the stage with learning radius {units(stage.learning_radius)}"
    return [
        Section(
            "Accuracy by point",
            f"On the right is {shown} (Fig. 5.4): 1 is the ideal objective, and 0 the best constant.",
            figures.by_point(model, point_errors, robust.accuracy),
        ),
        Section(
            "Indicators",
            f"Means over {len(cases)} objects, on a grid within {units(studies.SEARCH_RADIUS)} of the "
            "labels; a function learned on a smaller radius is noise at the rim. I1 is the distance to a "
            "point's global minimum, and I2 its other local minima for each cell. The paper's are for the "
            f"whole shape: how often one of {studies.RIVALS} wrong shapes is as good as the true one (I1), "
            "the number of false minima (I2a), the truth's value over theirs (I2b), and the cosine between "
            "the gradient and the ideal one (I3).",
            table=studies.indicator_table(model, robust),
        ),
        Section(
            "Fitting methods",
            "All start from localisation. Local search looks within "
            f"{', '.join(map(units, studies.SEARCH_RADII))} in turn, and Nelder-Mead optimises parameters. "
            "The designed edge function gets its best smoothing in each.",
            table=studies.method_table(methods),
        ),
        Section(
            "Objective landscapes",
            f"The global objective around one object's labels (+), designed and for {shown} (Fig. 5.5).",
            figures.landscape_maps(studies.landscapes(model, cases[0], robust.best_smoothing)),
        ),
        Section(
            "Convergence",
            "The error after fitting from a shifted start, with each stage alone and chained (Fig. 5.7).",
            figures.convergence_curves(studies.in_units(model, studies.DISPLACEMENTS), curves),
        ),
        Section(
            "Features by point",
            "In the last stage (Fig. 5.3).",
            figures.feature_map(feature_use(model, cases)),
        ),
    ]
