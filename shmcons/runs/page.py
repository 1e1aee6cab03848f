"""Which views a report gets, and what its page says of it."""

from collections.abc import Iterator

from shmcons.render.page.document import BAD, GOOD, Page
from shmcons.render.page.heat import Traces, heat_view
from shmcons.render.page.steps import is_small, steps_view
from shmcons.runs.facts import REAL, RunFacts, shortcoming
from shmcons.runs.view import circumstances, timing_of, verdict, what_happened
from shmcons.traces.attempts import STOP
from shmcons.traces.moments import WORD_KINDS, opening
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
    facts = "; ".join([*what_happened(report), f"work {report.work:,}", f"hot spot {report.hot_spot:,}"])
    lines, steps = [circumstances(report), facts, *filter(None, [timing_of(report), report.warning])], None
    if evidence.retell and evidence.describe_word and is_small(report.procs, report.work):
        moments = evidence.retell()
        has_words = all(each.value is not None for each in moments if each.kind in WORD_KINDS)
        about = {"procs": report.procs, **opening(evidence.regions, evidence.describe_word)}
        about |= evidence.breach._asdict() if evidence.breach else {}
        steps = steps_view(Transcript(about, evidence.regions, moments.__iter__), is_ordered=not is_real)
        steps["note"] = _BY_THE_CLOCK if is_real else "" if has_words else _NOT_REPEATED
    seats, entered = [each.seat for each in outcome.attempts], [each.entered for each in outcome.attempts]
    traces = Traces(outcome.traces, seats, entered, sorted(_endings(report)), report.procs)
    heat = heat_view(evidence.regions, traces, evidence.contention, is_real)
    return Page(verdict(report), BAD if report.violation or shortcoming(report) else GOOD, lines, steps, heat)


def _endings(report: RunFacts) -> Iterator[tuple[int, str, int]]:
    for attempt in report.evidence.outcome.attempts:
        if attempt.fault:
            yield attempt.struck, "stop" if attempt.fault == STOP else "kill", attempt.seat
        if attempt.returned:
            yield attempt.left, "decide" if report.evidence.is_on_a_bit else "return", attempt.seat
