"""The judge of what processes announce: mutual exclusion, and linearizability."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from shmcons.algorithms.events import ENTER, INVOKE, KILLED, LEAVE, RESPOND, SHARED, Event
from shmcons.algorithms.linearizability import Misfit, Orders, find_misfit
from shmcons.algorithms.spec import Spec

MUTEX, DEADLOCK, STARVATION = "mutex", "deadlock", "starvation"
LINEARIZABILITY, PROPERTY, EXCEPTION = "linearizability", "property", "exception"


class Breach(NamedTuple):
    broken: str
    reason: str
    allowed: tuple[str, ...] = ()
    """For linearizability: each result that the spec would have allowed instead, as its `repr`."""
    culprit: int = -1
    """For linearizability: which of the history's returns that is, from 0. In a search it is the last."""


def name_seats(seats: Sequence[int]) -> str:
    if len(seats) == 1:
        return f"seat {seats[0]}"
    named = ", ".join(map(str, seats[: min(len(seats) - 1, 7)]))
    return f"seats {named} and {seats[-1] if len(seats) <= 8 else f'{len(seats) - 7} more'}"


def deadlock(seats: Sequence[int]) -> Breach:
    return Breach(
        DEADLOCK, f"deadlock: {name_seats(seats)} {'waits' if len(seats) == 1 else 'wait'} for ever"
    )


class Watch(NamedTuple):
    """All that must be remembered of the events so far."""

    inside: frozenset[int] = frozenset()
    """The seats that are in their critical sections."""
    is_shared: bool = False
    """Whether those are readers."""
    orders: Orders | None = None
    breach: Breach | None = None


class Watcher:
    def __init__(self, spec: Callable[[], Any] | None = None) -> None:
        self.spec = None if spec is None else Spec(spec)
        self.start = Watch(orders=None if self.spec is None else Orders.at_start(self.spec))

    def after(self, watch: Watch, seat: int, kind: str, detail: Any) -> Watch:
        if watch.breach:
            return watch
        if kind == ENTER:
            return _enter(watch, seat, is_shared=detail == SHARED)
        if kind in (LEAVE, KILLED) and seat in watch.inside:
            inside = watch.inside - {seat}
            watch = watch._replace(inside=inside, is_shared=watch.is_shared and bool(inside))
        if watch.orders is None or self.spec is None:
            return watch
        if kind == INVOKE:
            return watch._replace(orders=watch.orders.invoke(seat, detail))
        if kind == KILLED:
            return watch._replace(orders=watch.orders.kill(seat))
        if kind == RESPOND:
            orders = watch.orders.respond(self.spec, seat, detail)
            if isinstance(orders, Misfit):
                return watch._replace(breach=_not_linearizable(orders))
            return watch._replace(orders=orders)
        return watch

    def judge(self, events: Sequence[Event]) -> Breach | None:
        """A finished run's events, in order of time."""
        watch = Watch()
        for _, seat, kind, detail in events:
            watch = self.after(watch, seat, kind, detail)
        if watch.breach is None and self.spec is not None and (misfit := find_misfit(self.spec, events)):
            return _not_linearizable(misfit)
        return watch.breach


def _enter(watch: Watch, seat: int, is_shared: bool) -> Watch:
    if watch.inside and not (is_shared and watch.is_shared):
        seats = name_seats(sorted((min(watch.inside), seat)))
        reason = f"mutual exclusion is broken: {seats} are in the critical section at once"
        return watch._replace(breach=Breach(MUTEX, reason))
    return watch._replace(inside=watch.inside | {seat}, is_shared=is_shared)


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
