"""The measurements of a face that every table holds, as one vector."""

import numpy as np

from tracker.arrays import Array
from tracker.face.expression import Expression
from tracker.face.face import Face, describes_faces
from tracker.face.pose import Pose
from tracker.model.model import Model


class Fields:
    """`slices` says where each measurement lies in `values(face)`, and `columns` names every element."""

    def __init__(self, model: Model) -> None:
        points, modes = range(model.markup.point_count), range(model.shape_model.mode_count)
        self._describes_faces = describes_faces(model.markup)
        # Column names and decimals, which are finer than each measurement's noise.
        groups = {
            "pose": ([f"pose_{name.title()}" for name in Pose._fields], [1, 1, 1, 4, 4, 4]),
            "landmarks": ([f"{axis}_{i}" for axis in "xy" for i in points], [2]),
            "expression": (list(Expression._fields), [4]),
            "shape_parameters": ([f"shape_{i}" for i in modes], [3]),
            "point_confidence": ([f"visible_{i}" for i in points], [2]),
        }
        if not self._describes_faces:
            del groups["pose"], groups["expression"]
        self.columns: list[str] = []
        self.slices: dict[str, slice] = {}
        for name, (columns, _) in groups.items():
            self.slices[name] = slice(len(self.columns), len(self.columns) + len(columns))
            self.columns += columns
        self._scales = np.concatenate(
            [10.0 ** np.resize(places, len(names)) for names, places in groups.values()]
        )

    def values(self, face: Face) -> Array:
        """Rounded, so that they print short."""
        values, at = np.empty(len(self.columns)), self.slices
        values[at["landmarks"]].reshape(2, -1)[:] = face.landmarks.T
        values[at["shape_parameters"]] = face.shape_parameters
        values[at["point_confidence"]] = face.point_confidence
        if self._describes_faces:
            values[at["pose"]], values[at["expression"]] = face.pose, face.expression
        values *= self._scales
        np.rint(values, out=values)
        values /= self._scales
        return values

    def split(self, values: Array) -> dict[str, Array]:
        parts = {name: values[at] for name, at in self.slices.items()}
        parts["landmarks"] = np.ascontiguousarray(parts["landmarks"].reshape(2, -1).T)
        return parts
