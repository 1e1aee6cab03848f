"""Runs the exhaustive checks, and gives their results as data."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from shmcons.arguments import Progress
from shmcons.catalogue.setups import Protocol, is_built_in, set_up
from shmcons.checker.fencing import FenceSearch
from shmcons.checker.graph import Graph
from shmcons.checker.liveness import check_property
from shmcons.checker.models import check_model
from shmcons.checker.system import DEFAULT_LIMITS, Capped, Limits, System, checked_limits
from shmcons.checker.verdict import HOLDS, VIOLATED, Ruling, examine
from shmcons.proofs.catalogue import choose_checks
from shmcons.proofs.checks import ANY, Check
from shmcons.render.viewable import Viewable
from shmcons.tools.check.counterexample import record
from shmcons.tools.check.result import TOTALS, Searched, worst

if TYPE_CHECKING:
    from shmcons.render.page.document import Page

BUILT_IN_STATES = 10_000_000  # these searches are known to end


@dataclass(frozen=True)
class CheckResult(Searched, Viewable):
    """What a search found, able to show itself."""

    def __str__(self) -> str:
        from shmcons.tools.check.view import as_text

        return as_text([self])

    def _page(self) -> "Page":
        from shmcons.tools.check.view import of_checks

        return of_checks([self])


class Question(NamedTuple):
    """What is asked of each check."""

    limits: Limits
    forever: bool
    require: str | None
    wants_fences: bool


def check(
    protocol: Protocol,
    procs: int = 2,
    *,
    memory: str = "tso",
    kills: int = 0,
    restarts: int | None = None,
    forever: bool = False,
    require: str | None = None,
    fences: bool = False,
    max_states: int | None = None,
    max_steps: int = DEFAULT_LIMITS.steps,
    progress: Progress | None = None,
) -> CheckResult:
    """Try every way that an algorithm can run. For a built-in protocol's name, that is each of its parts."""
    checks = choose_checks([], protocol, procs, kills, restarts)
    question = ask(protocol, [memory], forever, require, fences, max_states, max_steps)
    results = list(run_checks(checks, [memory], question, progress or (lambda *_: None)))
    totals: dict[str, Any] = {key: sum(getattr(each, key) for each in results) for key in TOTALS}
    return replace(worst(results), **totals)


def ask(
    protocol: Protocol | None,
    memories: Sequence[str],
    forever: bool,
    require: str | None,
    fences: bool,
    max_states: int | None,
    max_steps: int,
) -> Question:
    is_own, is_weak = protocol is not None and not is_built_in(protocol), "c11" in map(check_model, memories)
    for name, is_asked in ("forever", forever), ("require", require), ("fences", fences), ("c11", is_weak):
        if is_asked and not is_own:
            raise ValueError(
                f"{name} is only for your own protocol; "
                "the built-in parts are checked for safety, under sc and tso"
            )
    usual = DEFAULT_LIMITS.states if is_own else BUILT_IN_STATES
    limits = checked_limits(usual if max_states is None else max_states, max_steps)
    return Question(limits, bool(forever), None if require is None else check_property(require), bool(fences))


def run_checks(
    checks: Sequence[Check], memories: Sequence[str], question: Question, progress: Progress
) -> Iterator[CheckResult]:
    """Each check under each memory model, up to the first violation."""
    done = 0
    for check in checks:
        system, graph = _system(check, question), None
        for memory in memories:
            label = f"{check.part}, {check.procs} processes, {memory}"

            def on_states(states: int, label: str = label, done: int = done) -> None:
                progress(f"{label}: {states:,} states", done, len(checks) * len(memories))

            on_states(0)
            result, graph = _run(check, system._replace(memory=memory), question, on_states, graph)
            yield result
            if result.verdict == VIOLATED:
                return
            done += 1


def _system(check: Check, question: Question) -> System:
    return System(
        set_up(check.algorithm, check.procs),
        kills=check.kills,
        restarts=check.restarts,
        forever=question.forever or bool(question.require),
        require=question.require,
        judges_histories=question.forever or not question.require,
    )


def _run(
    check: Check, system: System, question: Question, on_states: Callable[[int], object], graph: Graph | None
) -> tuple[CheckResult, Graph | None]:
    began = time.perf_counter()
    found = examine(system, question.limits, on_states, graph)
    search = found.search
    fences, reason = (
        _find_fences(system, question.limits, found) if question.wants_fences else (None, found.reason)
    )
    result = CheckResult(
        part=check.part,
        procs=check.procs,
        size=check.size,
        kills=system.kills,
        restarts=None if system.restarts == ANY else int(system.restarts),
        forever=question.forever,
        memory=system.memory,
        states=found.states,
        cut_off=found.cut_off,
        seconds=time.perf_counter() - began,
        verdict=found.verdict,
        broken=search.breach.broken if search.breach else None,
        reason=reason,
        spin=search.spin,
        sometimes=found.sometimes,
        counterexample=record(search, check.part),
        require=system.require,
        checked=found.checked,
        most_steps=search.most_steps if found.verdict == HOLDS else None,
        fences=fences,
    )
    return result, search.space.graph if found.verdict == HOLDS else None


def _find_fences(
    system: System, limits: Limits, found: Ruling
) -> tuple[list[dict[str, Any]] | None, str | None]:
    """The places, and the reason for the verdict. If there are no places, the reason also says why."""
    if found.verdict != VIOLATED:
        return [] if found.verdict == HOLDS else None, found.reason
    if system.memory == "sc" or examine(system._replace(memory="sc"), limits).verdict == VIOLATED:
        return None, f"{found.reason}; it is broken under sc as well, so no fence can mend it"
    try:
        places = FenceSearch(system, limits).smallest()
    except Capped as capped:
        return None, f"{found.reason}; the search for fences is incomplete, because {capped}"
    if places is None:
        advice = "give each access a line of its own"
        if system.memory == "c11" and system.setup.algorithm.spec is not None:
            advice += ", and begin each operation with a fence"
        return None, f"{found.reason}; no fences after its lines mend it, so {advice}"
    return [{"file": file, "line": line, "source": text} for file, line, text in places], found.reason
