"""Finds the source line of each step of a trace, by replaying its processes once more."""

from collections.abc import Iterator, Sequence
from types import FrameType

from shmcons.algorithms.places import Place, place_at, place_of, user_frames
from shmcons.checker.isolation.guard import guard_processes
from shmcons.checker.replay import History, Replay, is_a_lap, is_a_statement
from shmcons.checker.requests import (
    ATOMIC,
    DRAIN,
    KILL,
    LOOP,
    MARKS,
    QUESTIONS,
    RAISE,
    RETIRE,
    START,
    STUCK,
    Request,
)
from shmcons.checker.system import Program, System
from shmcons.checker.trace import Step

Calls = list[tuple[Place, bool]]
"""The lines that a step was made through, innermost first, and whether each is a statement of its own."""


class _Locator(Replay):
    def __init__(self, system: System, history: History, steps: int, max_steps: int) -> None:
        super().__init__(system, history, max_steps + 4 * steps)
        self.calls: dict[int, Calls] = {}
        self._steps = steps

    def visit(self, request: Request, frame: FrameType) -> bool:
        if request.kind not in MARKS:
            self.calls[len(self.requests) - 1] = [
                (place_at(each), is_a_statement(each)) for each in user_frames() if not is_a_lap(request)
            ]
        return len(self.calls) > self._steps


def locate(trace: Sequence[Step], system: System, max_steps: int) -> list[Calls]:
    lives: list[tuple[Program, list[int]]] = []  # each holder's program, and where its steps are
    current: dict[int, list[int]] = {}
    for index, step in enumerate(trace):
        if step.kind == START:
            current[step.seat] = []
            lives.append((Program(step.seat, step.value), current[step.seat]))
        elif step.kind not in (DRAIN, KILL, LOOP, STUCK, RETIRE):
            current[step.seat].append(index)
    found: list[Calls] = [[] for _ in trace]
    for program, indices in lives:
        steps = [trace[index] for index in indices]
        for index, calls in zip(indices, _locate_life(program, steps, system, max_steps), strict=False):
            found[index] = calls
    return found


def _locate_life(program: Program, steps: list[Step], system: System, max_steps: int) -> Iterator[Calls]:
    replies = [
        int(step.value[1] if step.kind == ATOMIC else step.value) for step in steps if step.kind in QUESTIONS
    ]
    guard = guard_processes(system.setup)
    for _ in steps:  # a lap at a time
        locator = _Locator(system, History(program, (), replies), len(steps), max_steps)
        guard.run(locator.run)
        for index, request in enumerate(locator.requests):
            if request.kind == RAISE and (place := place_of(request.value)):
                yield [(place, False)]
            elif request.kind not in MARKS:
                yield locator.calls.get(index, [])
        if locator.has_paused or not system.forever:
            return
        replies = replies[sum(request.kind in QUESTIONS for request in locator.requests) :]
