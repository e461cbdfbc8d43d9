"""Loading the tracker, which is most of a command's start-up time."""

import gc
from importlib import import_module

from tracker.cli.terminal import say
from tracker.opencv import require_opencv

_COMPILING = "Compiling the tracker for this processor. It takes some seconds, the first time."


def load_tracker() -> None:
    """Call before anything else imports the kernels, as importing them is what compiles them."""
    require_opencv()
    # These imports make some 100,000 lasting objects. Collecting among them, now and at exit, takes 0.3 s.
    gc.disable()
    try:
        from tracker.kernels.compiled import on_first_compile

        on_first_compile(lambda: say(_COMPILING))
        import_module("tracker.track.tracker")
        gc.freeze()
    finally:
        gc.enable()
