"""Runs the exhaustive checks, and gives their results as data."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from shmcons.arguments import Progress
from shmcons.catalogue.setups import Protocol, set_up
from shmcons.checker.liveness import check_property
from shmcons.checker.models import check_model
from shmcons.checker.system import DEFAULT_LIMITS, OutOfTime, System, checked_limits
from shmcons.checker.verdict import HOLDS, VIOLATED, Ruling, examine
from shmcons.harnesses.checks import ANY, WHOLE, Check
from shmcons.render.viewable import Viewable
from shmcons.tools.check.choice import choose_checks
from shmcons.tools.check.counterexample import record
from shmcons.tools.check.reasons import explain, find_fences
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
    timeout: float | None = None,
    progress: Progress | None = None,
) -> CheckResult:
    """Try every way that an algorithm can run. For a built-in protocol's name, that is each of its parts.

    The result is true only if it holds.
    """
    results = run_checks(
        choose_checks([], protocol, procs, kills, restarts),
        [memory],
        forever=forever,
        require=require,
        fences=fences,
        max_states=max_states,
        max_steps=max_steps,
        timeout=timeout,
        progress=progress,
    )
    totals: dict[str, Any] = {key: sum(getattr(each, key) for each in results) for key in TOTALS}
    bounds = tuple(dict.fromkeys(bound for each in results for bound in each.bounds))
    return replace(worst(results), **totals, bounds=bounds)


def run_checks(
    checks: Sequence[Check],
    memories: Sequence[str],
    *,
    forever: bool,
    require: str | None,
    fences: bool,
    max_states: int | None,
    max_steps: int,
    timeout: float | None,
    progress: Progress | None,
) -> list[CheckResult]:
    """Each check under each memory model, until one is violated or the time runs out."""
    is_own, is_weak = checks[0].size == WHOLE, "c11" in map(check_model, memories)
    for name, is_asked in ("forever", forever), ("require", require), ("fences", fences), ("c11", is_weak):
        if is_asked and not is_own:
            raise ValueError(
                f"{name} is only for your own protocol; "
                "the built-in parts are checked for safety, under sc and tso"
            )
    usual = DEFAULT_LIMITS.states if is_own else BUILT_IN_STATES
    limits = checked_limits(usual if max_states is None else max_states, max_steps, timeout)
    require = None if require is None else check_property(require)
    results: list[CheckResult] = []

    def on_states(label: str, states: int) -> None:
        if progress:
            progress(f"{label}: {states:,} states", len(results), len(checks) * len(memories))

    for check in checks:
        setup, graph = set_up(check.algorithm, check.procs), None
        for memory in memories:
            system = System(
                setup,
                memory,
                check.kills,
                check.restarts,
                forever=bool(forever or require),
                require=require,
                judges_histories=bool(forever) or not require,
            )
            report = partial(on_states, f"{check.part}, {check.procs} processes, {memory}")
            report(0)
            began = time.perf_counter()
            found = examine(system, limits, report, graph)
            results.append(_result(check, system, found, fences, began))
            if found.verdict == VIOLATED or isinstance(found.search.cap, OutOfTime):
                return results
            graph = found.search.space.graph if found.verdict == HOLDS else None
    return results


def _result(check: Check, system: System, found: Ruling, wants_fences: bool, began: float) -> CheckResult:
    search = found.search
    fences, about_fences = find_fences(system, search.limits, found) if wants_fences else (None, "")
    counterexample = record(search, check.part, fences)
    reason = explain(found, counterexample)
    return CheckResult(
        part=check.part,
        procs=check.procs,
        size=check.size,
        kills=system.kills,
        restarts=None if system.restarts == ANY else int(system.restarts),
        forever=system.forever and system.judges_histories,
        memory=system.memory,
        states=found.states,
        cut_off=found.cut_off,
        seconds=time.perf_counter() - began,
        verdict=found.verdict,
        broken=found.breach.broken if found.breach else None,
        reason=reason and reason + about_fences,
        spin=search.spin,
        sometimes=found.sometimes,
        counterexample=counterexample,
        require=system.require,
        checked=found.checked,
        most_steps=search.most_steps if found.verdict == HOLDS else None,
        fences=fences,
        bounds=found.bounds,
    )
