"""The input and the output of a real or simulated run: who is to take part, and what became of each."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from shmcons.algorithms.events import Event

KILL, STOP, RESTART = "kill", "stop", "restart"


class Entrant(NamedTuple):
    """One planned holder of a seat."""

    seat: int
    input: Any
    seed: int
    fault: str | None = None
    fault_step: int = 0
    """The fault strikes after this many own steps, or just before returning if that comes first."""
    fault_delay: float | None = None
    """Seconds after which the fault also arrives from outside, if it has not struck yet."""
    heir: int | None = None
    """The index of the entrant that takes the seat after a restart."""


class Attempt(NamedTuple):
    """What one holder did. Times are nanoseconds in a real run and global steps in a simulated one."""

    seat: int
    input: Any
    fault: str | None
    decision: Any
    """What it returned."""
    steps: int
    fell_back: bool
    entered: int
    left: int
    struck: int
    hung: bool = False
    """It passed its protocol's bound on steps."""
    error: str | None = None
    returned: bool = False
    cut_off: bool = False
    """Its error says that it has reached a bound of its own."""
    stuck: bool = False
    """It was in a wait that nobody could end."""
    arrived: int = 0
    """Since when its first access was pending, however much later the scheduler let it enter."""


class Timing(NamedTuple):
    """What a run took on a simulated machine, in ticks."""

    time: int
    """Until the last return."""
    latencies: list[int | None]
    """By seat: from its arrival to its return, if it returned."""
    misses: int | None
    """None without caches."""


class Outcome(NamedTuple):
    attempts: list[Attempt]
    traces: list[Any] | None
    """A buffer of trace entries for each attempt; None without a complete trace."""
    memory: bytes
    seconds: float
    shortfall: str | None = None
    """Why the run or its trace is incomplete."""
    timed_out: bool = False
    warning: str | None = None
    """Why the schedule could not act on the protocol."""
    events: Sequence[Event] = ()
    timing: Timing | None = None
    ticks: Sequence[int] = ()
    """On a machine, if it is traced or saved: the tick at which each access ended, in order."""


class Hung(BaseException):
    """Ends a process that has passed its bound on steps. No protocol can catch it by accident."""
