"""Runs a process again from its start on given replies, and records each request that it makes."""

import dis
import sys
from collections.abc import Callable, Hashable, Sequence
from types import FrameType
from typing import Any, NamedTuple, NoReturn

from shmcons.algorithms.events import LAP
from shmcons.algorithms.places import is_from_handler, user_frames
from shmcons.algorithms.port import OWN_STATE, AlgorithmPort, Truthy
from shmcons.algorithms.setup import run_process
from shmcons.checker.callbacks import CallbackTap
from shmcons.checker.requests import (
    ATOMIC,
    CHECKPOINT,
    CUT_OFF,
    DRAW,
    EVENT,
    FENCE,
    LOAD,
    MARKS,
    PASS,
    QUESTIONS,
    RAISE,
    RETRY,
    RETURN,
    STORE,
    SURE_DRAW,
    TOO_LONG,
    WAIT,
    Request,
)
from shmcons.checker.system import Program, System
from shmcons.errors import IncompleteError
from shmcons.registers.port import Port
from shmcons.registers.updates import FENCE_ORDERS, SEQ_CST, STORE_ORDERS, Update, check_order

_MOST_REFUSALS = 100  # of requests, while one process unwinds


class History(NamedTuple):
    program: Program
    requests: Sequence[Request] = ()
    replies: Sequence[int] = ()


class FenceLine(NamedTuple):
    """A line that is to be followed by a fence, as it stood at the last request."""

    frame: FrameType
    line: int
    offset: int
    is_innermost: bool

    def is_done(self, frames: list[FrameType]) -> bool:
        """Given the frames of the next request."""
        if self.frame not in frames or self.frame.f_lineno != self.line:
            return True
        # Or a loop has brought it round to the same access again.
        return self.is_innermost and self.frame is frames[0] and self.frame.f_lasti <= self.offset


class _Pause(BaseException):
    """Unwinds a process that has gone as far as we wanted."""


class ReplayPort(AlgorithmPort):
    """Its accesses are plain Python, so that they keep their orders, and no C code hides who called them."""

    def __init__(self, replay: "Replay", system: System, program: Program) -> None:
        raw = Port(tap=CallbackTap(replay), size=system.setup.words)
        super().__init__(raw, replay, system.setup.algorithm, *program)
        self._replay = replay
        self.load, self.store = self._load, self._store
        self.fence, self.below, self.load_any = replay.fence, self._below, self._load_any

    def _load(self, address: int, order: str | None = None) -> int:
        self._replay.order = order
        return self.raw.load(address, order)

    def _store(self, address: int, word: int, order: str | None = None) -> None:
        self._replay.order = None if order is None else check_order(order, STORE_ORDERS)
        self.raw.store(address, word)  # given seq_cst, it would add x86's fence

    def _below(self, bound: int) -> int:
        return self.raw.below(bound)

    def _load_any(self, first: int, count: int) -> int:
        return self.raw.load(first + self.raw.below(count))

    def wait_until(self, condition: Callable[[], Truthy]) -> Truthy:
        if not callable(condition):
            return super().wait_until(condition)
        self._replay.mark(WAIT)
        while not (answer := condition()):
            self._replay.request(Request(RETRY))
        self._replay.mark(PASS)
        self._replay.count_steps_afresh()
        return answer


