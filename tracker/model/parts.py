"""Turns the frozen dataclasses that models and profiles are made of into a bundle's contents, and back.

The header mirrors their fields, so a field's name is part of the format, and a new one needs a default.
An array or a graph is the name of a member; equal ones are stored once. Reading follows the type annotations.
"""

import hashlib
import json
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from tracker.arrays import Array
from tracker.errors import HaartrackError, require
from tracker.features.kinds import Features, features_from_json
from tracker.model.graph import Graph

type Members = dict[str, Array | bytes]


def take_apart(whole: Any) -> tuple[dict[str, Any], Members]:
    members: Members = {}
    names: dict[tuple[Any, ...], str] = {}

    def member(name: str, content: Array | bytes) -> str:
        key = (content,) if isinstance(content, bytes) else (content.dtype, content.shape, content.tobytes())
        members.setdefault(names.setdefault(key, name), content)
        return names[key]

    def described(value: Any, path: str) -> Any:
        if isinstance(value, Graph):
            return member(f"{path}.onnx", value.onnx)
        if isinstance(value, np.ndarray):
            return member(path, _compact(value))
        if is_dataclass(value):
            kind = {"kind": value.kind} if hasattr(value, "kind") else {}
            value = kind | {field.name: getattr(value, field.name) for field in fields(value)}
            return {name: described(part, f"{path}/{name}".lstrip("/")) for name, part in value.items()}
        if isinstance(value, dict):  # users' names stay out of the members'
            return {
                key: described(part, f"{path}/{index}") for index, (key, part) in enumerate(value.items())
            }
        if isinstance(value, tuple):
            return [described(part, f"{path}/{index}") for index, part in enumerate(value)]
        return value

    return described(whole, ""), members


def _compact(array: Array) -> Array:
    """Floats are 32 bits in use, and take 16 in the file where that loses nothing."""
    if array.dtype.kind != "f":
        return array
    require(bool(np.isfinite(array).all()), "a number is invalid")
    halved = array.clip(-65504, 65504).astype(np.float16)
    return halved if np.array_equal(halved, array) else array.astype(np.float32)


class Assembler:
    """Graphs that are not `trusted` are checked before anything runs them."""

    def __init__(self, members: Members, trusted: bool = False):
        self._members = members
        self.graph = cache(lambda name: _graph(members[name], trusted))

    def build(self, kind: Any, value: Any) -> Any:
        origin, arguments = get_origin(kind), get_args(kind)
        if origin is Union:
            (other,) = set(arguments) - {NoneType}
            return None if value is None else self.build(other, value)
        if kind is Graph:
            return self.graph(value)
        if kind is Features:
            return features_from_json(value)
        if kind == Array:
            array = self._members[value]
            require(isinstance(array, np.ndarray), f"{value} is not an array")
            return array
        if origin is dict:
            return {key: self.build(arguments[1], part) for key, part in value.items()}
        if origin is tuple:
            kinds = arguments[:1] * len(value) if arguments[-1] is ... else arguments
            return tuple(self.build(*pair) for pair in zip(kinds, value, strict=True))
        if hints := _hints(kind):
            named = value if isinstance(value, dict) else dict(zip(hints, value, strict=True))
            return kind(
                **{name: self.build(hints[name], part) for name, part in named.items() if name != "kind"}
            )
        if type(value) is not kind and (kind, type(value)) != (float, int):
            raise HaartrackError(f"it has {str(value)[:40]} in place of a {kind.__name__}")
        return value


_hints = cache(get_type_hints)


def _graph(content: Any, trusted: bool) -> Graph:
    graph = Graph(content)
    if not trusted:
        graph.check_is_plain()
    return graph


def digest_of(whole: Any) -> str:
    header, members = take_apart(whole)
    digest = hashlib.sha256(json.dumps(header).encode())
    for content in members.values():
        digest.update(content if isinstance(content, bytes) else content.tobytes())
    return digest.hexdigest()
