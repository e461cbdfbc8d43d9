"""The one numba policy that every kernel shares."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event

# Reordered sums let loops vectorise. NaN and infinity keep their meaning, as the clamps rely on them.
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz"}
_ROOT = Path(__file__).parents[2]
_OWN_IMPORT = re.compile(rb"^(?:from|import) ((?:tracker|calibration)\.[\w.]+)", re.MULTILINE)


def kernel(function: Callable[..., Any], signature: Any = None) -> Any:
    """Compile `function` to run without the GIL: now for a `signature`, otherwise on its first call."""
    # numba files its cache under this name, and itself watches only the function's own file.
    function.__qualname__ += f"_{_fingerprint(Path(function.__code__.co_filename))[:10]}"
    options: dict[str, Any] = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}
    try:
        return numba.njit(signature, cache=True, **options)(function)
    except RuntimeError:  # numba found no writable cache folder
        return numba.njit(signature, **options)(function)


def typed_kernel(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """A `kernel` with one compiled version, whatever the memory layout of its arguments."""
    return lambda function: kernel(function, signature)


@cache
def _fingerprint(file: Path) -> str:
    """Changes with the file, and with any of ours that it imports, however indirectly."""
    files, digest = [file], hashlib.sha256()
    for each in files:
        source = each.read_bytes()
        digest.update(source)
        for module in _OWN_IMPORT.findall(source):
            path = _ROOT.joinpath(*module.decode().split("."))
            imported = sorted(path.glob("*.py")) if path.is_dir() else [path.with_suffix(".py")]
            files += [other for other in imported if other not in files]
    return digest.hexdigest()


def on_first_compile(tell: Callable[[], None]) -> None:
    """`tell` is called once, before the first kernel that has to be compiled and not just loaded."""
    waiting = [tell]

    class Listener(event.Listener):
        def on_start(self, _: Any) -> None:
            while waiting:
                waiting.pop()()

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:compile", Listener())
