"""Which views a report, a recording or a check gets, and what its page says of them."""

from array import array
from collections.abc import Iterable, Iterator, Sequence

from shmcons.lab.check import HOLDS, CheckResult, overall
from shmcons.lab.recording import Recording
from shmcons.lab.report import REAL, Report, shortcoming
from shmcons.live.kept_words import MOST_PROCS, MOST_STEPS
from shmcons.measures.contention import measure
from shmcons.protocols.binary.registry import BUILT_IN
from shmcons.protocols.binary_words import describe_word
from shmcons.registers.entries import ADDRESS_SHIFT, TIME_SHIFT
from shmcons.report.check import as_text
from shmcons.report.page.document import BAD, GOOD, PLAIN, Page
from shmcons.report.page.heat import Traces, heat_view
from shmcons.report.page.steps import steps_view
from shmcons.report.recording import heading
from shmcons.report.run import circumstances, verdict
from shmcons.sim.moments import WORD_KINDS, Narrator, zeros
from shmcons.sim.replay import Moment

_ACCESSES = ("load", "store", "buffer", "atomic")
_BY_THE_CLOCK = (
    "Each process read the clock just before each access, and this is the order of those readings. Accesses "
    "may have taken effect in another. A real trace shows no store buffers, fences, draws or source lines."
)
_NOT_REPEATED = (
    "The words are unknown, since this run did not repeat from its seed. To keep them, simulate it with "
    "save= and replay that file."
)


def of_report(report: Report) -> Page:
    evidence, is_real = report.evidence, report.schedule == REAL
    outcome = evidence.outcome
    if outcome.traces is None or evidence.contention is None:
        raise ValueError("a page shows the trace, and this report has none; run it again with trace=True")
    lines, steps = [circumstances(report), *filter(None, [report.warning])], None
    if evidence.retell and evidence.describe_word and _is_small(report.procs, report.work):
        moments = evidence.retell()
        has_words = all(each.value is not None for each in moments if each.kind in WORD_KINDS)
        about = {"procs": report.procs, "zeros": zeros(evidence.regions, evidence.describe_word)}
        steps = steps_view(Recording(about, evidence.regions, moments.__iter__), is_ordered=not is_real)
        steps["note"] = _BY_THE_CLOCK if is_real else "" if has_words else _NOT_REPEATED
    seats, entered = [each.seat for each in outcome.attempts], [each.entered for each in outcome.attempts]
    heat = heat_view(evidence.regions, Traces(outcome.traces, seats, entered), evidence.contention, is_real)
    return Page(verdict(report), BAD if report.violation or shortcoming(report) else GOOD, lines, steps, heat)


def of_recording(recording: Recording) -> Page:
    about, regions = recording.about, recording.regions
    if "broken" in about:
        return Page(heading(recording), BAD, [], steps_view(recording))
    traces, steps = _traces(recording.moments()), None
    if _is_small(about["procs"], sum(map(len, traces.entries))):
        steps = steps_view(_decoded(recording) if about["protocol"] in BUILT_IN else recording)
    contention = measure(traces.entries, traces.entered, regions[-1].stop if regions else 0)
    return Page(heading(recording), PLAIN, [], steps, heat_view(regions, traces, contention, is_real=False))


def of_checks(results: Sequence[CheckResult]) -> Page:
    if (last := results[-1]).counterexample is not None:
        subject = f"{last.part}, {last.procs} processes, memory {last.memory}"
        return Page(f"Violated: {last.reason}.", BAD, [subject], steps_view(last.counterexample))
    title, *details = filter(None, as_text(results).split("\n"))
    searched = [
        f"{each.part}, {each.procs} processes, memory {each.memory}: {each.verdict}" for each in results
    ]
    return Page(title, GOOD if overall(results) == HOLDS else PLAIN, [*details, *searched])


def _is_small(procs: int, accesses: int) -> bool:
    return procs <= MOST_PROCS and accesses <= MOST_STEPS


def _decoded(recording: Recording) -> Recording:
    """A file of version 1 has no meanings of its own."""
    narrator = Narrator(recording.regions, describe_word)

    def moments() -> Iterator[Moment]:
        for each in recording.moments():
            yield narrator.moment(*each[:5]) if each.kind in WORD_KINDS else each

    about = {**recording.about, "zeros": zeros(recording.regions, describe_word)}
    return Recording(about, recording.regions, moments)


def _traces(moments: Iterable[Moment]) -> Traces:
    """As the simulator would have traced them."""
    holders: dict[int, array[int]] = {}
    traces, now = Traces([], [], []), 0
    for seat, kind, address, *_ in moments:
        if kind == "start":
            holders.pop(seat, None)
        elif kind in _ACCESSES:
            if seat not in holders:
                holders[seat] = array("q")
                for column, item in zip(traces, (holders[seat], seat, now), strict=True):
                    column.append(item)
            now += 1
            holders[seat].append(now << TIME_SHIFT | address << ADDRESS_SHIFT | (kind != "load"))
    return traces
