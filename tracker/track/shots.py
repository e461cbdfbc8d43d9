"""Decides where a shot ends, from what the picture and the faces did."""

from typing import NamedTuple

from tracker.arrays import Image
from tracker.track.cuts import CutDetector
from tracker.track.roster import Roster
from tracker.track.track import Track

# How long a sign is kept: a face outlasts the middle of a dissolve, and a search takes frames to find one.
NOTICE_S = 0.6


class _Notice(NamedTuple):
    began: int  # faces that came after this frame may belong to the next shot
    until_s: float
    sure: bool  # that the picture became another; otherwise a part of it jumped, or a face vanished


class Shots:
    """While an earlier face goes on, so does the shot: it was a flash, an inset or a backdrop that changed.

    Once none does, a sure sign ends the shot at once. One that a hand could give too waits for a new face.
    """

    def __init__(self, roster: Roster):
        self.number, self.time_s = 0, 0.0
        self.notice: _Notice | None = None
        self._roster = roster

    def begin_video(self, first: Image) -> None:
        self._cuts, self.notice = CutDetector(first), None

    def review(self, frame: Image, doubtful: list[Track]) -> bool:
        """Call after the faces were followed. Returns whether to search the picture anew."""
        roster, index, time_s = self._roster, self._roster.frame_index, self.time_s
        change = self._cuts.look(frame, index, time_s)
        if not (change or doubtful):
            return False
        others, vanished = roster.reconsider(frame, doubtful, change)
        # A face that was found half way through a dissolve may yet turn into the next.
        if change or (vanished and time_s >= self._cuts.settled_s):
            began, sure = (index - change.frames_ago, change.sure) if change else (index - 1, False)
            self.notice = _Notice(began, time_s + NOTICE_S, sure)
        ended = bool(self.notice) and self.conclude(frame)
        if self.notice and change and not change.gradual:  # a cut takes no time, so a face has outlived this
            self.notice = self.notice._replace(sure=False)
        bereft = bool(change or vanished) and not roster.held
        for other in others:
            roster.admit(other)
        return ended or bereft

    def conclude(self, frame: Image) -> bool:
        """Call while there is a `notice`, after new faces were admitted. Returns whether the shot ended."""
        roster, notice, time_s = self._roster, self.notice, self.time_s
        assert notice
        goes_on = any(track.admitted <= notice.began for track in roster.held)
        ended = not goes_on and (notice.sure or bool(roster.held))
        if ended:
            self.number += 1
            self._cuts.begin_shot(time_s)
            roster.begin_shot(frame)
        if ended or time_s > notice.until_s:
            self.notice = None
        return ended
