"""Runs the exhaustive checks, and gives their results as data."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from shmcons.algorithms.base import Standing
from shmcons.arguments import Progress
from shmcons.catalogue.setups import Protocol, is_built_in
from shmcons.checker.exploration import DEFAULT_LIMITS, advice_on_spin, checked_limits
from shmcons.checker.locating import locate
from shmcons.checker.search import Search
from shmcons.checker.system import CUT_OFF, Limits
from shmcons.proofs.catalogue import choose_checks
from shmcons.proofs.scenario import ANY, Check, Scenario
from shmcons.registers.memory_model import uses_store_buffers
from shmcons.render.recording import Recording
from shmcons.render.viewable import Viewable
from shmcons.tools.check.result import HOLDS, INCOMPLETE, TOTALS, VIOLATED, Searched, worst
from shmcons.traces.moments import Narrator, zeros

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
    max_states: int | None = None,
    max_steps: int = DEFAULT_LIMITS.steps,
    progress: Progress | None = None,
) -> CheckResult:
    """Try every way that an algorithm can run. For a built-in protocol's name, that is each of its parts."""
    checks = choose_checks([], protocol, procs, kills, restarts, forever)
    limits = limits_for(protocol, max_states, max_steps)
    results = list(run_checks(checks, [memory], limits, progress or (lambda *_: None)))
    totals: dict[str, Any] = {key: sum(getattr(each, key) for each in results) for key in TOTALS}
    return replace(worst(results), **totals)


def limits_for(protocol: Protocol | None, max_states: int | None, max_steps: int) -> Limits:
    usual = BUILT_IN_STATES if protocol is None or is_built_in(protocol) else DEFAULT_LIMITS.states
    return checked_limits(usual if max_states is None else max_states, max_steps)


def run_checks(
    checks: Sequence[Check], memories: Sequence[str], limits: Limits, progress: Progress
) -> Iterator[CheckResult]:
    """Each check under each memory model, up to the first violation."""
    searches = [(check, memory) for check in checks for memory in memories]
    for done, (check, memory) in enumerate(searches):
        label = f"{check.part}, {check.procs} processes, {memory}"

        def on_states(states: int, label: str = label, done: int = done) -> None:
            progress(f"{label}: {states:,} states", done, len(searches))

        on_states(0)
        result = _run(check, memory, limits, on_states)
        yield result
        if result.verdict == VIOLATED:
            return


def _run(check: Check, memory: str, limits: Limits, on_states: Callable[[int], object]) -> CheckResult:
    began, scenario = time.perf_counter(), check.scenario(check.procs)
    unseen = dict(scenario.sometimes)

    def judge(standing: Standing) -> str | None:
        for name in [name for name, is_seen in unseen.items() if is_seen(standing)]:
            del unseen[name]
        return scenario.judge(standing)

    system = scenario.system._replace(tso=uses_store_buffers(memory), folded=scenario.folded)
    search = Search(system, judge, limits)
    search.run(on_states)
    verdict, reason = _verdict(search, list(unseen))
    about = {"protocol": check.part, "procs": check.procs, "memory": memory}
    return CheckResult(
        part=check.part,
        procs=check.procs,
        size=check.size,
        kills=system.kills,
        restarts=None if system.restarts == ANY else int(system.restarts),
        forever=system.forever,
        memory=memory,
        states=search.states,
        cut_off=search.cut_off,
        seconds=time.perf_counter() - began,
        verdict=verdict,
        broken=search.breach.broken if search.breach else None,
        reason=reason,
        spin=advice_on_spin(search.spin) if search.spin else None,
        sometimes={name: name not in unseen for name in scenario.sometimes},
        counterexample=_counterexample(search, scenario, about),
    )


def _verdict(search: Search, unseen: list[str]) -> tuple[str, str | None]:
    if search.breach is not None:
        return VIOLATED, search.breach.reason
    if search.cap is not None:
        return INCOMPLETE, search.cap
    if unseen:
        return INCOMPLETE, f"there is no run in which {unseen[0]}"
    if search.cut_off and not (search.finished or search.system.forever):
        return INCOMPLETE, "every run is cut off at a bound"
    return HOLDS, None


def _counterexample(search: Search, scenario: Scenario, about: dict[str, Any]) -> Recording | None:
    if search.trace is None or search.breach is None:
        return None
    narrator = Narrator(scenario.regions, scenario.describe_word)
    places = locate(search.trace, search.system, search.limits)
    steps = (
        step._replace(kind="cut", value=None) if step.value is CUT_OFF else step for step in search.trace
    )
    moments = [narrator.moment(*step, place) for step, place in zip(steps, places, strict=True)]
    about = {**about, **search.breach._asdict(), "zeros": zeros(scenario.regions, scenario.describe_word)}
    about["initial"] = [
        [address, word, narrator.moment(0, "load", address, word, None).meaning]
        for address, word in enumerate(search.system.words)
        if word
    ]
    return Recording(about, scenario.regions, moments.__iter__)
