"""The requests that a process makes of its port during a search, and the other kinds of step in a trace."""

from typing import Any, NamedTuple

LOAD, STORE, FENCE, DRAW, ATOMIC, EVENT = "load", "store", "fence", "draw", "atomic", "event"
CHECKPOINT = "checkpoint"
WAIT, RETRY, PASS = "wait", "retry", "pass"  # before a wait's first try, after one that fails, and at its end
SURE_DRAW = "sure draw"  # of a number below 1
RETURN, RAISE, TOO_LONG = "return", "raise", "too long"

QUESTIONS = (LOAD, DRAW, ATOMIC)
"""The requests that get a reply."""
MARKS = (CHECKPOINT, WAIT, RETRY, PASS, SURE_DRAW)
"""They do nothing."""

START, BUFFER, DRAIN, KILL = "start", "buffer", "drain", "kill"
RACE = "race"  # where a process stands after the second access of a data race
RETIRE = "retire"  # between two laps, the process stops for good
STUCK = "stuck"  # the process would repeat its last try for ever
LOOP = "loop"  # the steps after this one repeat for ever

ACCESSES = (LOAD, STORE, BUFFER, ATOMIC)


class Request(NamedTuple):
    kind: str
    operand: Any = None
    """An address, or the bound of a draw."""
    value: Any = None
    order: str | None = None
    """In C11's terms. None is relaxed for a load or a store, and seq_cst for a fence."""


Action = tuple[str, int | None, Any]
"""A request as it was carried out: its kind, its address or bound, and its value or reply."""


class _CutOff:
    def __repr__(self) -> str:
        return "at its bound"


CUT_OFF = _CutOff()
"""What a process returns when it has reached a bound of its own. It has no result, and is not judged."""
