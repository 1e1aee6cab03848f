"""Judges and measures a finished run, real or simulated, and makes its report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shmcons.algorithms.events import BLOCK, BLOCKING, ENTER, INVOKE, LEAVE, REACH, RESPOND, Event
from shmcons.algorithms.property_monitor import LINEARIZABILITY, Breach
from shmcons.algorithms.setup import Setup
from shmcons.catalogue.setups import is_on_a_bit
from shmcons.errors import Error, IncompleteError, ViolationError
from shmcons.files import AnyPath
from shmcons.registers.layout import LINE_WORDS, Region
from shmcons.render.viewable import Viewable
from shmcons.runs.facts import REAL, Evidence, RunFacts, shortcoming
from shmcons.traces import safety
from shmcons.traces.attempts import Attempt, Outcome
from shmcons.traces.blocking_steps import in_single_steps, primitives_in
from shmcons.traces.replay import RecordedStep
from shmcons.traces.surprises import unseen_store, wrapped_count

if TYPE_CHECKING:  # an untraced run needs no numpy, whose import would take longer than a small run
    from matplotlib.figure import Figure

    from shmcons.render.page.document import Page
    from shmcons.traces.contention import Contention

_STEPS_TO_RETELL = 20_000  # a longer run is not gone through again for a hint


@dataclass(frozen=True)
class Report(RunFacts, Viewable):
    """The facts of a run, able to draw themselves. docs/guide.md describes the fields."""

    def plot(self, path: AnyPath | None = None) -> "Figure":
        """Draw a heat map of the registers and a timeline of the processes, and save it if given a path."""
        from shmcons.runs.plot import draw

        return draw(self, None if path is None else Path(path).expanduser())

    def _page(self) -> "Page":
        from shmcons.runs.page import of_report

        return of_report(self)

    def _repr_html_(self) -> str | None:
        return None if self.evidence.outcome.traces is None else super()._repr_html_()


def make_report(
    setup: Setup,
    seed: int,
    schedule: str,
    outcome: Outcome,
    retell: Callable[[], list[RecordedStep]] | None = None,
) -> Report:
    attempts, contention, on_a_bit = outcome.attempts, _measure(setup, schedule, outcome), is_on_a_bit(setup)
    results: list[Any] = [None] * setup.procs
    inputs: dict[int, int] = {}
    for attempt in attempts:
        inputs.setdefault(attempt.seat, attempt.input)
        if attempt.returned:
            results[attempt.seat] = attempt.decision
    failure, unjudged = safety.find_failure(attempts), None
    try:
        breach = safety.find_breach(setup, outcome)
    except IncompleteError as error:
        breach, unjudged = None, str(error)
    idleness = None if breach or failure or outcome.timed_out else safety.find_idleness(setup, outcome)
    if (
        breach
        and retell
        and not setup.is_built_in
        and sum(each.steps for each in attempts) <= _STEPS_TO_RETELL
    ):
        breach = _explained(breach, setup, schedule, outcome, retell)
    decisions = list(results) if on_a_bit else [None] * setup.procs
    whole_block = _summarise(contention, 0, setup.words)
    time, latencies, misses = outcome.timing or (None, None, None)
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
        incomplete=failure or unjudged or idleness or outcome.shortfall,
        warning=outcome.warning,
        fallbacks=sum(attempt.fell_back for attempt in attempts),
        seconds=outcome.seconds,
        work=sum(attempt.steps for attempt in attempts),
        hotness=whole_block["hotness"],
        hot_spot=whole_block["hot_spot"],
        contention_cost=None if contention is None else contention.cost,
        line_hot_spot=whole_block["line_hot_spot"],
        overlap=safety.overlap(attempts),
        time=time,
        misses=misses,
        latencies=latencies,
        regions={
            each.name: {"registers": each.size, **_summarise(contention, each.start, each.stop)}
            for each in setup.regions
        },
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
            retell and partial(_retold, setup.regions, retell),
            breach,
            is_unjudged=bool(unjudged or idleness),
            is_idle=bool(idleness),
        ),
    )


def _retold(regions: Sequence[Region], retell: Callable[[], list[RecordedStep]]) -> list[RecordedStep]:
    return list(in_single_steps(retell(), regions, primitives_in(regions)))


def _explained(
    breach: Breach, setup: Setup, schedule: str, outcome: Outcome, retell: Callable[[], list[RecordedStep]]
) -> Breach:
    """With the usual surprises, if the run has any."""
    is_about_a_history = breach.broken == LINEARIZABILITY and schedule != REAL
    if outcome.traces is None or not (setup.algorithm.atomics or is_about_a_history):
        return breach
    recorded_steps = retell()
    unseen = unseen_store(recorded_steps, setup.regions) if is_about_a_history else None
    remarks = breach.reason, wrapped_count(recorded_steps, setup.regions), unseen and f"in this run, {unseen}"
    return breach._replace(reason="; ".join(filter(None, remarks)))


def _measure(setup: Setup, schedule: str, outcome: Outcome) -> "Contention | None":
    if outcome.traces is None:
        return None
    from shmcons.traces.contention import measure, measure_simulated

    arrivals = [attempt.arrived for attempt in outcome.attempts]
    return (measure if schedule == REAL else measure_simulated)(outcome.traces, arrivals, setup.words)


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
        if kind == BLOCK:  # which says only that an acquire comes next
            continue
        entry = {"time": time, "seat": seat, "kind": kind}
        if kind in (ENTER, LEAVE) and detail.name is not None:
            entry["name"] = detail.name
        if kind in BLOCKING:
            entry["name"] = detail.name
        if kind == REACH:
            entry["name"] = detail
        if kind == INVOKE:
            operations[seat] = {"operation": detail.name, "arguments": detail.arguments.value}
        if kind in (INVOKE, RESPOND):
            entry |= operations[seat]
        described.append({**entry, "result": detail.value} if kind == RESPOND else entry)
    return described


def _summarise(contention: "Contention | None", start: int, stop: int) -> dict[str, int | None]:
    if contention is None:
        return dict.fromkeys(("loads", "stores", "hotness", "hot_spot", "line_hot_spot"))
    loads, stores = contention.loads[start:stop], contention.stores[start:stop]
    cache_lines = slice(start // LINE_WORDS, -(-stop // LINE_WORDS))
    return {
        "loads": int(loads.sum()),
        "stores": int(stores.sum()),
        "hotness": int((loads + stores).max(initial=0)),
        "hot_spot": int(contention.hot_spots[start:stop].max(initial=0)),
        "line_hot_spot": int(contention.line_hot_spots[cache_lines].max(initial=0)),
    }
