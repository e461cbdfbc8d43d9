"""The container of models and profiles: a ZIP of one JSON header, NumPy arrays and ONNX graphs."""

import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from tracker.arrays import Array
from tracker.errors import HaartrackError
from tracker.files.atomic import replacing

MAX_UNPACKED_BYTES = 256 << 20
_HEADER = "header.json"


def write_bundle(
    path: Path, kind: str, version: int, header: dict[str, Any], members: dict[str, Array | bytes]
) -> None:
    """The same content always gives the same bytes."""
    text = json.dumps({"format": f"haartrack {kind}", "version": version, **header}, indent=1)
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for name, content in {_HEADER: text.encode(), **members}.items():
            if isinstance(content, np.ndarray):
                buffer = io.BytesIO()
                np.save(buffer, content)
                name, content = f"{name}.npy", buffer.getvalue()
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


@contextmanager
def read_bundle(path: Path, kind: str, version: int) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Yields (header, members). Whatever goes wrong inside the block is reported as a fault of the file."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise HaartrackError(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB")
            header = json.loads(archive.read(_HEADER))
            if header["format"] != f"haartrack {kind}":
                raise HaartrackError(f"it is a {header['format']}")
            if header["version"] > version:
                raise HaartrackError(
                    f"it has format version {header['version']}, so it needs a newer haartrack"
                )
            members = {name.removesuffix(".npy"): _member(archive, name) for name in archive.namelist()}
        yield header, members
    except HaartrackError as error:
        raise HaartrackError(f"{path}: can't use this {kind}: {error}") from error
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise HaartrackError(f"{path}: can't open this {kind}: {error.strerror}") from error
    except Exception as error:  # zip, JSON, NumPy and onnxruntime each have their own
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        raise HaartrackError(f"{path}: damaged, or not a haartrack {kind} ({cause})") from error


def _member(archive: zipfile.ZipFile, name: str) -> Array | bytes:
    content = archive.read(name)
    if not name.endswith(".npy"):
        return content
    array = np.load(io.BytesIO(content), allow_pickle=False)
    if array.dtype in (np.uint8, np.int8, np.int16, np.int32):
        return np.ascontiguousarray(array)
    if array.dtype not in (np.float16, np.float32) or not np.isfinite(array).all():
        raise HaartrackError(f"{name} holds something other than whole numbers or finite floats")
    return np.ascontiguousarray(array, np.float32)
