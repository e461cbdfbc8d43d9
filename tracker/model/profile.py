"""A person profile: one person's objective function, and whom it is for."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from tracker.arrays import Array
from tracker.errors import HaartrackError
from tracker.files.bundle import read_bundle, write_bundle
from tracker.model.model import Model

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Profile:
    name: str
    model_digest: str
    correction: Array  # added to the last stage's generic readout
    description: Array  # (D,): the person's mean appearance, a unit vector

    def check_belongs_to(self, model: Model) -> None:
        if self.model_digest != model.digest or not model.appearance:
            raise HaartrackError(
                f"the profile of {self.name} belongs to model {self.model_digest[:12]}, "
                f"not {model.digest[:12]}; "
                "pass that model, or learn the profile again with `haartrack calibrate person`"
            )
        expected = (model.stages[-1].readout.shape, model.appearance.projection.shape[1:])
        if (self.correction.shape, self.description.shape) != expected:
            raise HaartrackError(f"the arrays in the profile of {self.name} don't match its model")


def save_profile(profile: Profile, path: str | PathLike[str]) -> None:
    header = {"name": profile.name, "model": profile.model_digest}
    correction, description = profile.correction.astype(np.float32), profile.description.astype(np.float32)
    write_bundle(
        Path(path), "profile", FORMAT_VERSION, header, {"correction": correction, "description": description}
    )


def load_profile(path: str | PathLike[str], model: Model) -> Profile:
    with read_bundle(Path(path), "profile", FORMAT_VERSION) as (header, members):
        profile = Profile(
            str(header["name"]), str(header["model"]), members["correction"], members["description"]
        )
        profile.check_belongs_to(model)
        return profile
