"""Runs the exhaustive checks, and gives their results as data."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from shmcons.checker.graph import DRAW, RAISE
from shmcons.checker.search import Search
from shmcons.checker.system import Limits, Snapshot
from shmcons.checker.trace import Step
from shmcons.lab.checks.scenario import ANY, Check
from shmcons.measures.attempts import describe_error
from shmcons.registers.layout import Region, register_name
from shmcons.registers.memory_model import uses_store_buffers

HOLDS, INCOMPLETE, VIOLATED = "holds", "incomplete", "violated"


@dataclass(frozen=True)
class Result:
    """The fields are the keys of the JSON."""

    part: str
    procs: int
    size: str
    restarts: int | None
    """None for any number."""
    memory: str
    states: int
    seconds: float
    verdict: str
    reason: str | None
    sometimes: dict[str, bool]
    trace: list[dict[str, Any]] | None


def run_checks(
    checks: Sequence[Check],
    memories: Sequence[str],
    limits: Limits,
    progress: Callable[[str, float, float], object] = lambda label, done, total: None,
) -> Iterator[Result]:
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


def overall(results: Iterable[Result]) -> str:
    return max((result.verdict for result in results), key=(HOLDS, INCOMPLETE, VIOLATED).index)


def _run(check: Check, memory: str, limits: Limits, on_states: Callable[[int], object]) -> Result:
    began, scenario = time.perf_counter(), check.scenario(check.procs)
    unseen = dict(scenario.sometimes)

    def judge(snapshot: Snapshot) -> str | None:
        for name in [name for name, is_seen in unseen.items() if is_seen(snapshot)]:
            del unseen[name]
        return scenario.judge(snapshot)

    search = Search(scenario.system._replace(tso=uses_store_buffers(memory), folded=True), judge, limits)
    search.run(on_states)
    verdict, reason = _verdict(search, list(unseen))
    return Result(
        check.part,
        check.procs,
        check.size,
        None if scenario.system.restarts == ANY else int(scenario.system.restarts),
        memory,
        search.states,
        time.perf_counter() - began,
        verdict,
        reason,
        {name: name not in unseen for name in scenario.sometimes},
        None if search.trace is None else [_named(step, scenario.regions) for step in search.trace],
    )


def _verdict(search: Search, unseen: list[str]) -> tuple[str, str | None]:
    if search.error is not None:
        return VIOLATED, f"a process fails: {describe_error(search.error)}"
    if search.violation is not None:
        return VIOLATED, search.violation
    if search.cap is not None:
        return INCOMPLETE, search.cap
    if unseen:
        return INCOMPLETE, f"there is no run in which {unseen[0]}"
    return HOLDS, None


def _named(step: Step, regions: Sequence[Region]) -> dict[str, Any]:
    seat, kind, operand, value = step
    if kind == RAISE:
        value = type(value).__name__
    return {
        "seat": seat,
        "kind": kind,
        "register": None if operand is None or kind == DRAW else register_name(regions, operand),
        "bound": operand if kind == DRAW else None,
        "value": value if value is None or isinstance(value, int) else str(value),
    }
