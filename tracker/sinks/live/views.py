"""Opens the window and the feeds that a run asks for."""

from contextlib import ExitStack, closing
from dataclasses import dataclass

from tracker.errors import HaartrackError
from tracker.face.face import describes_faces
from tracker.sinks.base import Sink
from tracker.sinks.live.opentrack import Opentrack
from tracker.sinks.live.performer import Performer
from tracker.sinks.live.window import Window
from tracker.source import Source
from tracker.track.tracker import Tracker


@dataclass(frozen=True)
class Feeds:
    opentrack: str | None = None  # HOST:PORT
    vmc: str | None = None
    vmc_presets: bool = False

    def __bool__(self) -> bool:
        return bool(self.opentrack or self.vmc)


NO_FEEDS = Feeds()


def open_views(stack: ExitStack, source: Source, tracker: Tracker, window: bool, feeds: Feeds) -> list[Sink]:
    """In the order in which they are written to: the feeds don't wait for the window."""
    views: list[Sink] = []

    def add(view: Sink) -> None:
        views.append(stack.enter_context(closing(view)))

    performer = None
    if describes_faces(tracker.model.markup) and (window or feeds):
        add(performer := Performer(source.options.mirror, tracker.signals))
        if feeds.opentrack:
            add(Opentrack(feeds.opentrack, performer))
        if feeds.vmc:
            from tracker.sinks.live.vmc import Vmc

            add(Vmc(feeds.vmc, performer, feeds.vmc_presets))
    elif feeds:
        raise HaartrackError("opentrack and VMC need head pose, which this model doesn't give")
    if window:
        add(Window(source, tracker, performer))
    return views
