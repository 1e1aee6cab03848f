"""Checks mutual exclusion and linearizability, event by event or on a finished run."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from shmcons.algorithms.events import ENTER, INVOKE, KILLED, LEAVE, NOT_HELD, RESPOND, Event, Section
from shmcons.algorithms.linearizability import Misfit, Orders, find_misfit
from shmcons.algorithms.spec import Runner, Spec, call

MUTEX, DEADLOCK, STARVATION = "mutex", "deadlock", "starvation"
LINEARIZABILITY, PROPERTY, EXCEPTION = "linearizability", "property", "exception"
DATA_RACE = "data race"
UNREACHED, LOCK_NOT_HELD = "must_reach", "lock not held"

# Why a run or a search that broke nothing has still shown nothing.
NO_ACCESS = "no process loads or stores anything, so nothing was judged"
NO_OPERATION = "no operation was performed, so the spec was never judged; call each through port.perform"
NO_ENTRY = "nobody ever enters the critical section, so the lock was never judged"

MONITORED = (ENTER, LEAVE, INVOKE, RESPOND, NOT_HELD)
"""The kinds of event that a process announces and the monitor heeds."""


class Breach(NamedTuple):
    broken: str
    reason: str
    allowed: tuple[str, ...] = ()
    """For linearizability: each result that the spec would have allowed instead, as its `repr`."""
    culprit: int = -1
    """For linearizability: which of the history's returns that is, from 0. In a search it is the last."""
    held_up: tuple[int, ...] = ()
    """For a run that never ends: the seats that do not get on."""


def name_seats(seats: Sequence[int]) -> str:
    if len(seats) == 1:
        return f"seat {seats[0]}"
    named = ", ".join(map(str, seats[: min(len(seats) - 1, 7)]))
    return f"seats {named} and {seats[-1] if len(seats) <= 8 else f'{len(seats) - 7} more'}"


def deadlock(seats: Sequence[int]) -> Breach:
    return Breach(
        DEADLOCK,
        f"deadlock: {name_seats(seats)} {'waits' if len(seats) == 1 else 'wait'} for ever",
        held_up=tuple(seats),
    )


class MonitorState(NamedTuple):
    """All that must be remembered of the events so far."""

    inside: frozenset[tuple[int, Section]] = frozenset()
    """Each seat that is in a critical section, with that section."""
    orders: Orders | None = None
    breach: Breach | None = None


class PropertyMonitor:
    def __init__(self, spec: Callable[[], Any] | None = None, run: Runner = call) -> None:
        self.spec = None if spec is None else Spec(spec, run)
        self.start = MonitorState(orders=None if self.spec is None else Orders.at_start(self.spec))

    def after(self, monitored: MonitorState, seat: int, kind: str, detail: Any) -> MonitorState:
        if monitored.breach:
            return monitored
        if kind == ENTER:
            return _enter(monitored, seat, detail)
        if kind == NOT_HELD:
            reason = f"seat {seat} releases {detail.name}, which it does not hold"
            return monitored._replace(breach=Breach(LOCK_NOT_HELD, reason))
        if kind == LEAVE:
            return monitored._replace(inside=monitored.inside - {(seat, detail)})
        if kind == KILLED:
            monitored = monitored._replace(
                inside=frozenset(each for each in monitored.inside if each[0] != seat)
            )
        if monitored.orders is None or self.spec is None:
            return monitored
        if kind == INVOKE:
            return monitored._replace(orders=monitored.orders.invoke(seat, detail))
        if kind == KILLED:
            return monitored._replace(orders=monitored.orders.kill(seat))
        if kind == RESPOND:
            orders = monitored.orders.respond(self.spec, seat, detail)
            if isinstance(orders, Misfit):
                return monitored._replace(breach=_not_linearizable(orders))
            return monitored._replace(orders=orders)
        return monitored

    def judge(self, events: Sequence[Event]) -> Breach | None:
        """A finished run's events, in order of time."""
        monitored = MonitorState()
        for _, seat, kind, detail in events:
            monitored = self.after(monitored, seat, kind, detail)
        if monitored.breach is None and self.spec is not None and (misfit := find_misfit(self.spec, events)):
            return _not_linearizable(misfit)
        return monitored.breach


def _enter(monitored: MonitorState, seat: int, section: Section) -> MonitorState:
    rivals = [
        other
        for other, theirs in monitored.inside
        if theirs.name == section.name and not (theirs.is_shared and section.is_shared)
    ]
    if rivals:
        reason = (
            f"mutual exclusion is broken: {name_seats(sorted((min(rivals), seat)))} are in {section} at once"
        )
        return monitored._replace(breach=Breach(MUTEX, reason))
    return monitored._replace(inside=monitored.inside | {(seat, section)})


def _not_linearizable(misfit: Misfit) -> Breach:
    allowed = tuple(sorted(set(map(repr, misfit.allowed))))
    reason = (
        f"the history is not linearizable: no order of the operations lets seat {misfit.seat}'s "
        f"{misfit.operation} return {misfit.result}"
    )
    if allowed:
        more = [f"{len(allowed) - 5} more"] if len(allowed) > 5 else []
        reason += f"; the spec allows {' or '.join([*allowed[:5], *more])}"
    elif misfit.refusal:
        reason += f" ({misfit.refusal})"
    return Breach(LINEARIZABILITY, reason, allowed, misfit.place)
