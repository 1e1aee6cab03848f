"""Turns the moves of a search into a trace that reads like one real run."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from shmcons.algorithms.events import KILLED
from shmcons.checker.requests import (
    ATOMIC,
    BUFFER,
    DRAIN,
    EVENT,
    FENCE,
    KILL,
    LOAD,
    LOOP,
    RAISE,
    RETIRE,
    RETURN,
    STORE,
    STUCK,
    Action,
)

_SEEN_AT_ONCE = (LOAD, STORE, ATOMIC, EVENT, STUCK, RETURN, RAISE, RETIRE)

Turn = tuple[int, tuple[Action, ...]]  # a seat, and what it does in one move


class Step(NamedTuple):
    seat: int
    """The index of the program."""
    kind: str
    """start, load, store, buffer (a store that waits), drain (it lands), fence, draw, return, kill..."""
    operand: int | None
    """An address, or the bound of a draw."""
    value: Any


def tell(moves: Iterable[Turn]) -> tuple[Step, ...]:
    """The search takes private steps as early as it can. A trace shows them as late as it can.

    So a store is shown waiting in a buffer only if its process got ahead of it.
    """
    builder = _TraceBuilder()
    for seat, actions in moves:
        for index, action in enumerate(actions):
            builder.add(Step(seat, *action), begins_a_move=index == 0)
    builder.finish()
    return tuple(step for index, step in enumerate(builder.told) if index not in builder.unmade)


def events_of(trace: Iterable[Step]) -> Iterator[tuple[int, str, Any]]:
    """Each seat, kind and detail, as a run's events have them."""
    for seat, kind, _, value in trace:
        if kind == EVENT:
            yield seat, value[0], value[1]
        elif kind == KILL:
            yield seat, KILLED, None


class _TraceBuilder:
    def __init__(self) -> None:
        self.told: list[Step] = []
        self.unmade: set[int] = set()
        """Where `told` has steps that a kill or a stall has taken back."""
        self._untold: dict[int, deque[Step]] = defaultdict(deque)
        self._waiting: dict[int, deque[int]] = defaultdict(deque)  # where `told` has each buffered store
        self._is_looping = False
        self._cycling: set[int] = set()  # the seats that move in the cycle

    def add(self, step: Step, begins_a_move: bool) -> None:
        if self._is_looping:
            self._cycling.add(step.seat)
        if step.kind == LOOP:  # the cycle must begin and end with nothing untold
            for seat in list(self._untold):
                self._catch_up(seat)
            self.told.append(step)
            self._is_looping = True
        elif step.kind == KILL:
            self._kill(step)
        elif step.kind == DRAIN:
            self._drain(step)
        else:
            self._untold[step.seat].append(step)
            if self._is_looping or step.kind in _SEEN_AT_ONCE or (begins_a_move and step.kind == FENCE):
                self._catch_up(step.seat)

    def finish(self) -> None:
        """A process that stands still during the cycle stalled before the stores in its buffer."""
        for seat in self._waiting.keys() - self._cycling if self._is_looping else ():
            self._take_back(seat)

    def _catch_up(self, seat: int) -> None:
        while self._untold[seat]:
            step = self._untold[seat].popleft()
            if step.kind == BUFFER:
                self._waiting[seat].append(len(self.told))
            self.told.append(step)

    def _drain(self, step: Step) -> None:
        if self._waiting[step.seat]:
            self._waiting[step.seat].popleft()
            self.told.append(step)
            return
        while (earlier := self._untold[step.seat].popleft()).kind != BUFFER:
            self.told.append(earlier)
        self.told.append(step._replace(kind=STORE))

    def _kill(self, step: Step) -> None:
        """The search drops a victim's buffer, which stands for a kill before those stores were made."""
        self._take_back(step.seat)
        self.told.append(step)

    def _take_back(self, seat: int) -> None:
        waiting = self._waiting.pop(seat, None)
        for index in range(waiting[0] if waiting else len(self.told), len(self.told)):
            if self.told[index].seat == seat and self.told[index].kind not in (DRAIN, LOOP):
                self.unmade.add(index)
        self._untold[seat].clear()
