"""Whether an algorithm holds: the searches that it takes to say, and what they have shown."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from shmcons.algorithms.base import Judged, Standing
from shmcons.algorithms.events import ENTER, RESPOND
from shmcons.algorithms.watch import DEADLOCK, LINEARIZABILITY, MUTEX, PROPERTY, STARVATION
from shmcons.checker.graph import Graph
from shmcons.checker.liveness import OBSTRUCTION_FREE, WAIT_FREE
from shmcons.checker.search import Search
from shmcons.checker.system import Limits, System

HOLDS, INCOMPLETE, VIOLATED = "holds", "incomplete", "violated"


@dataclass(frozen=True)
class Ruling:
    verdict: str
    reason: str | None
    search: Search
    """The last one, which has any counterexample."""
    states: int
    cut_off: int
    checked: tuple[str, ...]
    """The properties that were put to a test."""
    sometimes: dict[str, bool]


def examine(
    system: System,
    limits: Limits,
    on_states: Callable[[int], object] | None = None,
    graph: Graph | None = None,
) -> Ruling:
    """`graph` may be that of an earlier search, which differed only in its memory model.

    Where processes repeat, what the laps leave unjudged is judged first, on a single pass.
    """
    setup = system.setup
    leaves_out_the_spec = setup.algorithm.spec is not None and not system.judges_histories
    judges_results = setup.has("holds") or isinstance(setup.algorithm, Judged)
    if not (system.forever and (judges_results or leaves_out_the_spec)):
        return _doubt_bounds(_search(system, limits, on_states, graph), limits)
    first = _search(_single_pass(system), limits, on_states, None)
    if first.verdict == VIOLATED:
        return first
    second = _doubt_bounds(_search(system, limits, on_states, graph), limits)
    return replace(
        first if (first.verdict, second.verdict) == (INCOMPLETE, HOLDS) else second,
        states=first.states + second.states,
        cut_off=first.cut_off + second.cut_off,
        sometimes=first.sometimes,
        checked=tuple(dict.fromkeys(first.checked + second.checked)),
    )


def _single_pass(system: System) -> System:
    return system._replace(forever=False, require=None, judges_histories=True, judges_progress=False)


def _doubt_bounds(found: Ruling, limits: Limits) -> Ruling:
    """A bound ends a run that might have gone on for ever. One on the number of laps is the least harmful."""
    search, require = found.search, found.search.system.require
    if found.verdict != HOLDS or not search.meets_own_bound or require in (None, OBSTRUCTION_FREE):
        return found
    if require == WAIT_FREE and search.space.graph.has_a_loop_in_a_call():
        reason = "a call can retry, and only a bound may be what stops it; let its words wrap round"
    elif _search(_single_pass(search.system), limits, None, None).search.meets_own_bound:
        reason = f"a single pass can be cut off at a bound, so it is not known to be {require}"
    else:
        return found
    return replace(found, verdict=INCOMPLETE, reason=reason)


def _search(
    system: System, limits: Limits, on_states: Callable[[int], object] | None, graph: Graph | None
) -> Ruling:
    setup = system.setup
    wanted = setup.algorithm.sometimes if isinstance(setup.algorithm, Judged) and not system.forever else {}
    unseen = dict(wanted)

    def judge(standing: Standing) -> str | None:
        for name in [name for name, is_seen in unseen.items() if is_seen(standing)]:
            del unseen[name]
        return setup.judge(standing)

    search = Search(system, limits, judge, isinstance(setup.algorithm, Judged) or setup.has("invariant"))
    search.run(graph, on_states)
    sometimes = {name: name not in unseen for name in wanted}
    verdict, reason = _verdict(search, list(unseen))
    reason = search.space.graph.sight.with_caveat(reason)
    return Ruling(verdict, reason, search, search.states, search.cut_off, _checked(search), sometimes)


def _verdict(search: Search, unseen: list[str]) -> tuple[str, str | None]:
    if search.breach is not None:
        return VIOLATED, search.breach.reason
    if search.cap is not None:
        return INCOMPLETE, search.cap
    if unseen:
        return INCOMPLETE, f"there is no run in which {unseen[0]}"
    # A lock in a loop of its own has been put to a test, although it never returns.
    has_worked = not search.space.announced.isdisjoint([ENTER, RESPOND]) and not search.system.setup.has(
        "holds"
    )
    if search.meets_own_bound and not (search.has_finished or search.system.forever or has_worked):
        return INCOMPLETE, "every run is cut off at a bound"
    return HOLDS, None


def _checked(search: Search) -> tuple[str, ...]:
    system, setup, announced = search.system, search.system.setup, search.space.announced
    was_tested = {
        MUTEX: ENTER in announced,
        LINEARIZABILITY: RESPOND in announced and search.space.watcher.spec is not None,
        PROPERTY: isinstance(setup.algorithm, Judged),
        "holds": setup.has("holds") and search.has_finished and not system.forever,
        "invariant": setup.has("invariant"),
        system.require or DEADLOCK: system.judges_progress,
        STARVATION: system.forever and not system.require,
    }
    return tuple(name for name, is_so in was_tested.items() if is_so)
