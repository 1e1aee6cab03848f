"""Which views a recorded run gets, and what its page says of it."""

from array import array
from collections.abc import Iterable, Iterator

from shmcons.catalogue.binary_words import describe_word
from shmcons.protocols.binary.registry import BUILT_IN
from shmcons.registers.entries import ADDRESS_SHIFT, TIME_SHIFT
from shmcons.render.listing import heading
from shmcons.render.page.document import BAD, PLAIN, Page
from shmcons.render.page.heat import Traces, heat_view
from shmcons.render.page.steps import is_small, steps_view
from shmcons.traces.contention import measure
from shmcons.traces.moments import WORD_KINDS, Narrator, zeros
from shmcons.traces.replay import Moment
from shmcons.traces.transcript import Transcript

_ACCESSES = ("load", "store", "buffer", "atomic")


def of_recording(recording: Transcript) -> Page:
    about, regions = recording.about, recording.regions
    if "broken" in about:
        return Page(heading(recording), BAD, [], steps_view(recording))
    traces, steps = _traces(recording.moments(), about["procs"]), None
    work = sum(map(len, traces.entries))
    if is_small(about["procs"], work):
        steps = steps_view(_decoded(recording) if about["protocol"] in BUILT_IN else recording)
    contention = measure(traces.entries, traces.entered, regions[-1].stop if regions else 0)
    kills = sum(kind == "kill" for _, kind, _ in traces.endings)
    facts = [f"{kills:,} killed"] * bool(kills) + [f"work {work:,}"]
    heat = heat_view(regions, traces, contention, is_real=False)
    return Page(heading(recording), PLAIN, ["; ".join(facts)], steps, heat)


def _decoded(recording: Transcript) -> Transcript:
    """A file of version 1 has no meanings of its own."""
    narrator = Narrator(recording.regions, describe_word)

    def moments() -> Iterator[Moment]:
        for each in recording.moments():
            yield narrator.moment(*each[:5]) if each.kind in WORD_KINDS else each

    about = {**recording.about, "zeros": zeros(recording.regions, describe_word)}
    return Transcript(about, recording.regions, moments)


def _traces(moments: Iterable[Moment], procs: int) -> Traces:
    """As the simulator would have traced them."""
    holders: dict[int, array[int]] = {}
    traces, now = Traces([], [], [], [], procs), 0
    for seat, kind, address, *_ in moments:
        if kind == "start":
            holders.pop(seat, None)
        elif kind in ("kill", "decide", "return"):
            traces.endings.append((now, kind, seat))
        elif kind in _ACCESSES:
            if seat not in holders:
                holders[seat] = array("q")
                traces.entries.append(holders[seat])
                traces.seats.append(seat)
                traces.entered.append(now)
            now += 1
            holders[seat].append(now << TIME_SHIFT | address << ADDRESS_SHIFT | (kind != "load"))
    return traces
