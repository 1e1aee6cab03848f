"""The result of one run, real or simulated."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shmcons.algorithms.events import INVOKE, RESPOND, Event
from shmcons.algorithms.setup import Setup
from shmcons.catalogue.setups import is_on_a_bit
from shmcons.errors import Error, IncompleteError, ViolationError
from shmcons.files import AnyPath
from shmcons.registers.layout import Region, register_name
from shmcons.render.viewable import Viewable
from shmcons.traces import safety
from shmcons.traces.attempts import Attempt, Outcome
from shmcons.traces.moments import DescribeWord
from shmcons.traces.replay import Moment

if TYPE_CHECKING:  # an untraced run needs no numpy, whose import would take longer than a small run
    import numpy as np
    from matplotlib.figure import Figure
    from numpy.typing import NDArray

    from shmcons.render.page.document import Page
    from shmcons.traces.contention import Contention, Counts

REAL = "os"  # the name of the real scheduler, among the simulated ones


@dataclass(frozen=True)
class Evidence:
    """What a report was made from, for plots and for the files that keep a failure."""

    regions: tuple[Region, ...]
    outcome: Outcome
    contention: "Contention | None"
    is_on_a_bit: bool
    is_built_in: bool
    describe_word: DescribeWord | None
    retell: Callable[[], list[Moment]] | None
    """Gives the run step by step, which takes time."""


@dataclass(frozen=True)
class Report(Viewable):
    """The fields up to `evidence` are the keys of the JSON; docs/guide.md describes them."""

    procs: int
    protocol: str
    engine: str
    schedule: str
    seed: int
    inputs: list[int]
    decisions: list[int | None]
    value: int | None
    results: list[Any]
    violation: str | None
    broken: str | None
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
    events: list[dict[str, Any]] = field(repr=False)
    constants: dict[str, int] = field(repr=False)
    evidence: Evidence = field(repr=False, compare=False)

    @cached_property
    def accesses(self) -> "dict[str, Counts] | None":
        """Loads plus stores of each register, by region and in the region's shape; None without a trace."""
        contention = self.evidence.contention
        return None if contention is None else self._by_region(contention.loads + contention.stores)

    @cached_property
    def memory(self) -> "dict[str, NDArray[np.uint64]]":
        """The final words, by region and in the region's shape."""
        import numpy as np

        return self._by_region(np.frombuffer(self.evidence.outcome.memory, np.uint64))

    def plot(self, path: AnyPath | None = None) -> "Figure":
        """Draw a heat map of the registers and a timeline of the processes, and save it if given a path."""
        from shmcons.runs.plot import draw

        return draw(self, None if path is None else Path(path).expanduser())

    def to_dict(self) -> dict[str, Any]:
        document = {each.name: getattr(self, each.name) for each in fields(self) if each.name != "evidence"}
        return {**document, **{key: plain(document[key]) for key in ("results", "attempts", "events")}}

    def __getstate__(self) -> dict[str, Any]:
        """A pickle keeps the measures, and drops the raw traces."""
        outcome = self.evidence.outcome._replace(traces=None)
        return {
            **vars(self),
            "evidence": replace(self.evidence, outcome=outcome, describe_word=None, retell=None),
        }

    def _page(self) -> "Page":
        from shmcons.runs.page import of_report

        return of_report(self)

    def _repr_html_(self) -> str | None:
        return None if self.evidence.outcome.traces is None else super()._repr_html_()

    def _by_region(self, words: Any) -> dict[str, Any]:
        return {
            each.name: words[each.start : each.stop].reshape(each.shape) for each in self.evidence.regions
        }


