"""The events that a process announces beside its accesses, such as entering a critical section."""

from collections.abc import Hashable
from typing import Any, NamedTuple

from shmcons.algorithms.canonical import CanonicalKey

ENTER, LEAVE, INVOKE, RESPOND = "enter", "leave", "invoke", "respond"
KILLED = "kill"
LAP = "lap"  # with forever=True: the process returns, and starts again
PROGRESS, MAY_STOP, REACH = "progress", "may_stop", "reach"  # from the port's methods of those names

LOCK, SEMAPHORE, CONDITION = PRIMITIVES = "lock", "semaphore", "condition"
BLOCK = "block"  # announced before every attempt to acquire, and shown only if that has to wait
ACQUIRE, RELEASE, NOT_HELD = "acquire", "release", "not_held"
WAIT, WAKE, NOTIFY = "wait", "wake", "notify"  # a waiter wakes once it has the lock again
BLOCKING = (BLOCK, ACQUIRE, RELEASE, NOT_HELD, WAIT, WAKE, NOTIFY)

DEFERRED = (LEAVE, INVOKE, LAP, MAY_STOP)
"""Others may move before these. That keeps critical sections open, and operations short, as a judge needs."""
GETTING_ON = (ENTER, RESPOND, LAP, PROGRESS)
"""A process that can still announce one of these is not deadlocked."""


class Section(NamedTuple):
    """The detail of ENTER and LEAVE."""

    name: Hashable = None
    is_shared: bool = False

    def __str__(self) -> str:
        return "the critical section" if self.name is None else f"the critical section {self.name!r}"


class Use(NamedTuple):
    """The detail of the BLOCKING events: which lock, semaphore or condition."""

    name: str
    type: str = LOCK
    lock: str | None = None
    """A condition's."""
    woken: tuple[int, ...] = ()
    """By a NOTIFY."""


class Operation(NamedTuple):
    name: str
    arguments: CanonicalKey

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(repr, self.arguments.value))})"


class Event(NamedTuple):
    time: int
    seat: int
    kind: str
    detail: Any
    """A Section, a Use, the Operation that is invoked, the CanonicalKey of a result, or a label."""
