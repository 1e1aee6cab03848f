"""The judge of what processes announce: mutual exclusion, and linearizability."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from shmcons.algorithms.events import ENTER, INVOKE, KILLED, LEAVE, RESPOND, Event
from shmcons.algorithms.linearizability import Orders, Spec, find_order

MUTEX, DEADLOCK, STARVATION = "mutex", "deadlock", "starvation"
LINEARIZABILITY, PROPERTY, EXCEPTION = "linearizability", "property", "exception"


class Breach(NamedTuple):
    broken: str
    reason: str


def deadlock(seats: Sequence[int]) -> Breach:
    if len(seats) == 1:
        return Breach(DEADLOCK, f"deadlock: seat {seats[0]} waits for ever")
    named = ", ".join(map(str, seats[: min(len(seats) - 1, 7)]))
    rest = seats[-1] if len(seats) <= 8 else f"{len(seats) - 7} more"
    return Breach(DEADLOCK, f"deadlock: seats {named} and {rest} wait for ever")


class Watch(NamedTuple):
    """All that must be remembered of the events so far."""

    inside: int | None = None
    """The seat that is in its critical section."""
    orders: Orders | None = None
    breach: Breach | None = None


class Watcher:
    def __init__(self, spec: Callable[[], Any] | None = None) -> None:
        self.spec = None if spec is None else Spec(spec)
        self.start = Watch(orders=None if self.spec is None else Orders.at_start(self.spec))

    def after(self, watch: Watch, seat: int, kind: str, detail: Any) -> Watch:
        inside, orders, breach = watch
        if breach:
            return watch
        if kind == ENTER:
            if inside is not None:
                seats = "seats {} and {}".format(*sorted((inside, seat)))
                breach = Breach(
                    MUTEX, f"mutual exclusion is broken: {seats} are in the critical section at once"
                )
            inside = seat
        elif kind in (LEAVE, KILLED) and inside == seat:
            inside = None
        if orders is not None and self.spec is not None:
            if kind == INVOKE:
                orders = orders.invoke(seat, detail)
            elif kind == KILLED:
                orders = orders.kill(seat)
            elif kind == RESPOND:
                operation, orders = orders.operation_of(seat), orders.respond(self.spec, seat, detail)
                if not orders.ways:
                    breach = Breach(LINEARIZABILITY, self.spec.complain(seat, operation, detail))
        return Watch(inside, orders, breach)

    def judge(self, events: Sequence[Event]) -> Breach | None:
        """A finished run's events, in order of time."""
        watch = Watch()
        for _, seat, kind, detail in events:
            watch = self.after(watch, seat, kind, detail)
        if watch.breach is None and self.spec is not None and (reason := find_order(self.spec, events)):
            return Breach(LINEARIZABILITY, reason)
        return watch.breach
