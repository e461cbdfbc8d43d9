"""Counts blinks: both eyes shut, and soon open again."""

from math import exp, inf

# Over the person's own level of `eyeBlink`, which narrow eyes and a look downward raise.
SHUT_RISE, OPEN_RISE = 0.22, 0.12
LEVEL_MEMORY_S = 0.4  # lids that sink more slowly than this are no blink
LONGEST_BLINK_S = 0.7
DEFAULT_INTERVAL_S = 1 / 30  # for timestamps that repeat or go back


class Blinks:
    def __init__(self) -> None:
        self.count = 0
        self._level, self._timestamp_s = 1.0, inf
        self._shut_s: float | None = None

    def stopped(self) -> Blinks:
        """The same count, which its next update can't raise: for a frame that is read out of order."""
        other = Blinks()
        other.count = self.count
        return other

    def update(self, closure: float, timestamp_s: float) -> None:
        step_s, self._timestamp_s = timestamp_s - self._timestamp_s, timestamp_s
        interval_s = step_s if step_s > 0 else DEFAULT_INTERVAL_S
        rise = closure - self._level
        if self._shut_s is None:
            if rise > SHUT_RISE:
                self._shut_s = 0.0
            else:
                self._level = closure - max(rise, 0) * exp(-interval_s / LEVEL_MEMORY_S)
            return
        self._shut_s += interval_s
        if self._shut_s > LONGEST_BLINK_S:
            self._level, self._shut_s = closure, None
        elif rise < OPEN_RISE:
            self.count, self._shut_s = self.count + 1, None
