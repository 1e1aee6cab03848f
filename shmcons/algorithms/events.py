"""What processes announce, beside their accesses."""

from typing import Any, NamedTuple

from shmcons.algorithms.frozen import Frozen

ENTER, LEAVE, INVOKE, RESPOND = "enter", "leave", "invoke", "respond"
SHARED = "shared"  # the detail of a reader's ENTER
KILLED = "kill"
LAP = "lap"  # with forever=True: the process returns, and starts again

DEFERRED = (LEAVE, INVOKE, LAP)
"""Others may move before these. That keeps critical sections open, and operations short, as a judge needs."""


class Operation(NamedTuple):
    name: str
    arguments: Frozen

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(repr, self.arguments.value))})"


class Event(NamedTuple):
    time: int
    seat: int
    kind: str
    detail: Any
    """The Operation that is invoked, or the Frozen result of a response."""
