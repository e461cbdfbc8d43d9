"""How long work tells its caller where it has got to."""

from collections.abc import Callable

# Told the name of a part of the work, and the share of it that is done.
type Report = Callable[[str, float], None]


def no_report(part: str, share: float) -> None:
    pass
