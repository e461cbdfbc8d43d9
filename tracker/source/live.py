"""Cameras and streams: a thread keeps the newest frame, so a slow consumer never builds up lag."""

import threading
import time
from collections.abc import Callable, Generator, Iterable
from dataclasses import replace

from tracker.errors import HaartrackError
from tracker.source.base import Frame, Source, SourceBroke, SourceOptions

RETRY_FOR_S = 10.0  # enough to plug a camera back in, or for Wi-Fi to return
_RETRY_EVERY_S = 0.5
_WAKE_EVERY_S = 0.1  # how soon a waiting consumer notices `stop`


class Ended(Exception):
    """Raised in place of a new connection, when the source is whole and over."""


class Live(Source):
    """Reads `connection` until it ends, then asks `reconnect` for another. Each closes itself when done."""

    live = True

    def __init__(
        self,
        name: str,
        options: SourceOptions,
        rate: float,
        connection: Iterable[Frame],
        reconnect: Callable[[], Iterable[Frame]],
    ) -> None:
        super().__init__(name, options)
        self.rate = rate
        self.granted = ""  # what a camera agreed to deliver
        self.reconnections = 0
        self._newest: Frame | None = None
        self._failure: Exception | None = None
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._capture, args=(connection, reconnect), daemon=True)
        self._thread.start()

    def close(self) -> None:
        super().close()
        self._thread.join(2 * _RETRY_EVERY_S)  # a stalled read ends by itself, at its timeout

    def _capture(self, connection: Iterable[Frame] | None, reconnect: Callable[[], Iterable[Frame]]) -> None:
        last, count, last_arrival_s = None, 0, 0.0
        give_up_s = None
        while not self.stopped:
            try:
                offset_s = None
                for frame in reconnect() if connection is None else connection:
                    if self.stopped:
                        return
                    now_s = time.perf_counter()
                    if offset_s is None:  # each connection has a clock of its own
                        offset_s = (
                            last.timestamp_s + now_s - last_arrival_s if last else 0
                        ) - frame.timestamp_s
                        self.reconnections += last is not None
                    last = replace(
                        frame, index=count, timestamp_s=frame.timestamp_s + offset_s, captured_s=now_s
                    )
                    count, last_arrival_s, give_up_s = count + 1, now_s, None
                    self._publish(last, None)
            except HaartrackError:
                pass
            except Exception as error:  # or the consumer would wait for ever
                return self._publish(None, error)
            connection = None
            give_up_s = give_up_s or time.perf_counter() + RETRY_FOR_S
            if time.perf_counter() > give_up_s:
                return self._publish(None, SourceBroke())
            time.sleep(_RETRY_EVERY_S)

    def _publish(self, frame: Frame | None, failure: Exception | None) -> None:
        with self._changed:
            self._newest, self._failure = frame or self._newest, failure
            self._changed.notify()

    def _read(self) -> Generator[Frame]:
        first, shown = None, None
        while not self.stopped:
            with self._changed:
                self._changed.wait_for(lambda: self._newest or self._failure, _WAKE_EVERY_S)
                frame, self._newest, failure = self._newest, None, self._failure
            if frame:
                first = first or (frame.index, frame.timestamp_s)
                index = frame.index - first[0]
                self.dropped += index - shown.index - 1 if shown else 0
                shown = replace(frame, index=index, timestamp_s=frame.timestamp_s - first[1])
                yield shown
            elif isinstance(failure, SourceBroke):
                if shown is None:
                    raise HaartrackError(f"{self.name}: opened, but sent no frames")
                place = f"frame {shown.index + 1}, at {shown.timestamp_s:.2f} s"
                raise SourceBroke(f"{self.name}: lost after {place}, and not back within {RETRY_FOR_S:g} s")
            elif isinstance(failure, Ended):
                return
            elif failure:
                raise failure
