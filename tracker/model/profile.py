"""A person profile: one person's objective function, and whom it is for."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from tracker.arrays import Array
from tracker.errors import HaartrackError, require
from tracker.files.bundle import read_bundle, write_bundle
from tracker.model.appearance import Appearance
from tracker.model.model import Model
from tracker.model.model_file import FIRST_SHIPPED_MODEL, packaged_model
from tracker.model.parts import Assembler, take_apart
from tracker.model.stage import Stage

FORMAT_VERSION = 2


@dataclass(frozen=True, eq=False)
class Profile:
    """It holds its whole function and its way of describing faces, so it suits any model of its markup."""

    name: str
    markup: str
    stage: Stage
    appearance: Appearance
    description: Array  # (D,): the person's mean appearance, a unit vector

    def check_suits(self, model: Model) -> None:
        count, markup = len(self.stage.shape_model.mean), model.markup
        if (self.markup, count) != (markup.name, markup.point_count):
            raise HaartrackError(
                f"the profile of {self.name} is for the {count} points of {self.markup}, "
                f"but the model has the {markup.point_count} of {markup.name}"
            )


def save_profile(profile: Profile, path: str | PathLike[str]) -> None:
    header, members = take_apart(profile)
    write_bundle(Path(path), "profile", FORMAT_VERSION, {"profile": header}, members)


def load_profile(path: str | PathLike[str], model: Model) -> Profile:
    with read_bundle(Path(path), "profile", FORMAT_VERSION) as (header, members):
        if header["version"] == 1:
            profile = _from_format_1(header, members, model)
        else:
            profile = Assembler(members).build(Profile, header["profile"])
        profile.check_suits(model)
        for part in (profile.stage, profile.appearance):
            part.validate(model.markup.point_count)
        require(profile.description.shape == (profile.appearance.size,), "its description is misshapen")
        return profile


def _from_format_1(header: dict[str, Any], members: dict[str, Any], model: Model) -> Profile:
    """That format has only a correction and a description, for the model that it names."""
    name, digest = str(header["name"]), str(header["model"])
    own = model if model.format_1_digest == digest else packaged_model(FIRST_SHIPPED_MODEL)
    if own.format_1_digest != digest or not own.appearance:
        raise HaartrackError(
            f"the profile of {name} belongs to model {digest[:12]}; "
            "pass that model, or learn the profile again with `haartrack calibrate person`"
        )
    stage = replace(own.stages[-1], correction=members["correction"])
    return Profile(name, own.markup.name, stage, own.appearance, members["description"])
