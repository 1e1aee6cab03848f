"""Decides whether an algorithm holds: which searches that takes, and what they have shown.

A violation needs one run. A pass needs more than the lack of one: every state was visited, and each property
that the algorithm has was put to a test. Whatever falls short of both is incomplete.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass

from shmcons.algorithms.base import Judged
from shmcons.algorithms.events import ENTER, GETTING_ON, REACH, RESPOND
from shmcons.algorithms.misuse import as_misuse
from shmcons.algorithms.property_monitor import (
    DATA_RACE,
    DEADLOCK,
    LINEARIZABILITY,
    MUTEX,
    NO_ACCESS,
    NO_ENTRY,
    NO_OPERATION,
    PROPERTY,
    STARVATION,
    UNREACHED,
    Breach,
)
from shmcons.algorithms.reading import has_a_critical_section
from shmcons.checker.graph import Graph
from shmcons.checker.liveness import PROPERTIES
from shmcons.checker.requests import ACCESSES, DRAW, SURE_DRAW
from shmcons.checker.search import Judge, Search
from shmcons.checker.system import Limits, OutOfTime, System

HOLDS, INCOMPLETE, VIOLATED = "holds", "incomplete", "violated"


@dataclass(frozen=True)
class Ruling:
    verdict: str
    reason: str | None
    breach: Breach | None
    search: Search
    """The one that has the counterexample or hit the cap; or else the last."""
    states: int
    cut_off: int
    bounds: tuple[str, ...]
    """Those that cut off a run, in words."""
    checked: tuple[str, ...]
    """The properties that were put to a test."""
    sometimes: dict[str, bool]


def examine(
    system: System,
    limits: Limits,
    on_states: Callable[[int], object] | None = None,
    graph: Graph | None = None,
    judge: Judge | None = None,
) -> Ruling:
    """`graph` may be that of an earlier search, which differed only in its memory model.

    `judge` takes the place of the algorithm's own. With one, what a process raises is left to the caller.
    """
    searches = []
    for each in _systems_to_search(system):
        searches.append(search := Search(each, limits, judge))
        search.run(graph if each is system else None, on_states)
        if search.breach or isinstance(search.cap, OutOfTime):
            break
    if search.error and not judge and (misuse := as_misuse(search.error, system.setup.algorithm)):
        raise misuse from search.error
    checked = tuple(dict.fromkeys(name for each in searches for name in _checked(each)))
    breach, reason = search.breach, None
    if not breach:
        search = next((each for each in reversed(searches) if each.cap), search)
        breach = None if search.cap or search.meets_own_bound else _unreached(search)
        reason = next(_doubts(searches, checked, lists_outcomes=judge is not None), None)
    return Ruling(
        VIOLATED if breach else INCOMPLETE if reason else HOLDS,
        search.space.graph.fingerprints.with_caveat(breach.reason if breach else reason),
        breach,
        search,
        sum(each.states for each in searches),
        sum(each.cut_off for each in searches),
        tuple(dict.fromkeys(bound for each in searches for bound in _bounds(each))),
        checked,
        searches[0].sometimes,
    )


def _systems_to_search(system: System) -> Iterator[System]:
    """Where processes repeat, what the laps leave unjudged is judged first, on a single lap."""
    setup = system.setup
    leaves_out_the_spec = setup.algorithm.spec is not None and not system.judges_histories
    if system.forever and (setup.has("holds") or isinstance(setup.algorithm, Judged) or leaves_out_the_spec):
        yield system._replace(forever=False, require=None, judges_histories=True, judges_progress=False)
    yield system


def _doubts(searches: list[Search], checked: tuple[str, ...], lists_outcomes: bool) -> Iterator[str]:
    """Each reason why searches that found no violation are still no pass, the most basic first."""
    first, last = searches[0], searches[-1]
    setup, announced = last.system.setup, last.space.announced
    yield from (f"{each.cap}{each.cap.advice}" for each in reversed(searches) if each.cap)
    yield from filter(None, (each.space.doubt for each in searches))
    has_worked = first.has_finished or not announced.keys().isdisjoint(GETTING_ON)
    if first.meets_own_bound and not has_worked:
        yield "every run is cut off at a bound"
    if not last.space.graph.makes((*ACCESSES, DRAW, SURE_DRAW) if lists_outcomes else ACCESSES):
        yield NO_ACCESS
    yield from (
        f"there is no run in which {name}" for name, is_seen in first.sometimes.items() if not is_seen
    )
    if setup.algorithm.spec is not None and LINEARIZABILITY not in checked:
        yield NO_OPERATION
    if setup.has("holds") and "holds" not in checked:
        yield "no run ends, so holds was never judged"
    if lists_outcomes and not last.has_finished:
        yield "no run ends, so there is no outcome"
    has_no_other_property = set(checked) <= {DEADLOCK, STARVATION, last.system.require}
    if ENTER not in announced and (last.system.forever or has_no_other_property):
        is_asked_of_a_lock = last.system.require is not None and PROPERTIES[last.system.require].is_fair
        if has_a_critical_section(setup.algorithm, counts_overridden=is_asked_of_a_lock):
            yield NO_ENTRY
    if ENTER in announced and has_no_other_property and setup.procs > 1 and not lists_outcomes:
        yield "no two processes ever compete for one critical section, so mutual exclusion was never judged"
    if breach := _unreached(last):
        yield f"{breach.reason} before a bound"
    if last.system.forever and last.meets_own_bound:
        wanted = last.system.require or "free of starvation"
        yield f"a run is cut off at a bound, so it is not known to be {wanted}; let what grows wrap round"
    if last.doubt:
        yield last.doubt


def _unreached(search: Search) -> Breach | None:
    reached = {label for _, label in search.space.announced.get(REACH, ())}
    missing = [label for label in search.system.setup.algorithm.must_reach if label not in reached]
    return Breach(UNREACHED, f"no run reaches {' or '.join(map(repr, missing))}") if missing else None


def _bounds(search: Search) -> Iterator[str]:
    if search.meets_own_bound:
        yield "the algorithm's own bound"
    if search.meets_models_bound:
        yield "the memory model's bound on a loop's unseen stores"


def _checked(search: Search) -> Iterator[str]:
    system, setup = search.system, search.system.setup
    was_tested = {
        MUTEX: _is_contested(search),
        DATA_RACE: search.space.model.judges_races,
        LINEARIZABILITY: RESPOND in search.space.announced and search.space.monitor.spec is not None,
        PROPERTY: isinstance(setup.algorithm, Judged),
        "holds": setup.has("holds") and search.has_finished and not system.forever,
        "invariant": setup.has("invariant"),
        UNREACHED: bool(setup.algorithm.must_reach),
        system.require or DEADLOCK: system.judges_progress,
        STARVATION: system.forever and not system.require,
    }
    return (name for name, is_so in was_tested.items() if is_so)


def _is_contested(search: Search) -> bool:
    """Whether two seats enter one section, and not both only as readers."""
    seats: dict[Hashable, set[int]] = defaultdict(set)
    exclusive = set()
    for seat, section in search.space.announced.get(ENTER, ()):
        seats[section.name].add(seat)
        if not section.is_shared:
            exclusive.add(section.name)
    return any(len(seats[name]) > 1 for name in exclusive)
