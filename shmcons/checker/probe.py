"""A replay that goes one stretch past a known history, and finds a key for where it stops.

It stops at the first question or checkpoint, or at a request that it has just made, so every loop has a stop
in it. The key is a fingerprint of the process there. Within a call of C code there is none, as in `max(...)`.
The latest line that began in the stretch then serves as well, since no reply has come in between.
"""

import sys
from collections.abc import Hashable
from types import FrameType
from typing import Any, NamedTuple

from shmcons.algorithms.places import is_machinery, is_standard, user_frames
from shmcons.checker.fingerprint.process import Fingerprints
from shmcons.checker.isolation.guard import Guard
from shmcons.checker.replay import History, Replay, is_a_lap
from shmcons.checker.requests import CHECKPOINT, QUESTIONS, Request
from shmcons.checker.system import System

_STOPS = frozenset([*QUESTIONS, CHECKPOINT])
_MOST_LINES = 100  # in one stretch. An earlier line's fingerprint is as true as a later one's.

Anchors = dict[int, int]  # by the index of a request: its number as an anchor


class Line(NamedTuple):
    key: Hashable
    requests: int
    """How many came before it."""


class Probe(Replay):
    def __init__(
        self,
        system: System,
        history: History,
        max_steps: int,
        guard: Guard,
        fingerprints: Fingerprints,
        anchors: Anchors,
        new_anchor: int,
        last_lines: dict[Hashable, Line],
    ) -> None:
        super().__init__(system, history, max_steps)
        self.key: Hashable = None
        self.is_hidden = False
        """Whether the stop itself gave no fingerprint."""
        self.anchors = anchors
        """After the run: those that still matter."""
        self.fingerprinter = fingerprints.for_run(self.port, [self])
        self._guard = guard
        self._known, self._new_anchor = len(history.requests), new_anchor
        self._made = set(history.requests[-1:])
        self._follows_lines, self._lines = False, 0
        self._last_lines = last_lines
        self._lines_seen: list[Line] = []

    def explore(self, follows_lines: bool) -> "Probe":
        """Following lines is slow, and takes the place of any debugger for a moment."""
        self._follows_lines, debugger = follows_lines and self.fingerprinter is not None, sys.gettrace()
        try:
            if self._follows_lines and not self._known:
                sys.settrace(self._trace)
            self.run()
        finally:
            if self._follows_lines:
                sys.settrace(debugger)
            if self.fingerprinter is not None:
                self.fingerprinter.close()
        return self

    def visit(self, request: Request, frame: FrameType) -> bool:
        index = len(self.requests) - 1
        if index < self._known:
            if index in self.anchors and self.fingerprinter is not None:
                self.fingerprinter.set_anchor(frame, self.anchors[index])
            if index == self._known - 1 and self._follows_lines:
                for each in user_frames():
                    each.f_trace = self._trace
                sys.settrace(self._trace)
            return False
        if not self._guard.is_isolated():
            return True
        if is_a_lap(request):  # between two laps there is no frame to take a fingerprint of
            return False
        if request.kind not in _STOPS and request not in self._made:
            self._made.add(request)
            return False
        if self.fingerprinter is not None:
            if self._follows_lines:
                sys.settrace(None)
            live = self.fingerprinter.live_anchors(frame)
            self.anchors = {at: number for at, number in self.anchors.items() if number in live}
            if fingerprint := self.fingerprinter.take(frame):
                self.key = fingerprint, self._fences_to_come(), request
            else:
                self.is_hidden = True
                if lines := [line for line in self._lines_seen if line.requests <= index]:
                    first, last = lines[0], lines[-1]
                    self.key = last.key, index - last.requests, request
                    self._last_lines[first.key] = Line(last.key, last.requests - first.requests)
                if self.fingerprinter.set_anchor(frame, self._new_anchor):
                    self.anchors[index] = self._new_anchor
        return True

    def _trace(self, frame: FrameType, event: str, _: object) -> Any:
        if event == "call" and (is_machinery(file := frame.f_code.co_filename) or is_standard(file)):
            return None
        if (
            event == "line"
            and self._lines < _MOST_LINES
            and self.fingerprinter is not None
            and not self.has_paused
        ):
            self._lines += 1
            if fingerprint := self.fingerprinter.take(frame, is_calling=False):
                self._note(Line((fingerprint, self._fences_to_come()), len(self.requests)))
        return self._trace

    def _note(self, line: Line) -> None:
        """If an earlier probe went on from this line, we know the last line already, and take no more."""
        self._lines_seen.append(line)
        if last := self._last_lines.get(line.key):
            self._lines_seen.append(Line(last.key, line.requests + last.requests))
            self._lines = _MOST_LINES

    def _fences_to_come(self) -> Hashable:
        """Where a fence goes depends on offsets, which a fingerprint may leave out."""
        if not self.system.fences:
            return None
        frames = list(user_frames())
        pending = ((*line[1:], line.frame in frames) for line in self.fence_lines)
        return *pending, *(frame.f_lasti for frame in frames)
