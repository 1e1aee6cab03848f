"""The page of a counterexample or a replay file: which views it gets, and what its header says."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any

from shmcons.catalogue.binary_words import describe_word
from shmcons.protocols.binary.registry import BUILT_IN
from shmcons.registers.entries import ADDRESS_SHIFT, TIME_SHIFT
from shmcons.render.listing import heading
from shmcons.render.page.document import BAD, GOOD, PLAIN, Page, View
from shmcons.render.page.heat import Traces, heat_view
from shmcons.render.page.steps import is_small, steps_view
from shmcons.traces.attempts import KILL, RESTART
from shmcons.traces.contention import measure
from shmcons.traces.replay import RecordedStep
from shmcons.traces.steps import ACCESS_KINDS, WORD_KINDS, Narrator, zeros
from shmcons.traces.transcript import Transcript


def of_recording(recording: Transcript) -> Page:
    about, regions = recording.about, recording.regions
    if "broken" in about:
        return Page(heading(recording), BAD, [], steps_view(recording))
    traces, steps = _traces(recording.with_lock_accesses(), about["procs"]), None
    work, summary = sum(map(len, traces.entries)), about.get("summary")
    if is_small(about["procs"], work):
        shown = _decoded(recording) if about["protocol"] in BUILT_IN else recording
        steps = steps_view(
            Transcript(shown.about | (summary["breach"] if summary else {}), regions, shown.recorded_steps)
        )
    contention = measure(traces.entries, traces.arrived, regions[-1].stop if regions else 0)
    traces = traces._replace(ticks=list(accumulate(about.get("ticks", ()))))
    heat = heat_view(regions, traces, contention, is_real=False)
    if summary:
        return summed_up(
            summary, heading(recording), work, int(contention.hot_spots.max(initial=0)), steps, heat
        )
    faults = Counter(kind for _, kind, _ in traces.marks)
    facts = [f"{faults[fault]:,} {fault}ed" for fault in (KILL, RESTART) if faults[fault]]
    return Page(heading(recording), PLAIN, ["; ".join([*facts, f"work {work:,}"])], steps, heat)


def summed_up(
    summary: dict[str, Any], subject: str, work: int, hot_spot: int, steps: View, heat: View
) -> Page:
    """`summary` is as runs/page.py makes it."""
    facts = "; ".join([*summary["facts"], f"work {work:,}", f"hot spot {hot_spot:,}"])
    tone = GOOD if summary["is_good"] else BAD
    return Page(summary["verdict"], tone, [subject, facts, *summary["remarks"]], steps, heat)


def _decoded(recording: Transcript) -> Transcript:
    """A file of version 1 has no meanings of its own."""
    narrator = Narrator(recording.regions, describe_word)

    def recorded_steps() -> Iterator[RecordedStep]:
        for each in recording.recorded_steps():
            yield narrator.step(*each[:5]) if each.kind in WORD_KINDS else each

    about = {**recording.about, "zeros": zeros(recording.regions, describe_word)}
    return Transcript(about, recording.regions, recorded_steps)


def _traces(recorded_steps: Iterable[RecordedStep], procs: int) -> Traces:
    """As the simulator would have traced them."""
    holders: dict[int, array[int]] = {}
    arrivals: dict[int, int] = {}
    kills: dict[int, int] = {}  # by seat: where in the marks its holder was killed
    traces, now = Traces([], [], [], [], procs), 0
    for seat, kind, address, *_ in recorded_steps:
        if kind == "start":
            holders.pop(seat, None)
            arrivals[seat] = now
            if (killed := kills.pop(seat, None)) is not None:
                traces.marks[killed] = traces.marks[killed][0], RESTART, seat
        elif kind in (KILL, "decide", "return"):
            if kind == KILL:
                kills[seat] = len(traces.marks)
            traces.marks.append((now, kind, seat))
        elif kind in ACCESS_KINDS:
            if seat not in holders:
                holders[seat] = array("q")
                traces.entries.append(holders[seat])
                traces.seats.append(seat)
                traces.arrived.append(arrivals.get(seat, 0))
            now += 1
            holders[seat].append(now << TIME_SHIFT | address << ADDRESS_SHIFT | (kind != "load"))
    return traces
