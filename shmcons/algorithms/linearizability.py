"""Linearizability (Herlihy and Wing, 1990) against a plain sequential class.

A history is linearizable if each operation can be given one moment between its call and its return, so that
the class, run in that order, gives the same results. A killed process's last operation may be given any
later moment, or none.

A search needs the verdict as a small state that grows event by event: `Orders`. A finished run may have
dozens of operations open at once, where only knowing their results keeps the search small: `find_order`.
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

from shmcons.algorithms.events import INVOKE, RESPOND, Event, Operation
from shmcons.algorithms.frozen import Frozen
from shmcons.errors import IncompleteError

_ORPHAN = -1  # in place of the seat of a killed process
_MOST_PREFIXES = 200_000


class Spec:
    """The sequential class, as a function from a state and an operation to a state and a result."""

    def __init__(self, factory: Callable[[], Any]) -> None:
        self.start = Frozen(factory())
        self.refusal: str | None = None
        """The last time that the class raised, which means that the operation cannot happen there."""
        self._known: dict[tuple[Frozen, Operation], tuple[Frozen, Frozen] | None] = {}

    def apply(self, state: Frozen, operation: Operation) -> tuple[Frozen, Frozen] | None:
        if (state, operation) not in self._known:
            subject = deepcopy(state.value)
            if not hasattr(subject, operation.name):
                raise ValueError(f"the spec, {type(subject).__name__}, has no method {operation.name!r}")
            try:
                result = getattr(subject, operation.name)(*deepcopy(operation.arguments.value))
            except Exception as error:
                self.refusal = f"the spec's {operation} can raise {error!r}"
                self._known[state, operation] = None
            else:
                self._known[state, operation] = Frozen(subject), Frozen(result)
        return self._known[state, operation]

    def complain(self, seat: int, operation: Operation, result: Frozen) -> str:
        why = f" ({self.refusal})" if self.refusal else ""
        return (
            f"the history is not linearizable: no order of the operations lets seat {seat}'s {operation} "
            f"return {result}{why}"
        )


class Orders(NamedTuple):
    """Every way that the history so far can be explained. If there is none, it is not linearizable."""

    pending: tuple[tuple[int, Operation], ...]
    ways: frozenset[tuple[Frozen, tuple[Frozen | None, ...]]]
    """The spec's state, and the result of each pending operation that has had its moment."""

    @classmethod
    def at_start(cls, spec: Spec) -> "Orders":
        return cls((), frozenset([(spec.start, ())]))

    def operation_of(self, seat: int) -> Operation:
        return dict(self.pending)[seat]

    def invoke(self, seat: int, operation: Operation) -> "Orders":
        at = sum(owner < seat for owner, _ in self.pending)  # by seat, so that equal situations are equal
        ways = frozenset((state, (*had[:at], None, *had[at:])) for state, had in self.ways)
        return Orders((*self.pending[:at], (seat, operation), *self.pending[at:]), ways)

    def kill(self, seat: int) -> "Orders":
        pending = tuple((_ORPHAN if owner == seat else owner, each) for owner, each in self.pending)
        order = sorted(range(len(pending)), key=lambda at: pending[at][0])
        ways = frozenset((state, tuple(had[at] for at in order)) for state, had in self.ways)
        return Orders(tuple(pending[at] for at in order), ways)

    def respond(self, spec: Spec, seat: int, result: Frozen) -> "Orders":
        at = [owner for owner, _ in self.pending].index(seat)
        seen, unvisited, kept = set(self.ways), list(self.ways), set()
        while unvisited:
            state, had = unvisited.pop()
            if (ours := had[at]) is not None:
                if ours.value == result.value:
                    kept.add((state, had[:at] + had[at + 1 :]))
                continue
            for index, (_, operation) in enumerate(self.pending):
                if had[index] is None and (effect := spec.apply(state, operation)):
                    way = effect[0], (*had[:index], effect[1], *had[index + 1 :])
                    if way not in seen:
                        seen.add(way)
                        unvisited.append(way)
        return Orders(self.pending[:at] + self.pending[at + 1 :], frozenset(kept))


class _Span(NamedTuple):
    seat: int
    operation: Operation
    called: int
    returned: float
    result: Frozen | None


def find_order(spec: Spec, events: Sequence[Event]) -> str | None:
    """Why a finished history is not linearizable, if it is not. Wing and Gong's search, with Lowe's cache."""
    spans = _spans(events)
    by_return = sorted(
        (at for at, span in enumerate(spans) if span.result), key=lambda at: spans[at].returned
    )
    seen, unvisited, furthest = set(), [(0, 0, spec.start)], 0
    while unvisited:
        rank, done, state = unvisited.pop()
        while rank < len(by_return) and done >> by_return[rank] & 1:
            rank += 1
        if rank == len(by_return):
            return None
        furthest, deadline = max(furthest, rank), spans[by_return[rank]].returned
        ready, at = [], (~done & done + 1).bit_length() - 1
        while at < len(spans) and spans[at].called < deadline:
            ready += [] if done >> at & 1 else [at]
            at += 1
        for at in sorted(ready, key=lambda at: -spans[at].returned):  # the earliest to return is tried first
            effect, result = spec.apply(state, spans[at].operation), spans[at].result
            fits = effect and (result is None or effect[1].value == result.value)
            if effect and fits and (done | 1 << at, effect[0]) not in seen:
                seen.add((done | 1 << at, effect[0]))
                unvisited.append((rank, done | 1 << at, effect[0]))
        if len(seen) > _MOST_PREFIXES + 4 * len(spans):
            raise IncompleteError("too many operations overlapped to judge linearizability; use fewer procs")
    seat, operation, _, _, result = spans[by_return[furthest]]
    assert result is not None
    return spec.complain(seat, operation, result)


def _spans(events: Sequence[Event]) -> list[_Span]:
    spans: list[_Span] = []
    latest: dict[int, int] = {}
    for moment, (_, seat, kind, detail) in enumerate(events):
        if kind == INVOKE:
            latest[seat] = len(spans)
            spans.append(_Span(seat, detail, moment, float("inf"), None))
        elif kind == RESPOND:
            spans[latest[seat]] = spans[latest[seat]]._replace(returned=moment, result=detail)
    return spans
