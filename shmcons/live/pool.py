"""The interface behind which the two kinds of worker differ: a pool, and the process that it lives in."""

import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from shmcons.errors import IncompleteError
from shmcons.live.interpreter import Link
from shmcons.live.job import Extent, Job
from shmcons.live.scoreboard import Scoreboard
from shmcons.traces.attempts import Entrant

TICK = 0.05  # the longest wait, in seconds, between looks at a run


class Change(Enum):
    READY = auto()  # it waits at the start barrier or, as a successor, for its seat
    DONE = auto()  # its record holds its ending
    STOPPED = auto()
    KILLED = auto()  # by a fault, or by a user
    CRASHED = auto()


class News(NamedTuple):
    change: Change
    attempt: int | None
    """None for a worker that has no attempt, or has not yet said which."""
    status: int = 0
    """Of a worker that has ended, as subprocess gives it."""


class Pool(ABC):
    """A launcher's workers, and the memory that they share. It serves one run at a time.

    An attempt is known by the index of its entrant.
    """

    board: Scoreboard

    @abstractmethod
    def prepare(
        self, job: Job, entrants: Sequence[Entrant], words: int, tick: Callable[[int], object]
    ) -> memoryview:
        """Make a zeroed block of registers, and give each entrant to a worker, which will say READY.

        Calls `tick` now and then, with the number of workers that have started.
        """

    @abstractmethod
    def open_barrier(self) -> None:
        """Start the hogs and the scoreboard's clock, and let each seat's first holder go."""

    @abstractmethod
    def admit(self, index: int) -> bool:
        """Let a successor go. False if it has died meanwhile."""

    @abstractmethod
    def strike(self, index: int) -> None:
        """Kill or stop a worker, as its entrant's fault says. News tells when that has happened."""

    @abstractmethod
    def resume(self, index: int) -> None: ...

    @abstractmethod
    def wait(self, seconds: float) -> list[News]:
        """Returns as soon as there is any. Whatever a worker said comes before the news of its end."""

    @abstractmethod
    def traced_steps(self) -> int:
        """At least this many steps have been traced so far."""

    @abstractmethod
    def end_run(self, done: Collection[int]) -> None:
        """End the hogs, and the workers of all attempts but these, which may stay warm for the next run."""

    # What an attempt has left, until the next run is prepared:

    @abstractmethod
    def notes(self, index: int) -> bytes: ...

    @abstractmethod
    def trace(self, index: int, steps: int) -> bytes | Extent: ...

    @abstractmethod
    def kept_words(self, index: int) -> memoryview: ...


class LauncherProcess(ABC):
    """A running launcher, as its caller sees it. It ends with all its workers if the caller dies."""

    process: "subprocess.Popen[bytes]"
    link: Link

    @abstractmethod
    def fetch(self, traces: list[Any]) -> list[bytes]:
        """The entries, from what the pool's `trace` gave."""

    @abstractmethod
    def end(self) -> None:
        """Returns when the launcher and its workers have ended, whatever they were doing."""

    @abstractmethod
    def left_processes(self) -> bool: ...


def ended_before_the_start(status: int) -> IncompleteError:
    return IncompleteError(
        f"a process ended before the start, with status {status}; the machine may be out of memory"
    )
