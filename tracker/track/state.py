"""A track's life: its states, and every way from one to another."""

from enum import Enum, auto


class State(Enum):
    NEW = auto()  # found, and not yet given a place
    ON_TRIAL = auto()  # reported, but dropped at the first doubt: it may be a background that passed by luck
    TRUSTED = auto()  # it has once been beyond doubt, so it may get through a hard moment
    LOST_ON_TRIAL = auto()  # not reported, but its id waits for it
    LOST = auto()
    ABSENT = auto()  # no longer looked for, but known by its looks if it returns within the shot
    GONE = auto()


class Event(Enum):
    ADMITTED = auto()
    PROVED = auto()
    MISSED = auto()  # its fit failed, another track is on the same face, or a larger face took its place
    EXPIRED = auto()  # it stayed away too long
    FORGOTTEN = auto()  # its shot ended


HELD = frozenset({State.ON_TRIAL, State.TRUSTED})
MISSING = frozenset({State.LOST_ON_TRIAL, State.LOST})

TRANSITIONS = {
    (State.NEW, Event.ADMITTED): State.ON_TRIAL,
    (State.ON_TRIAL, Event.PROVED): State.TRUSTED,
    (State.ON_TRIAL, Event.MISSED): State.LOST_ON_TRIAL,
    (State.TRUSTED, Event.MISSED): State.LOST,
    (State.LOST_ON_TRIAL, Event.ADMITTED): State.ON_TRIAL,
    (State.LOST, Event.ADMITTED): State.TRUSTED,
    (State.LOST_ON_TRIAL, Event.EXPIRED): State.GONE,
    (State.LOST, Event.EXPIRED): State.ABSENT,
    (State.ABSENT, Event.ADMITTED): State.ON_TRIAL,
    **{(state, Event.FORGOTTEN): State.GONE for state in {*HELD, *MISSING, State.ABSENT}},
}
