"""Runs a program on a list of replies, and notes each request that it makes, until it needs another reply."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from shmcons.algorithms.events import ENTER, INVOKE, LEAVE, RESPOND
from shmcons.algorithms.frozen import key_of
from shmcons.algorithms.places import Place, current_place, place_of, user_frames
from shmcons.algorithms.port import Answer
from shmcons.checker.relay import RelayTap
from shmcons.registers.port import Port
from shmcons.registers.updates import Update

LOAD, STORE, FENCE, DRAW, ATOMIC, EVENT = "load", "store", "fence", "draw", "atomic", "event"
CHECKPOINT, WAIT = "checkpoint", "wait"
RETURN, RAISE, CALL, TOO_LONG = "return", "raise", "call", "too long"

QUESTIONS = (LOAD, DRAW, ATOMIC)
"""The requests that get a reply."""
JUNCTIONS = (CHECKPOINT, WAIT, CALL)
"""Where many histories meet, so that a graph can have cycles."""

Program = Callable[[Port], Hashable]
Request = tuple[str, int | None, Any]  # kind, address or bound, value


@dataclass(frozen=True)
class Call:
    """The program `function(port, *arguments)`.

    A program that returns a Call goes on as that program and forgets its history, so all the ways of
    reaching one Call are one state. That is what keeps a loop finite.
    """

    function: Callable[..., Hashable]
    arguments: tuple[Hashable, ...]
    driven: bool = False
    """Whether the function takes the driver too, after the port."""
    name: str = field(default="the protocol", compare=False)

    def __call__(self, port: Port) -> Hashable:
        return self.function(port, *self.arguments)


def call(function: Callable[..., Hashable], *arguments: Hashable) -> Call:
    return Call(function, arguments)


class _Pause(BaseException):
    """Unwinds a program that needs a reply we do not have yet."""


class Playback:
    """A program's driver. It also stops at the first junction after the `known` requests."""

    def __init__(self, replies: Sequence[int], known: float, max_steps: int, locate: bool = False) -> None:
        self.replies, self.known, self.max_steps = replies, known, max_steps
        self.used = 0
        self.requests: list[Request] = []
        self.places: list[Place | None] | None = [] if locate else None
        self._paused = False
        self._limit = max_steps
        self._is_critical = False
        self._operation: Hashable = None

    def run(self, program: Program, words: int) -> tuple[Request, ...]:
        place = None
        try:
            result = self._run_process(program, Port(tap=RelayTap(self), size=words))
            end: Request = (CALL if isinstance(result, Call) else RETURN, None, result)
        except _Pause:
            return tuple(self.requests)
        except (Exception, SystemExit) as error:
            end, place = (RAISE, None, error), place_of(error)
        if self._paused:
            return tuple(self.requests)
        if self.places is not None:
            self.places.append(place)
        return (*self.requests, end)

    def _run_process(self, program: Program, port: Port) -> Hashable:
        if isinstance(program, Call) and program.driven:
            return program.function(port, self, *program.arguments)
        return program(port)

    def load(self, address: int) -> int:
        return self._ask((LOAD, address, None))

    def store(self, address: int, word: int) -> None:
        self._note((STORE, address, word))

    def fence(self) -> None:
        self._note((FENCE, None, None))

    def below(self, bound: int) -> int:
        return self._ask((DRAW, bound, None))

    def flip(self, numerator: int, denominator: int) -> bool:
        return bool(self._ask((DRAW, 2, (numerator, denominator))))

    def update(self, address: int, update: Update) -> int:
        return self._ask((ATOMIC, address, update))

    def announce(self, kind: str, detail: Hashable) -> None:
        if kind in (ENTER, LEAVE):
            self._is_critical = kind == ENTER
        elif kind in (INVOKE, RESPOND):
            self._operation = self._here() if kind == INVOKE else None
        self._note((EVENT, None, (kind, detail)))

    def checkpoint(self, state: tuple[Hashable, ...]) -> None:
        # Inside an operation the promise covers that operation alone: its caller's history stays in the key.
        calls = tuple((frame.f_code, frame.f_lasti) for frame in user_frames())
        self._junction((CHECKPOINT, None, (calls, key_of(state), self._is_critical, self._operation)))

    def wait_until(self, condition: Callable[[], Answer]) -> Answer:
        """A try that fails leads back to where it began."""
        junction = WAIT, None, self._here()
        while True:
            self._junction(junction)
            if answer := condition():
                return answer

    def _here(self) -> Hashable:
        return len(self.requests), tuple(self.replies[: self.used])

    def _junction(self, request: Request) -> None:
        self._note(request)
        if len(self.requests) > self.known:
            self._pause()
        self._limit = len(self.requests) + self.max_steps

    def _ask(self, request: Request) -> int:
        self._note(request)
        if self.used == len(self.replies):
            self._pause()
        self.used += 1
        return self.replies[self.used - 1]

    def _note(self, request: Request) -> None:
        if self._paused:  # keeps out what a `finally` does while the program unwinds
            raise _Pause
        too_long = len(self.requests) == self._limit
        self.requests.append((TOO_LONG, None, None) if too_long else request)
        if self.places is not None:
            self.places.append(current_place())
        if too_long:
            self._pause()

    def _pause(self) -> None:
        self._paused = True
        raise _Pause
