"""The one numba policy that every kernel shares."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core.caching import FunctionCache

# Reordered sums let loops vectorise. NaN and infinity keep their meaning, as the clamps rely on them.
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz"}


def kernel(function: Callable[..., Any], signature: Any = None) -> Any:
    """Compile `function` to run without the GIL: now for a `signature`, otherwise on its first call."""
    options: dict[str, Any] = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}
    try:
        return numba.njit(signature, cache=True, **options)(function)
    except RuntimeError:  # numba found no writable cache folder
        return numba.njit(signature, **options)(function)


def typed_kernel(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """A `kernel` with one compiled version, whatever the memory layout of its arguments."""
    return lambda function: kernel(function, signature)


def cache_is_cold() -> bool:
    """Whether the first frame has to wait for the compiler."""
    from tracker.kernels.similarity import place_shape

    try:
        return not FunctionCache(place_shape.py_func)._cache_file._load_index()
    except RuntimeError:
        return True
