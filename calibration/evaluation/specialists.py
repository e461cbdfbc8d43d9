"""Generic against group and person functions, on people whom the model has not seen."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from calibration.data.crops import load_crops
from calibration.data.labels import Sample
from calibration.data.people import person_of
from calibration.evaluation.fits import errors_of
from calibration.progress import Report, no_report
from calibration.specialise.persons import learn_profile
from tracker import Model, Tracker
from tracker.arrays import Array
from tracker.locate.viola_jones import box_around
from tracker.model.model import GENERIC
from tracker.model.profile import Profile
from tracker.source.images import read_image

CLASSIFIED, BEST, RANDOM, CONTROL = "classified group", "best group", "random group", "control model"
OWN, STRANGER, FORCED = "own profile", "somebody else's profile, loaded", "somebody else's profile, forced"
LEAST_IMAGES = 4  # for a person to get a profile and still be tested
CROSSED_PEOPLE = 5  # whose functions are each tried on all of them
RESAMPLES = 2000
POINT, BOUNDARY = 0, 1


@dataclass(frozen=True)
class Comparison:
    """Mean (point-to-point, point-to-boundary) errors in unit distances, by function and then by person."""

    errors: dict[str, dict[str, Array]]
    crossed: dict[str, dict[str, Array]]  # by whose profile it is

    def gain(self, function: str) -> tuple[float, float, float]:
        """How much less point error than the generic function, in %, with a 95% interval over people."""
        people = self.errors[function]
        pairs = np.array(
            [(error[POINT], self.errors[GENERIC][name][POINT]) for name, error in people.items()]
        )
        means = pairs[np.random.default_rng(0).integers(len(pairs), size=(RESAMPLES, len(pairs)))].mean(1)
        low, high = np.percentile(100 * (1 - means[:, 0] / means[:, 1]), (2.5, 97.5))
        return float(100 * (1 - pairs[:, 0].sum() / pairs[:, 1].sum())), float(low), float(high)

    def summary(self) -> tuple[list[str], list[list[str]]]:
        rows = []
        for function, people in self.errors.items():
            point, boundary = 100 * np.mean(list(people.values()), axis=0)
            gain = "" if function == GENERIC else "{:.1f}% ({:.1f} to {:.1f})".format(*self.gain(function))
            rows.append([function, str(len(people)), f"{point:.2f}", f"{boundary:.2f}", gain])
        return ["Function", "People", "To point, %", "To boundary, %", "Less error than generic (95%)"], rows

    def cross_table(self) -> tuple[list[str], list[list[str]]]:
        """The thesis's Table 5.2: point-to-boundary error in %."""
        functions = {GENERIC: self.errors[GENERIC], **self.crossed}
        rows = [
            [function, *(f"{100 * errors[person][BOUNDARY]:.2f}" for person in self.crossed)]
            for function, errors in functions.items()
        ]
        return ["Function of", *(f"on {person}" for person in self.crossed)], rows

    def figure(self) -> Figure:
        """The thesis's Figure 5.8."""
        people = list(self.errors[OWN])
        figure = Figure(figsize=(9, 3.6), layout="constrained")
        axes, places = figure.subplots(), np.arange(len(people))
        for shift, function, colour in ((-0.2, GENERIC, "darkgrey"), (0.2, OWN, "black")):
            heights = [100 * self.errors[function][person][BOUNDARY] for person in people]
            axes.bar(places + shift, heights, 0.4, color=colour, label=function)
        axes.set_xticks(places, people, rotation=90, fontsize=7, parse_math=False)
        axes.set_ylabel("point-to-boundary error, %")
        axes.legend()
        return figure


def split_person(samples: Sequence[Sample]) -> tuple[list[Sample], list[Sample]]:
    """(to learn from, to test on): the first session against the others, or else the first half."""
    first = [sample for sample in samples if sample.session == samples[0].session]
    if len(first) < len(samples):
        return first, [sample for sample in samples if sample.session != samples[0].session]
    return list(samples[: len(samples) // 2]), list(samples[len(samples) // 2 :])


def compare(
    model: Model,
    samples: Sequence[Sample],
    control: Model | None = None,
    most_profiles: int = 40,
    report: Report = no_report,
) -> Comparison:
    """Every fit starts from the labels' box. A person's learning images are tested under no function."""
    tested: dict[str, list[Sample]] = defaultdict(list)
    for sample in samples:
        tested[person_of(sample)].append(sample)
    chosen = [name for name, own in tested.items() if len(own) >= LEAST_IMAGES and model.appearance][
        :most_profiles
    ]
    profiles: list[Profile] = []
    for name in chosen:
        learning, tested[name] = split_person(tested[name])
        profiles.append(learn_profile(model, load_crops(learning, model.markup, model.needs_colour), name))
        report("learning profiles", len(profiles) / len(chosen))

    errors: dict[str, dict[str, Array]] = defaultdict(dict)
    crossed: dict[str, dict[str, Array]] = {name: {} for name in chosen[:CROSSED_PEOPLE]}
    for done, (name, own) in enumerate(tested.items(), 1):
        person = _Person(model, own)
        errors[GENERIC][name] = person.error(group=GENERIC)
        if model.groups:
            by_group = np.array([person.error(group=group) for group in model.groups])
            errors[CLASSIFIED][name] = person.error()
            errors[BEST][name] = by_group[by_group[:, POINT].argmin()]
            errors[RANDOM][name] = by_group.mean(0)
        if control:
            errors[CONTROL][name] = person.error(model=control, group=GENERIC)
        if name in chosen:
            index = chosen.index(name)
            errors[OWN][name] = person.error(persons=[profiles[index]])
            if len(chosen) > 1:
                errors[STRANGER][name] = person.error(persons=[profiles[index - 1]], group=GENERIC)
                errors[FORCED][name] = person.forced_error(profiles[index - 1])
        for profile in profiles[:CROSSED_PEOPLE] if name in crossed else ():
            crossed[profile.name][name] = person.forced_error(profile)
        report("comparing functions", done / len(tested))
    return Comparison(dict(errors), crossed)


class _Person:
    def __init__(self, model: Model, samples: Sequence[Sample]):
        self._model, self._truth = model, np.array([sample.points for sample in samples])
        self._images = [read_image(sample.image_path, grey=not model.needs_colour) for sample in samples]

    def error(self, **options: Any) -> Array:
        markup, options = self._model.markup, {"model": self._model, **options}
        fitted = [
            Tracker(box=box_around(points, markup.is_face), **options).fit(image)[0].landmarks
            for image, points in zip(self._images, self._truth, strict=True)
        ]
        return np.mean(list(errors_of(np.array(fitted), self._truth, markup).values()), axis=1)

    def forced_error(self, profile: Profile) -> Array:
        anybody = replace(profile.appearance, same=replace(profile.appearance.same, named=-1.0))
        return self.error(persons=[replace(profile, appearance=anybody)], group=GENERIC)