class Replay:
    """A process's driver. A subclass says what to do at each request, and where to stop."""

    def __init__(self, system: System, history: History, max_steps: int) -> None:
        self.system, self.history, self.max_steps = system, history, max_steps
        self.requests: list[Request] = []
        self.order: str | None = None  # of the access that the port is passing on
        self.port = ReplayPort(self, system, history.program)
        self.has_paused = False
        self.fence_lines: list[FenceLine] = []
        self._replies = iter(history.replies)
        self._limit = max_steps
        self._fault: BaseException | None = None
        self._refusals = 0

    def visit(self, request: Request, frame: FrameType) -> bool:
        """Whether to stop at this request, which is the last of `requests`."""
        raise NotImplementedError

    def run(self) -> None:
        ending, debugger = None, sys.gettrace()
        try:
            ending = Request(RETURN, None, self._play())
        except _Pause:
            pass
        except (Exception, SystemExit) as error:
            is_a_bound = isinstance(error, IncompleteError) and self.system.has_bounds
            if not is_a_bound and is_from_handler(error):
                raise
            ending = Request(RETURN, None, CUT_OFF) if is_a_bound else Request(RAISE, None, error)
        finally:
            had_fences, self.fence_lines = bool(self.fence_lines), []
            if self._refusals > _MOST_REFUSALS:
                sys.settrace(debugger)
        if self._fault is not None:
            raise self._fault
        if ending is not None and not self.has_paused:
            self.requests += [Request(FENCE), ending] if had_fences else [ending]

    def _play(self) -> Hashable:
        """A lap that leaves nothing in `port.local` ends the replay, since the next is like the first."""
        attributes = set(vars(self.port))
        while True:
            result = run_process(self.system.setup.algorithm, self.port, self.history.program.seat)
            if added := vars(self.port).keys() - attributes:
                raise TypeError(f"port.{min(added)} cannot be set; {OWN_STATE}")
            if not (self.system.forever and vars(self.port.local)):
                return result
            self.announce(LAP, result)

    def load(self, address: int) -> int:
        order, self.order = self.order, None
        return self.request(Request(LOAD, address, None, order))

    def store(self, address: int, word: int) -> None:
        order, self.order = self.order, None
        self.request(Request(STORE, address, word, order))

    def fence(self, order: str | None = None) -> None:
        is_seq_cst = order is None or check_order(order, FENCE_ORDERS) == SEQ_CST
        self.request(Request(FENCE, order=None if is_seq_cst else order))

    def below(self, bound: int) -> int:
        return self.request(Request(DRAW, bound) if bound > 1 else Request(SURE_DRAW))

    def flip(self, numerator: int, denominator: int) -> bool:
        return bool(self.request(Request(DRAW, 2, (numerator, denominator))))

    def update(self, address: int, update: Update) -> int:
        return self.request(Request(ATOMIC, address, update))

    def announce(self, kind: str, detail: Hashable) -> None:
        self.request(Request(EVENT, None, (kind, detail)))

    def checkpoint(self) -> None:
        self.request(Request(CHECKPOINT))
        self.count_steps_afresh()

    def wait_until(self, condition: Callable[[], Truthy]) -> Truthy:
        return self.port.wait_until(condition)

    def mark(self, kind: str) -> None:
        """A request that counts as no step."""
        self._limit += 1
        self.request(Request(kind))

    def count_steps_afresh(self) -> None:
        self._limit = len(self.requests) + self.max_steps

    def request(self, request: Request) -> int:
        """The reply, if the request is a question."""
        if self.has_paused:  # keeps out what a `finally` does while the process unwinds
            self._refuse()
        if self.system.fences and request.kind not in MARKS:
            self._place_fences()
        if len(self.requests) >= self._limit:
            self.requests.append(Request(TOO_LONG))
            self._pause()
        self.requests.append(request)
        try:
            stops = self.visit(request, sys._getframe(1))
        except Exception as error:  # it is not the process's to catch
            self._fault, stops = error, True
        if not stops and request.kind not in QUESTIONS:
            return 0
        reply = None if stops else next(self._replies, None)
        if reply is None:
            self._pause()
        return reply

    def _place_fences(self) -> None:
        frames = list(user_frames())
        if any(line.is_done(frames) for line in self.fence_lines):
            self.requests.append(Request(FENCE))
            self._limit += 1
        self.fence_lines = [
            FenceLine(
                frame, frame.f_lineno, frame.f_lasti, frame is frames[0] and not _is_in_a_comprehension(frame)
            )
            for frame in frames
            if (frame.f_code.co_filename, frame.f_lineno) in self.system.fences and is_a_statement(frame)
        ]

    def _refuse(self) -> NoReturn:
        """A bare `except` in a loop would catch this for ever. So then we raise within that clause too."""
        self._refusals += 1
        if self._refusals > _MOST_REFUSALS:
            for frame in user_frames():
                frame.f_trace = _pause_at_a_line
            sys.settrace(lambda *_: None)
        raise _Pause

    def _pause(self) -> NoReturn:
        self.has_paused = True
        raise _Pause


def _pause_at_a_line(frame: FrameType, event: str, _: object) -> Any:
    if event == "line":
        raise _Pause
    return _pause_at_a_line


def _is_in_a_comprehension(frame: FrameType) -> bool:
    """Since Python 3.12 one has no frame of its own. Still no fence can go between its laps."""
    code = frame.f_code
    return any(
        dis.opname[opcode] in ("LIST_APPEND", "SET_ADD", "MAP_ADD")
        for start, end, line in code.co_lines()
        if line == frame.f_lineno
        for opcode in code.co_code[start:end:2]
    )


def is_a_lap(request: Request) -> bool:
    return request.kind == EVENT and request.value[0] == LAP


def is_a_statement(frame: FrameType) -> bool:
    """Whether a fence could follow this frame's line: it is no lambda or comprehension."""
    return not frame.f_code.co_name.startswith("<")
