"""What the launcher is asked to run, and what it answers."""

import mmap
from typing import Any, NamedTuple

from shmcons.live.shipping import Parcel
from shmcons.measures.attempts import Outcome
from shmcons.protocols.binary.constants import Constants

PROGRESS, ANSWER, FAILURE = range(3)  # the kinds of message that the launcher sends

_LONGEST_TRACE = 1 << 25  # steps; each worker maps this much address space


class Job(NamedTuple):
    protocol: Parcel
    procs: int
    constants: Constants
    yield_every: int
    trace_limit: int
    """The most steps traced over all processes; 0 for no trace."""
    cpus: frozenset[int]
    hogs: int
    nice: bool
    resume: bool
    timeout: float
    timeliness: bool

    def trace_bytes(self) -> int:
        """The room for each attempt in the sparse file of traces."""
        pages = -(-8 * min(self.trace_limit, _LONGEST_TRACE) // mmap.PAGESIZE)
        return pages * mmap.PAGESIZE


class Finished(NamedTuple):
    outcome: Outcome
    places: list[int]
    """Each attempt's place in the files of traces and of notes."""
    is_traced: bool
    notes: list[int]
    """How many bytes of notes each attempt has left."""
    asynchrony: dict[str, Any] | None
