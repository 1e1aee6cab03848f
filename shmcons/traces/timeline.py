"""Which stage each process was in, and when, as the addresses in its trace tell."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from shmcons.registers.layout import Region
from shmcons.traces.attempts import Attempt
from shmcons.traces.contention import decode


class Span(NamedTuple):
    stage: str
    start: int
    stop: int


def stages(regions: Sequence[Region]) -> list[str]:
    return list(dict.fromkeys(region.stage for region in regions))


def spans(attempt: Attempt, trace: Any, regions: Sequence[Region]) -> list[Span]:
    """A stage lasts from the process's first store in it. Loads would mislead: exit probes look ahead."""
    names = stages(regions)
    times, addresses, is_store = decode(trace)
    if not len(times):
        return []
    region = np.searchsorted([region.start for region in regions], addresses[is_store == 1], "right") - 1
    stage = np.concatenate(([0], np.array([names.index(each.stage) for each in regions])[region]))
    starts = np.concatenate(([attempt.entered], times[is_store == 1]))
    changes = np.flatnonzero(np.diff(stage, prepend=-1))
    stops = [*starts[changes[1:]], max(times[-1], attempt.left)]
    return [
        Span(names[stage[at]], int(starts[at]), int(stop)) for at, stop in zip(changes, stops, strict=True)
    ]
