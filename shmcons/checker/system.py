"""The input of a search: an algorithm with its memory model and faults, and the caps on the work."""

import math
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from shmcons.algorithms.setup import Setup
from shmcons.algorithms.watchdog import Spinning, watchdog
from shmcons.arguments import duration, whole
from shmcons.handles.unpatched import time

MAX_FAULTS = 1_000
MAX_PROCS = 16


class Program(NamedTuple):
    """What one holder of a seat runs."""

    seat: int
    input: Hashable = None


class System(NamedTuple):
    setup: Setup
    memory: str = "tso"
    kills: int = 0
    restarts: float = 0
    """May be infinite, which is often the smaller search: there is no count to keep."""
    forever: bool = False
    """Each process announces a lap in place of returning, and starts again."""
    require: str | None = None
    """A progress property, which needs `forever`. A process may then also stop between two laps."""
    judges_histories: bool = True
    judges_progress: bool = True
    """Whether it judges linearizability, and runs that never end."""
    fences: frozenset[tuple[str, int]] = frozenset()
    """Files and lines, after which the algorithm is run as if it had a fence."""
    has_bounds: bool = True
    """Whether IncompleteError is how a process says that it has reached a bound of its own."""


class Capped(Exception):
    """The search has outgrown a limit, which `keyword` raises."""

    def __init__(self, what: str = "", keyword: str | None = None) -> None:
        super().__init__(what)
        self.advice = f"; {keyword} (--{keyword.replace('_', '-')}) raises that cap" if keyword else ""


class OutOfTime(Capped):
    """After this one, nothing more is done with the states that were found."""


class Limits(NamedTuple):
    states: int = 1_000_000
    steps: int = 1_000
    deadline: float = math.inf
    """On the monotonic clock."""

    def check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise OutOfTime("the time ran out", "timeout")

    def too_many_states(self, most: int | None = None) -> Capped:
        return Capped(f"there are more than {most or self.states:,} states", "max_states")

    def too_many_steps(self) -> Capped:
        return Capped(f"a program can take more than {self.steps:,} steps", "max_steps")

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Around all that runs a user's code."""
        try:
            with watchdog(deadline=self.deadline):
                yield
        except Spinning as spinning:
            raise OutOfTime(str(spinning)) from None


DEFAULT_LIMITS = Limits()


def checked_limits(max_states: Any, max_steps: Any, timeout: Any = None) -> Limits:
    deadline = math.inf if timeout is None else time.monotonic() + duration("timeout", timeout)
    return Limits(whole("max_states", max_states, 1), whole("max_steps", max_steps, 1), deadline)
