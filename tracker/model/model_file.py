"""Saves and loads models."""

from functools import cache
from os import PathLike
from pathlib import Path

from tracker.files.bundle import read_bundle, write_bundle
from tracker.model import format_1
from tracker.model.model import Model
from tracker.model.parts import Assembler, take_apart

FORMAT_VERSION = 2

_PACKAGE = Path(__file__).parents[1]
# Inside the package once installed, beside it in a checkout.
_MODELS = (_PACKAGE if (_PACKAGE / "models").is_dir() else _PACKAGE.parent) / "models"
SHIPPED_MODEL = _MODELS / "face68.haar"
FIRST_SHIPPED_MODEL = _MODELS / "face68-0.1.0.haar"  # its profiles hold only what they add to it


def save_model(model: Model, path: str | PathLike[str]) -> None:
    model.validate()
    header, members = take_apart(model)
    write_bundle(Path(path), "model", FORMAT_VERSION, {"model": header}, members)


def load_model(path: str | PathLike[str] | None = None) -> Model:
    """The model in a file, or the shipped one."""
    return packaged_model(SHIPPED_MODEL) if path is None else _read_model(Path(path), trusted=False)


@cache
def packaged_model(path: Path) -> Model:
    return _read_model(path, trusted=True)


def _read_model(path: Path, trusted: bool) -> Model:
    with read_bundle(path, "model", FORMAT_VERSION) as (header, members):
        assembler = Assembler(members, trusted)
        if header["version"] == 1:
            model = format_1.read_model(header, members, assembler)
        else:
            model = assembler.build(Model, header["model"])
        if not trusted:  # checking runs every graph, while a run may need only a few
            model.validate()
        return model
