"""Whether groups and persons pay: `python -m benchmarks.groups DATA [--write-docs]`."""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.results import Result, Row, Table, markdown, write_section
from calibration.data.labels import Sample, read_labels
from calibration.data.markups import BIOID_20, MUCT_76
from calibration.evaluation.specialists import CLASSIFIED, OWN, STRANGER, Comparison, compare
from calibration.learners.joint.learner import JointLearner, joint_recipe
from calibration.learners.recipe import Recipe
from calibration.specialise.groups import add_groups
from calibration.train import train_model
from tracker import Model, load_model
from tracker.model.markup import Markup
from tracker.model.model_file import save_model

PAGE = Path(__file__).parents[1] / "docs" / "groups-and-persons.md"
GROUPS = 2  # for MUCT, so that there are groups to measure even if validation would choose none
BIOID_LEAST_IMAGES = 25


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", default=["300w", "muct", "bioid"])
    parser.add_argument("--effort", type=float, default=1.0, help="for the models of MUCT and BioID")
    parser.add_argument(
        "--models", type=Path, default=Path("build/group-models"), help="where those are kept"
    )
    parser.add_argument("--write-docs", action="store_true")
    arguments = parser.parse_args()
    for name in arguments.only:
        suite = {"300w": _shipped, "muct": _muct, "bioid": _bioid}[name]
        results = list(suite(arguments.data / "stills", arguments.models, arguments.effort))
        print(f"\n{name}\n\n{markdown(results)}", flush=True)
        if arguments.write_docs:
            effort = f" --effort {arguments.effort:g}" * (name != "300w")
            write_section(PAGE, name, results, f"`python -m benchmarks.groups DATA --only {name}{effort}`")


def _shipped(stills: Path, models: Path, effort: float) -> Iterator[Result]:
    samples = [s for part in ("common", "challenging") for s in read_labels(stills / "300w" / f"test_{part}")]
    comparison = compare(load_model(), samples, most_profiles=0)
    yield from _rows(comparison, {CLASSIFIED: 5})


def _muct(stills: Path, models: Path, effort: float) -> Iterator[Result]:
    """Every fourth person is tested. The twins, 247 and 248, both train."""
    samples = read_labels(stills / "muct")
    test = [sample for sample in samples if int(str(sample.person)[1:]) % 4 == 2]
    training = [sample for sample in samples if sample not in test]
    recipe = joint_recipe(MUCT_76, len(training), effort)
    model = add_groups(
        _trained(models / f"muct-{effort:g}.haar", training, MUCT_76, recipe), training, GROUPS
    )
    wider = _trained(models / f"muct-control-{effort:g}.haar", training, MUCT_76, _widened(recipe, model))
    control = replace(wider, stages=model.stages[:-1] + wider.stages, review_stage=model.review_stage)
    control = add_groups(control, training, 1)
    yield from _rows(
        compare(model, test, control, most_profiles=len(test)), {CLASSIFIED: 5, OWN: 15, STRANGER: 0}
    )


def _bioid(stills: Path, models: Path, effort: float) -> Iterator[Result]:
    """Every other person with enough images is tested, and everybody else trains."""
    samples = read_labels(stills / "bioid")
    counts = Counter(str(sample.person) for sample in samples)
    tested = sorted(person for person, count in counts.items() if count >= BIOID_LEAST_IMAGES)[1::2]
    training = [sample for sample in samples if sample.person not in tested]
    recipe = joint_recipe(BIOID_20, len(training), effort)
    model = add_groups(_trained(models / f"bioid-{effort:g}.haar", training, BIOID_20, recipe), training, 1)
    comparison = compare(model, [sample for sample in samples if sample.person in tested])
    yield from _rows(comparison, {OWN: 25, STRANGER: 0})
    yield Table(*comparison.cross_table())


def _rows(comparison: Comparison, targets: dict[str, float]) -> Iterator[Result]:
    for function, target in targets.items():
        yield Row(f"Less error than generic: {function}", comparison.gain(function)[0], "%", at_least=target)
    yield Table(*comparison.summary())


def _trained(path: Path, samples: Sequence[Sample], markup: Markup, recipe: Recipe) -> Model:
    if not path.exists():
        save_model(train_model(samples, markup, recipe), path)
    return load_model(path)


def _widened(recipe: Recipe, model: Model) -> Recipe:
    """The last stage alone, with as many more weights as the model's groups have."""
    last = recipe.stages[-1]
    assert isinstance(last.learner, JointLearner)
    *inner, outer = last.learner.joint_units
    extra = sum(readout.size for readout in model.groups.values()) // (
        inner[-1] + 2 * model.markup.point_count
    )
    return Recipe((replace(last, learner=replace(last.learner, joint_units=(*inner, outer + extra))),))


if __name__ == "__main__":
    main()
