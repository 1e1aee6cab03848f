"""Linearizability (Herlihy and Wing, 1990) against a plain sequential class.

A history is linearizable if each operation can be given one moment between its call and its return, so that
the class, run in that order, gives the same results. A killed process's last operation may be given any
later moment, or none.

A search needs the verdict as a small state that grows event by event: `Orders`. A finished run may have
dozens of operations open at once, where only knowing their results keeps the search small: `find_misfit`.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shmcons.algorithms.canonical import CanonicalKey
from shmcons.algorithms.events import INVOKE, RESPOND, Event, Operation
from shmcons.algorithms.spec import Spec
from shmcons.errors import IncompleteError

_ORPHAN = -1  # in place of the seat of a killed process
_MOST_PREFIXES = 200_000
_MOST_RESULTS_TO_TRY = 20


class Misfit(NamedTuple):
    """The first result that no order explains."""

    seat: int
    operation: Operation
    result: CanonicalKey
    allowed: frozenset[CanonicalKey]
    """What it could have returned instead."""
    refusal: str | None
    place: int = -1
    """Among the history's returns."""


class Way(NamedTuple):
    """One way to explain the history so far."""

    state: CanonicalKey
    results: tuple[CanonicalKey | None, ...]
    """For each pending operation: its result if it has had its moment, or else None."""


class Orders(NamedTuple):
    """Every way that the history so far can be explained."""

    pending: tuple[tuple[int, Operation], ...]
    """Each with its seat, and in the order of the seats, so that equal situations are equal."""
    ways: frozenset[Way]

    @classmethod
    def at_start(cls, spec: Spec) -> "Orders":
        return cls((), frozenset([Way(spec.start, ())]))

    def invoke(self, seat: int, operation: Operation) -> "Orders":
        ways = [Way(way.state, (*way.results, None)) for way in self.ways]
        return _by_seat([*self.pending, (seat, operation)], ways)

    def kill(self, seat: int) -> "Orders":
        pending = [(_ORPHAN if owner == seat else owner, operation) for owner, operation in self.pending]
        return _by_seat(pending, list(self.ways))

    def respond(self, spec: Spec, seat: int, result: CanonicalKey) -> "Orders | Misfit":
        ours = [owner for owner, _ in self.pending].index(seat)
        allowed, kept = set(), set()
        for way, its_result in self._ways_that_include(spec, ours):
            allowed.add(its_result)
            if its_result.matches(result):
                kept.add(Way(way.state, way.results[:ours] + way.results[ours + 1 :]))
        if not kept:
            return Misfit(seat, self.pending[ours][1], result, frozenset(allowed), spec.refusal)
        return Orders(self.pending[:ours] + self.pending[ours + 1 :], frozenset(kept))

    def _ways_that_include(self, spec: Spec, ours: int) -> Iterator[tuple[Way, CanonicalKey]]:
        """Give pending operations their moments, in every order, until ours has had one."""
        seen, unvisited = set(self.ways), list(self.ways)
        while unvisited:
            way = unvisited.pop()
            if (result := way.results[ours]) is not None:
                yield way, result
                continue
            for index, (_, operation) in enumerate(self.pending):
                if way.results[index] is None and (effect := spec.apply(way.state, operation)):
                    results = list(way.results)
                    results[index] = effect.result
                    longer = Way(effect.state, tuple(results))
                    if longer not in seen:
                        seen.add(longer)
                        unvisited.append(longer)


def _by_seat(pending: list[tuple[int, Operation]], ways: list[Way]) -> Orders:
    order = sorted(range(len(pending)), key=lambda index: pending[index][0])
    return Orders(
        tuple(pending[index] for index in order),
        frozenset(Way(way.state, tuple(way.results[index] for index in order)) for way in ways),
    )


class _Span(NamedTuple):
    """An operation, from its call to its return."""

    seat: int
    operation: Operation
    called: int
    returned: float = math.inf
    result: CanonicalKey | None = None


