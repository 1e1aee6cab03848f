"""What the launcher is asked to run, and what it answers."""

import mmap
from typing import Any, NamedTuple

from shmcons.live.shipping import Parcel
from shmcons.protocols.binary.constants import Constants
from shmcons.traces.attempts import Entrant, Outcome
from shmcons.traces.kept_words import ROOM_BYTES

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
    keeps_words: bool = False

    def niceness(self, entrant: Entrant) -> int:
        return entrant.seed % 20 if self.nice else 0

    def trace_bytes(self) -> int:
        """The room for each attempt in the sparse file of traces."""
        pages = -(-8 * min(self.trace_limit, _LONGEST_TRACE) // mmap.PAGESIZE)
        return pages * mmap.PAGESIZE + self.word_bytes()

    def word_bytes(self) -> int:
        """How much of that room, at its end, is for kept words."""
        return ROOM_BYTES * self.keeps_words

    def words_offset(self, place: int) -> int:
        return (place + 1) * self.trace_bytes() - self.word_bytes()


class Finished(NamedTuple):
    outcome: Outcome
    places: list[int]
    """Each attempt's place in the files of traces and of notes."""
    is_traced: bool
    notes: list[int]
    """How many bytes of notes each attempt has left."""
    asynchrony: dict[str, Any] | None
    words: list[bytes] | None = None
    """Each attempt's kept words, if the run was small."""
