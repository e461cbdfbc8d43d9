"""One self-contained HTML page about an archive: each person, and the clips that they are in."""

import os
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple
from urllib.parse import quote

from tracker.footage.people import Person
from tracker.sinks.report.web_page import web_page


class Listed(NamedTuple):
    """A clip."""

    name: str
    report: str | None  # the way to it from the page
    incomplete: bool


class _Visit(NamedTuple):
    clip: Listed
    start_s: float
    seconds: float


def index_page(title: str, clips: Sequence[Listed], people: Sequence[Person], thumbnail_size: int) -> str:
    """`clips` are in the order of the footages that `people` were joined from."""

    def visits(person: Person) -> list[_Visit]:
        by_clip = {
            number: [seen for _, seen in run] for number, run in groupby(person.tracks, lambda t: t[0])
        }
        return [
            _Visit(clips[number], min(each.start_s for each in seen), sum(each.seconds for each in seen))
            for number, seen in by_clip.items()
        ]

    return web_page(
        "index.html",
        title=title,
        clips=clips,
        people=sorted(people, key=lambda person: -person.seconds),
        track_count=sum(len(person.tracks) for person in people),
        size=thumbnail_size,
        visits=visits,
        link=lambda path: quote(os.fsencode(path)),
    )