def make_report(
    setup: Setup, seed: int, schedule: str, outcome: Outcome, retell: Callable[[], list[Moment]] | None = None
) -> Report:
    attempts, contention, on_a_bit = outcome.attempts, _measure(setup, schedule, outcome), is_on_a_bit(setup)
    results: list[Any] = [None] * setup.procs
    inputs: dict[int, int] = {}
    for attempt in attempts:
        inputs.setdefault(attempt.seat, attempt.input)
        if attempt.returned:
            results[attempt.seat] = attempt.decision
    warning = outcome.warning
    try:
        breach = safety.find_breach(setup, outcome)
    except IncompleteError as error:
        breach, warning = None, str(error)
    decisions = list(results) if on_a_bit else [None] * setup.procs
    whole_block = _summarise(contention, 0, setup.words)
    return Report(
        procs=setup.procs,
        protocol=setup.name,
        engine=setup.engine,
        schedule=schedule,
        seed=seed,
        inputs=[inputs[seat] for seat in range(setup.procs)] if on_a_bit else [],
        decisions=decisions,
        value=None if breach else next((bit for bit in decisions if bit is not None), None),
        results=results,
        violation=breach.reason if breach else None,
        broken=breach.broken if breach else None,
        incomplete=safety.find_failure(attempts) or outcome.shortfall,
        warning=warning,
        fallbacks=sum(attempt.fell_back for attempt in attempts),
        seconds=outcome.seconds,
        work=sum(attempt.steps for attempt in attempts),
        hotness=whole_block["hotness"],
        hot_spot=whole_block["hot_spot"],
        contention_cost=None if contention is None else contention.cost,
        overlap=safety.overlap(attempts),
        regions={each.name: _summarise(contention, each.start, each.stop) for each in setup.regions},
        attempts=list(map(_listed, attempts)),
        events=_described(outcome.events),
        constants=dict(setup.constants),
        evidence=Evidence(
            setup.regions,
            outcome,
            contention,
            on_a_bit,
            setup.is_built_in,
            setup.algorithm.describe_word,
            retell,
        ),
    )


def _measure(setup: Setup, schedule: str, outcome: Outcome) -> "Contention | None":
    if outcome.traces is None:
        return None
    from shmcons.traces.contention import measure, measure_simulated

    if schedule == REAL:
        return measure(outcome.traces, [attempt.entered for attempt in outcome.attempts], setup.words)
    return measure_simulated(outcome.traces, setup.words)


def shortcoming(report: Report) -> str | None:
    """Why a survivor did not return, if one did not. Measures that are merely incomplete pass."""
    outcome = report.evidence.outcome
    lost = any(each.hung or each.error or not (each.returned or each.fault) for each in outcome.attempts)
    if lost or outcome.timed_out or not any(each.returned for each in outcome.attempts):
        return report.incomplete or "no process decided"
    return None


def vouch_for(report: Report) -> Report:
    """Raise unless every survivor returned, safely."""
    error: Error
    if report.violation:
        error = ViolationError(report.violation)
    elif cause := shortcoming(report):
        error = IncompleteError(cause)
    else:
        return report
    error.report = report
    raise error


def plain(value: Any) -> Any:
    """As JSON can hold it. What it cannot is given as its repr."""
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: plain(each) for key, each in value.items()}
    is_simple = (
        value is None or isinstance(value, int | str) or (isinstance(value, float) and math.isfinite(value))
    )
    return value if is_simple else repr(value)


def _listed(attempt: Attempt) -> dict[str, Any]:
    seat, given, fault, decision, steps, fell_back = attempt[:6]
    return {
        "seat": seat,
        "input": given,
        "fault": fault,
        "decision": decision,
        "steps": steps,
        "fell_back": fell_back,
    }


def _described(events: Sequence[Event]) -> list[dict[str, Any]]:
    described, operations = [], {}
    for time, seat, kind, detail in events:
        entry = {"time": time, "seat": seat, "kind": kind}
        if kind == INVOKE:
            operations[seat] = {"operation": detail.name, "arguments": detail.arguments.value}
        if kind in (INVOKE, RESPOND):
            entry |= operations[seat]
        described.append({**entry, "result": detail.value} if kind == RESPOND else entry)
    return described


def is_mixed(report: Report) -> bool:
    """Whether some decided by the exit and others through the fallback."""
    return len({each["fell_back"] for each in report.attempts if each["decision"] is not None}) == 2


def hottest(report: Report, count: int) -> list[tuple[str, int, int, int]]:
    """Name, loads, stores and hot spot of the most accessed registers."""
    if report.evidence.contention is None:
        return []
    loads, stores, hot_spots, _ = report.evidence.contention
    return [
        (
            register_name(report.evidence.regions, int(at)),
            int(loads[at]),
            int(stores[at]),
            int(hot_spots[at]),
        )
        for at in (-(loads + stores)).argsort(kind="stable")[:count]
        if loads[at] + stores[at]
    ]


def _summarise(contention: "Contention | None", start: int, stop: int) -> dict[str, int | None]:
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
