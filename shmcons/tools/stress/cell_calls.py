"""Real calls of a Cell, a Lease and `once`, as algorithms, so that a real run's faults strike inside them.

Each line of the handles is a step, at which the worker may yield, be killed or stopped, or be interrupted.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import FrameType
from typing import Any, NamedTuple, TypeVar

from shmcons.algorithms.base import Judged, Standing
from shmcons.algorithms.port import AlgorithmPort
from shmcons.errors import SeatError
from shmcons.handles.cell import Cell, waiting
from shmcons.handles.lease import Lease, Term, contender, office, results
from shmcons.handles.once import once
from shmcons.registers.layout import Layout
from shmcons.tools.stress.lines import at_each_line

T = TypeVar("T")

_FILES = {
    *(each.__code__.co_filename for each in (Cell.update, Lease.acquire, once)),
    *(str(each.__file__) for each in (contender, office, results, waiting)),
}


class Caller(NamedTuple):
    number: int
    interrupted_at: int
    """A line of its life, counting from 1; 0 for none."""


class Lifetime(NamedTuple):
    caller: Caller
    findings: tuple[Any, ...]
    interrupted: bool


class Tracing:
    def __init__(self, port: AlgorithmPort, step: int) -> None:
        self.port, self.step, self.lines = port, step, 0
        self.interrupt: BaseException | None = None

    def call(self, function: Callable[[], T]) -> T | None:
        """None if it was interrupted, or would have to wait."""
        try:
            with suppress(TimeoutError, SeatError), at_each_line(_FILES, self._on_line):
                return function()
        except KeyboardInterrupt as interrupt:
            self.interrupt = interrupt  # its traceback lives on, and must hold nothing
        time.sleep(0.001)  # or a stopped holder would be resumed before anyone could depose it
        return None

    def until_done(self, function: Callable[[], T]) -> Any:
        return self.port.wait_until(partial(self.call, function))

    def _on_line(self, _: FrameType) -> None:
        self.port.load(self.step)
        self.lines += 1
        if self.lines == self.port.input.interrupted_at:
            raise KeyboardInterrupt


class HandleCalls(Judged):
    """Each process has a Caller for its input, and returns a Lifetime."""

    def __init__(
        self, procs: int, layout: Layout, *, name: str, frozen_after: float | None, slots: int = 1
    ) -> None:
        self.procs, self.name, self.frozen_after, self.slots = procs, name, frozen_after, slots
        self.step, self.marks = layout.add("LINE").start, layout.add("MARK", slots, procs)

    def process(self, port: AlgorithmPort, seat: int) -> Lifetime:
        tracing = Tracing(port, self.step)
        findings = self.live(tracing, port, seat)
        return Lifetime(port.input, findings, tracing.interrupt is not None)

    def live(self, tracing: Tracing, port: AlgorithmPort, seat: int) -> tuple[Any, ...]:
        raise NotImplementedError

    def judge(self, standing: Standing) -> str | None:
        lives: list[Any] = list(standing.returned)
        return self.fault_in([each for life in lives for each in life.findings])

    def fault_in(self, findings: list[Any]) -> str | None:
        raise NotImplementedError


class CellCalls(HandleCalls):
    """Each update appends a word of its own to a list. The findings are the lists that were written."""

    typical_steps = 40

    def live(self, tracing: Tracing, port: AlgorithmPort, seat: int) -> tuple[Any, ...]:
        def append(word: str, words: list[str]) -> list[str]:
            port.load(self.step)  # so that others can write between this read and its write
            return [*words, word]

        with Cell[list[str]](self.name, [], procs=2, timeout=0) as cell:
            words = (f"{port.input.number}.{turn}" for turn in range(8))
            written = [tracing.call(partial(cell.update, partial(append, word))) for word in words]
        return tuple(tuple(each) for each in written if each)

    def fault_in(self, findings: list[Any]) -> str | None:
        longest = max(findings, key=len, default=())
        if len(set(longest)) < len(longest):
            return "an update happened twice"
        if any(each != longest[: len(each)] for each in findings):
            return "an update was lost"
        return None


class Held(NamedTuple):
    slot: int
    token: int
    before: int
    """The highest token that anyone had marked for this slot before this term was asked for."""
    during: int
    """The same, while it was held."""
    lost: bool
    """Asked after reading `during`."""


class LeaseCalls(HandleCalls):
    """Each holds two terms. Between them, every other process tries to remove the lease as idle."""

    typical_steps = 240

    def live(self, tracing: Tracing, port: AlgorithmPort, seat: int) -> tuple[Any, ...]:
        def highest(slot: int) -> int:
            return max(port.load(self.marks[slot, other]) for other in range(self.procs))

        findings: list[Held] = []
        with Lease(self.name, self.frozen_after, slots=self.slots) as lease:
            for _ in range(2):
                if findings and seat % 2:
                    tracing.call(partial(lease.remove, if_idle=True))
                before = [highest(slot) for slot in range(self.slots)]
                term: Term = tracing.until_done(partial(lease.acquire, timeout=0))
                with term:
                    port.store(self.marks[term.slot, seat], term.token)
                    during = max(highest(term.slot) for _ in range(8))
                    findings.append(Held(term.slot, term.token, before[term.slot], during, term.lost))
        return tuple(findings)

    def fault_in(self, findings: list[Any]) -> str | None:
        if len({(held.slot, held.token) for held in findings}) < len(findings):
            return "two terms had one token"
        for held in findings:
            if held.token <= held.before:
                return "a token was no higher than an earlier one"
            if held.during > held.token and not held.lost:
                return "a holder did not know of a later term"
            if held.lost and self.frozen_after is None:
                return "a live holder was deposed, though it had set no frozen_after"
        return None


class OnceCalls(HandleCalls):
    """The function marks its seat. The finding is the result."""

    typical_steps = 180

    def live(self, tracing: Tracing, port: AlgorithmPort, seat: int) -> tuple[Any, ...]:
        def function() -> str:
            for _ in range(20):
                port.store(self.marks[0, seat], 1)
            return f"from {port.input.number}" * (1 + 20 * (seat % 2))  # too long for a record, or not

        return (tracing.until_done(partial(once, self.name, function, 0, self.frozen_after, max_bytes=4096)),)

    def fault_in(self, findings: list[Any]) -> str | None:
        return f"once gave {len(set(findings))} results" if len(set(findings)) > 1 else None
