"""Loading the tracker, which is most of a command's start-up time."""

import gc
from importlib import import_module

from tracker.cli.terminal import say
from tracker.opencv import require_opencv


def load_tracker() -> None:
    """Call before anything else imports the kernels, as importing them is what compiles them."""
    require_opencv()
    # These imports make some 100,000 lasting objects. Collecting among them, now and at exit, takes 0.3 s.
    gc.disable()
    try:
        from tracker.kernels.compiled import cache_is_cold

        if cache_is_cold():
            say("Compiling the tracker for this processor. It takes some seconds, the first time.")
        import_module("tracker.track.tracker")
        gc.freeze()
    finally:
        gc.enable()
