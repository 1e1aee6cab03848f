"""The record of one simulated process: its steps, its trace, and how it ended."""

from typing import Any

from shmcons.algorithms.events import KILLED, Event
from shmcons.algorithms.places import describe_error
from shmcons.errors import IncompleteError
from shmcons.registers.entries import ADDRESS_SHIFT, TIME_SHIFT
from shmcons.registers.port import Port, Tap
from shmcons.sim.state import RunState
from shmcons.traces.attempts import Attempt, Entrant, Hung


class Killed(BaseException):
    pass


class Stuck(BaseException):
    """Ends a process whose wait nobody can end."""


class Process(Tap):
    """It is a Tap for the sake of its subclass on greenlets, since a compiled class has only one base."""

    def __init__(self, state: RunState, entrant: Entrant) -> None:
        self.state = state
        self.entrant, self.seat = entrant, entrant.seat
        algorithm = state.setup.algorithm
        if self.state.trace:
            self.entries = bytearray(8 * min(algorithm.typical_steps, 1 << 16))
            self.log = Port(self.entries)
        self.steps = self.entered = 0
        self.last_step = entrant.fault_step if entrant.fault else algorithm.max_steps
        self.fell_back = False
        self.end: type[BaseException] | None = None

    def count(self, address: int, is_store: int) -> int:
        if self.steps == 0:
            self.entered = self.state.now
        if self.state.cores is not None and (self.state.trace or self.state.journal is not None):
            self.state.cores.keep_tick(self.seat)
        self.state.now += 1
        if self.state.trace:
            if self.steps == self.log.size:
                self.grow_trace()
            self.log.store(self.steps, self.state.now << TIME_SHIFT | address << ADDRESS_SHIFT | is_store)
        self.steps += 1
        return 0

    def grow_trace(self) -> None:
        more_steps = 128 + self.log.size // 2
        self.entries = self.entries + bytes(8 * more_steps)
        self.log = Port(self.entries)

    def trace(self) -> memoryview:
        return memoryview(self.entries)[: 8 * self.steps]

    def successor(self) -> Entrant | None:
        heir = self.entrant.heir if self.entrant.fault else None
        return None if heir is None else self.state.entrants[heir]

    def conclude(self, returned: bool, result: Any, error: BaseException | None) -> None:
        state, entrant, cut_off = self.state, self.entrant, isinstance(error, IncompleteError)
        if error is not None:
            state.tell(self.seat, "cut" if cut_off else "raise", 0, None if cut_off else error)
        if entrant.fault:
            returned, result = False, None
            state.memory.flush(self.seat)  # the kernel's exit path is a fence
            state.events.append(Event(state.now, self.seat, KILLED, None))
            state.note(self.seat, "kill", 0, 0)
        elif returned:
            state.tell(self.seat, "decide" if state.on_a_bit else "return", 0, result)
        self.attempt = Attempt(
            seat=self.seat,
            input=entrant.input,
            fault=entrant.fault,
            decision=result,
            steps=self.steps,
            fell_back=self.fell_back,
            entered=self.entered if self.steps else state.now,
            left=state.now,
            struck=state.now,
            hung=self.end is Hung,
            error=None if error is None else describe_error(error),
            returned=returned,
            cut_off=cut_off,
            stuck=self.end is Stuck,
            arrived=state.arrivals[self.seat],
        )
        state.arrivals[self.seat] = state.now  # for a successor
