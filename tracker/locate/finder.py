"""Turns what a detector proposes into fits, and accepts those of which both together are sure enough."""

from os import PathLike, fspath

from tracker.arrays import Image, Points
from tracker.errors import HaartrackError
from tracker.fit.fit import Fit
from tracker.fit.fitter import Fitter
from tracker.fit.place import Place
from tracker.locate.changes import Region
from tracker.locate.scan import Care, Scan, Start
from tracker.locate.viola_jones import CascadeScan, box_around, box_similarity, opencv_cascade
from tracker.model.model import Model
from tracker.model.model_file import load_model
from tracker.model.shape_model import to_image
from tracker.model.stage import Stage

# The detector's log odds that find an object whose fit has just the model's `found_logit`, and what each
# further one of the fit's is worth. Set on the validation scenes.
FOUND_LOGIT, FIT_WEIGHT = -2.1, 0.4
TURNED_DOUBT = 4.0  # few objects lie on their side, so that takes this much more
STRAYED = 0.3  # widths from its start, beyond which a fit is not on what the detector saw


class Finder:
    """Its fits end with the `narrow` stage. A `cascade` file takes the place of the detector."""

    def __init__(self, model: Model, fitter: Fitter, narrow: Stage, cascade: str | PathLike[str] | None):
        self._model, self._fitter, self._narrow = model, fitter, narrow
        self._cascade = None if cascade is None else fspath(cascade)
        owner = model if model.detector or not model.markup.is_face else load_model()
        self._detector = owner.detector if cascade is None else None
        markups = {(each.markup.name, each.markup.point_count) for each in (owner, model)}
        self._other_points = bool(self._detector) and len(markups) > 1
        # A detector's own shape is near enough to spare the widest stage.
        self._first_stage = -2 if self._detector and not self._other_points else 0
        if self._cascade is not None:
            opencv_cascade(self._cascade)  # reads the file now, not in the middle of a video
        elif not self._detector:
            raise HaartrackError(
                f"the model is for {model.markup.name}, not faces, and has no detector, "
                "so it needs a box or a cascade to start from"
            )

    def scan(self, frame: Image, region: Region, width: float) -> Scan | CascadeScan:
        if self._detector:
            return Scan(self._detector, frame, region, width)
        return CascadeScan(str(self._cascade), self._model.box_shape, region, width)

    def fit(self, frame: Image, start: Start, care: Care, turned: bool) -> Fit | None:
        support = 0.0 if start.logit is None else start.logit - FOUND_LOGIT - TURNED_DOUBT * turned
        points = to_image(self._mean_shape(start) if self._other_points else start.shape, start.box)
        fit = self._fitter.converge(frame, points, self._narrow, self._first_stage)
        x, y = points.mean(0).tolist()
        if fit.place.distance(Place(x, y, fit.place.width)) > STRAYED:
            support = min(support, 0.0)
        least_logit = self._model.found_logit - min(support / FIT_WEIGHT, care.fit_margin)
        return fit if fit.holds_object(frame, least_logit) else None

    def _mean_shape(self, start: Start) -> Points:
        """For a face of another markup: in the box that OpenCV's frontal cascade would give it."""
        return to_image(self._model.box_shape, box_similarity(box_around(start.shape)))