class _Prefix(NamedTuple):
    """The start of an order. Spans are known by their place in the order of calls."""

    reach: int
    """No span from this one on is in the prefix."""
    skipped: tuple[int, ...]
    """The earlier spans that are not in it either."""
    state: CanonicalKey

    def has(self, span: int) -> bool:
        return span < self.reach and span not in self.skipped

    def extended(self, span: int, state: CanonicalKey) -> "_Prefix":
        if span < self.reach:
            return _Prefix(self.reach, tuple(each for each in self.skipped if each != span), state)
        return _Prefix(span + 1, (*self.skipped, *range(self.reach, span)), state)


class _Ordering:
    """Wing and Gong's search for an order, with Lowe's cache of the prefixes that have been tried."""

    def __init__(self, spec: Spec, spans: list[_Span]) -> None:
        self.spec, self.spans = spec, spans
        finished = [index for index, span in enumerate(spans) if span.result is not None]
        self.by_return = sorted(finished, key=lambda index: spans[index].returned)
        self.other_results: dict[int, set[CanonicalKey]] = {}
        """By span: what the spec gave where the span was tried and did not fit."""

    def explain(self, wanted: int) -> int:
        """How many returns in a row some order explains, up to `wanted`."""
        seen: set[_Prefix] = set()
        unvisited, most = [(0, _Prefix(0, (), self.spec.start))], 0
        while unvisited:
            explained, prefix = unvisited.pop()
            while explained < wanted and prefix.has(self.by_return[explained]):
                explained += 1
            if explained == wanted:
                return wanted
            most = max(most, explained)
            for longer in self._extensions(prefix, self.spans[self.by_return[explained]].returned):
                if longer not in seen:
                    seen.add(longer)
                    unvisited.append((explained, longer))
            if len(seen) > _MOST_PREFIXES + 4 * len(self.spans):
                raise IncompleteError(
                    "too many operations overlapped to judge linearizability; use fewer procs"
                )
        return most

    def _extensions(self, prefix: _Prefix, deadline: float) -> Iterator[_Prefix]:
        """By each span called before the deadline. The first to return comes last, to be tried first."""
        ready, later = list(prefix.skipped), prefix.reach
        while later < len(self.spans) and self.spans[later].called < deadline:
            ready.append(later)
            later += 1
        for index in sorted(ready, key=lambda index: -self.spans[index].returned):
            span = self.spans[index]
            if effect := self.spec.apply(prefix.state, span.operation):
                if span.result is None or effect.result.matches(span.result):
                    yield prefix.extended(index, effect.state)
                else:
                    self.other_results.setdefault(index, set()).add(effect.result)


def find_misfit(spec: Spec, events: Sequence[Event]) -> Misfit | None:
    """Why a finished history is not linearizable, if it is not."""
    spans = _spans(events)
    ordering = _Ordering(spec, spans)
    explained = ordering.explain(len(ordering.by_return))
    if explained == len(ordering.by_return):
        return None
    culprit = ordering.by_return[explained]

    def would_fit(result: CanonicalKey) -> bool:
        mended = [*spans[:culprit], spans[culprit]._replace(result=result), *spans[culprit + 1 :]]
        try:
            return _Ordering(spec, mended).explain(explained + 1) > explained
        except IncompleteError:  # the verdict stands without this detail
            return False

    others = sorted(ordering.other_results.get(culprit, ()), key=repr)[:_MOST_RESULTS_TO_TRY]
    seat, operation, _, _, result = spans[culprit]
    assert result is not None
    return Misfit(seat, operation, result, frozenset(filter(would_fit, others)), spec.refusal, explained)


def _spans(events: Sequence[Event]) -> list[_Span]:
    spans: list[_Span] = []
    latest: dict[int, int] = {}
    for moment, (_, seat, kind, detail) in enumerate(events):
        if kind == INVOKE:
            latest[seat] = len(spans)
            spans.append(_Span(seat, detail, moment))
        elif kind == RESPOND:
            spans[latest[seat]] = spans[latest[seat]]._replace(returned=moment, result=detail)
    return spans
