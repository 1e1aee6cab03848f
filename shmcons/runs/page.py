"""The page of a real or simulated run: which views it gets, and what its header says."""

from collections.abc import Iterator
from typing import Any

from shmcons.render.page.document import Page
from shmcons.render.page.heat import Traces, heat_view
from shmcons.render.page.recorded import summed_up
from shmcons.render.page.steps import is_small, steps_view
from shmcons.runs.facts import REAL, RunFacts, shortcoming
from shmcons.runs.view import circumstances, timing_of, verdict, what_happened
from shmcons.traces.attempts import STOP
from shmcons.traces.steps import WORD_KINDS, opening
from shmcons.traces.traced import resumed_at
from shmcons.traces.transcript import Transcript

_BY_THE_CLOCK = (
    "Each process read the clock just before each access, and this is the order of those readings. Accesses "
    "may have taken effect in another. A real trace shows no store buffers, fences, draws or source lines."
)
_NOT_REPEATED = (
    "The words are unknown, since this run did not repeat from its seed. To keep them, simulate it with "
    "save= and replay that file."
)


def of_report(report: RunFacts) -> Page:
    evidence, is_real = report.evidence, report.schedule == REAL
    outcome = evidence.outcome
    if outcome.traces is None or evidence.contention is None:
        raise ValueError("a page shows the trace, and this report has none; run it again with trace=True")
    steps = None
    if evidence.retell and evidence.describe_word and is_small(report.procs, report.work):
        recorded_steps = evidence.retell()
        has_words = all(each.value is not None for each in recorded_steps if each.kind in WORD_KINDS)
        about = {"procs": report.procs, **opening(evidence.regions, evidence.describe_word)}
        about |= evidence.breach._asdict() if evidence.breach else {}
        steps = steps_view(
            Transcript(about, evidence.regions, recorded_steps.__iter__), is_ordered=not is_real
        )
        steps["note"] = _BY_THE_CLOCK if is_real else "" if has_words else _NOT_REPEATED
    seats, arrived = [each.seat for each in outcome.attempts], [each.arrived for each in outcome.attempts]
    traces = Traces(outcome.traces, seats, arrived, sorted(_marks(report)), report.procs, outcome.ticks)
    heat = heat_view(evidence.regions, traces, evidence.contention, is_real)
    return summed_up(summary(report), circumstances(report), report.work, report.hot_spot or 0, steps, heat)


def summary(report: RunFacts) -> dict[str, Any]:
    """What a page's header says that the steps alone do not. A replay file keeps it (docs/formats.md)."""
    breach = report.evidence.breach
    return {
        "verdict": verdict(report),
        "is_good": not (report.violation or shortcoming(report)),
        "facts": what_happened(report),
        "remarks": list(filter(None, [timing_of(report), report.warning])),
        "breach": breach._asdict() if breach else {},
    }


def _marks(report: RunFacts) -> Iterator[tuple[int, str, int]]:
    outcome = report.evidence.outcome
    for attempt, trace in zip(outcome.attempts, outcome.traces or (), strict=True):
        if attempt.fault:
            yield attempt.struck, attempt.fault, attempt.seat
        if attempt.fault == STOP and (resumed := resumed_at(attempt, trace)) is not None:
            yield resumed, "resume", attempt.seat
        if attempt.returned:
            yield attempt.left, "decide" if report.evidence.is_on_a_bit else "return", attempt.seat
