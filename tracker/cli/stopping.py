"""Ctrl-C and `kill`, turned into an orderly end."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tracker.source import Source


@contextmanager
def stop_on_signals(source: Source | None) -> Iterator[list[int]]:
    """Yields the signals received. Ctrl-C stops `source` at its next frame; any signal stops a live one.

    Otherwise, or at a second signal, the run is abandoned and its partial files are cleared away.
    """
    received: list[int] = []

    def handle(number: int, _: object) -> None:
        received.append(number)
        if source is None or len(received) > 1 or not (source.live or number == signal.SIGINT):
            sys.exit(128 + number)
        source.stop()

    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    previous = {n: signal.signal(n, handle) for n in numbers if not _kept_ignored(n)}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _kept_ignored(number: int) -> bool:
    """`nohup` asks for a run that outlives its terminal."""
    return number != signal.SIGINT and signal.getsignal(number) == signal.SIG_IGN
