"""The result of one run, real or simulated."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from shmcons.errors import Error, IncompleteError, ViolationError
from shmcons.measures import safety
from shmcons.measures.attempts import Outcome
from shmcons.measures.contention import Contention, Counts, measure
from shmcons.protocols.binary.registry import Instance
from shmcons.registers.layout import register_name

REAL = "os"  # the name of the real scheduler, among the simulated ones


@dataclass(frozen=True)
class Report:
    """The public fields are the keys of the JSON; docs/reference.md describes them."""

    procs: int
    protocol: str
    engine: str
    schedule: str
    seed: int
    inputs: list[int]
    decisions: list[int | None]
    value: int | None
    violation: str | None
    incomplete: str | None
    warning: str | None
    fallbacks: int
    seconds: float
    work: int
    hotness: int | None
    hot_spot: int | None
    contention_cost: int | None
    overlap: int
    regions: dict[str, dict[str, int | None]] = field(repr=False)
    attempts: list[dict[str, Any]] = field(repr=False)
    constants: dict[str, int] = field(repr=False)
    _instance: Instance = field(repr=False, compare=False)
    _outcome: Outcome = field(repr=False, compare=False)
    _contention: Contention | None = field(repr=False, compare=False)

    @cached_property
    def accesses(self) -> dict[str, Counts] | None:
        """Loads plus stores of each register, by region and in the region's shape; None without a trace."""
        if self._contention is None:
            return None
        total = self._contention.loads + self._contention.stores
        return {
            each.name: total[each.start : each.stop].reshape(each.shape) for each in self._instance.regions
        }

    def to_dict(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self) if not each.name.startswith("_")}

    def __getstate__(self) -> dict[str, Any]:
        """A pickle keeps the measures, and drops the protocol object and the raw traces."""
        return {
            **vars(self),
            "_instance": self._instance._replace(propose=None),  # type: ignore[arg-type]
            "_outcome": self._outcome._replace(traces=None),
        }


def make_report(instance: Instance, seed: int, schedule: str, outcome: Outcome) -> Report:
    attempts, contention = outcome.attempts, None
    if outcome.traces is not None:
        contention = measure(outcome.traces, [attempt.entered for attempt in attempts], instance.words)
    decisions: list[int | None] = [None] * instance.procs
    inputs: dict[int, int] = {}
    for attempt in attempts:
        inputs.setdefault(attempt.seat, attempt.input)
        if attempt.decision is not None:
            decisions[attempt.seat] = attempt.decision
    violation = safety.find_violation(attempts)
    whole_block = _summarise(contention, 0, instance.words)
    return Report(
        procs=instance.procs,
        protocol=instance.name,
        engine=instance.engine,
        schedule=schedule,
        seed=seed,
        inputs=[inputs[seat] for seat in range(instance.procs)],
        decisions=decisions,
        value=None if violation else next((bit for bit in decisions if bit is not None), None),
        violation=violation,
        incomplete=safety.find_failure(attempts) or outcome.shortfall,
        warning=outcome.warning,
        fallbacks=sum(attempt.fell_back for attempt in attempts),
        seconds=outcome.seconds,
        work=sum(attempt.steps for attempt in attempts),
        hotness=whole_block["hotness"],
        hot_spot=whole_block["hot_spot"],
        contention_cost=None if contention is None else contention.cost,
        overlap=safety.overlap(attempts),
        regions={each.name: _summarise(contention, each.start, each.stop) for each in instance.regions},
        attempts=[
            {
                key: getattr(attempt, key)
                for key in ("seat", "input", "fault", "decision", "steps", "fell_back")
            }
            for attempt in attempts
        ],
        constants=dict(instance.constants),
        _instance=instance,
        _outcome=outcome,
        _contention=contention,
    )


def shortcoming(report: Report) -> str | None:
    """Why a survivor did not decide, if one did not. Measures that are merely incomplete pass."""
    attempts = report._outcome.attempts
    lost = any(each.hung or each.error or (each.decision is None and not each.fault) for each in attempts)
    if lost or report._outcome.timed_out or all(each.decision is None for each in attempts):
        return report.incomplete or "no process decided"
    return None


def vouch_for(report: Report) -> Report:
    """Raise unless every survivor decided, safely."""
    error: Error
    if report.violation:
        error = ViolationError(report.violation)
    elif cause := shortcoming(report):
        error = IncompleteError(cause)
    else:
        return report
    error.report = report
    raise error


def is_mixed(report: Report) -> bool:
    """Whether some decided by the exit and others through the fallback."""
    return len({each["fell_back"] for each in report.attempts if each["decision"] is not None}) == 2


def hottest(report: Report, count: int) -> list[tuple[str, int, int, int]]:
    """Name, loads, stores and hot spot of the most accessed registers."""
    if report._contention is None:
        return []
    loads, stores, hot_spots, _ = report._contention
    return [
        (
            register_name(report._instance.regions, int(at)),
            int(loads[at]),
            int(stores[at]),
            int(hot_spots[at]),
        )
        for at in np.argsort(-(loads + stores), kind="stable")[:count]
        if loads[at] + stores[at]
    ]


def _summarise(contention: Contention | None, start: int, stop: int) -> dict[str, int | None]:
    if contention is None:
        return {"registers": stop - start, **dict.fromkeys(("loads", "stores", "hotness", "hot_spot"))}
    loads, stores = contention.loads[start:stop], contention.stores[start:stop]
    return {
        "registers": stop - start,
        "loads": int(loads.sum()),
        "stores": int(stores.sum()),
        "hotness": int((loads + stores).max(initial=0)),
        "hot_spot": int(contention.hot_spots[start:stop].max(initial=0)),
    }
