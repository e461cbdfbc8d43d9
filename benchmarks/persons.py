"""What a profile from labelled images gains: `python -m benchmarks.persons DATA [--write-docs]`."""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.results import Result, Table, markdown, write_section
from calibration.data.labels import Sample, read_labels
from calibration.data.markups import BIOID_20, MUCT_76
from calibration.data.sets import LabelledSet
from calibration.evaluation.specialists import compare
from calibration.learners.joint.learner import joint_recipe
from calibration.train import train_model
from tracker import Model, load_model
from tracker.model.markup import Markup
from tracker.model.model_file import save_model

PAGE = Path(__file__).parents[1] / "docs" / "groups-and-persons.md"
BIOID_LEAST_IMAGES = 25


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", default=["muct", "bioid"])
    parser.add_argument("--effort", type=float, default=0.1, help="for the two models")
    parser.add_argument(
        "--models", type=Path, default=Path("build/person-models"), help="where those are kept"
    )
    parser.add_argument("--write-docs", action="store_true")
    arguments = parser.parse_args()
    for name in arguments.only:
        suite = {"muct": _muct, "bioid": _bioid}[name]
        results = list(suite(arguments.data / "stills", arguments.models, arguments.effort))
        print(f"\n{name}\n\n{markdown(results)}", flush=True)
        if arguments.write_docs:
            write_section(PAGE, name, results)


def _muct(stills: Path, models: Path, effort: float) -> Iterator[Result]:
    """Every fourth person is tested. The twins, 247 and 248, both train."""
    samples = read_labels(stills / "muct")
    test = [sample for sample in samples if int(str(sample.person)[1:]) % 4 == 2]
    training = [sample for sample in samples if sample not in test]
    model = _trained(models / f"muct-{effort:g}.haar", training, MUCT_76, effort)
    yield Table(*compare(model, test, most_profiles=len(test)).summary())


def _bioid(stills: Path, models: Path, effort: float) -> Iterator[Result]:
    """Every other person with enough images is tested, and everybody else trains."""
    samples = read_labels(stills / "bioid")
    counts = Counter(str(sample.person) for sample in samples)
    tested = sorted(person for person, count in counts.items() if count >= BIOID_LEAST_IMAGES)[1::2]
    training = [sample for sample in samples if sample.person not in tested]
    model = _trained(models / f"bioid-{effort:g}.haar", training, BIOID_20, effort)
    comparison = compare(model, [sample for sample in samples if sample.person in tested])
    yield Table(*comparison.summary())


def _trained(path: Path, samples: Sequence[Sample], markup: Markup, effort: float) -> Model:
    if not path.exists():
        recipe = joint_recipe(markup, len(samples), effort)
        save_model(
            train_model([LabelledSet(samples)], markup, recipe, parts=["threshold", "appearance"]), path
        )
    return load_model(path)


if __name__ == "__main__":
    main()
