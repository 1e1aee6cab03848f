"""What the launcher is asked to run, and what it answers."""

import mmap
from typing import Any, NamedTuple

from shmcons.measures.attempts import Outcome
from shmcons.protocols.binary.constants import Constants
from shmcons.protocols.binary.registry import Instance, build

PROGRESS, ANSWER, FAILURE = range(3)  # the kinds of message that the launcher sends

_LONGEST_TRACE = 1 << 25  # steps; each worker maps this much address space


class Job(NamedTuple):
    protocol: str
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

    def instance(self) -> Instance:
        return build(self.protocol, self.procs, self.constants)

    def trace_bytes(self) -> int:
        """The room for each attempt in the sparse file of traces."""
        pages = -(-8 * min(self.trace_limit, _LONGEST_TRACE) // mmap.PAGESIZE)
        return pages * mmap.PAGESIZE


class Finished(NamedTuple):
    outcome: Outcome
    traced: list[int] | None
    """Each attempt's place in the file of traces, if they are complete."""
    block_path: str
    asynchrony: dict[str, Any] | None
