"""The messages between a caller and its launcher: the job that describes a run, and the answer."""

from typing import Any, NamedTuple

from shmcons.live.serialisation import Serialised
from shmcons.protocols.binary.constants import Constants
from shmcons.traces.attempts import Entrant, Outcome

PROGRESS, ANSWER, FAILURE = range(3)  # the kinds of message that the launcher sends


class Job(NamedTuple):
    protocol: Serialised
    procs: int
    constants: Constants
    yield_every: int
    trace_limit: int
    """The most steps traced over all processes; 0 for no trace."""
    cpus: frozenset[int]
    """Empty on a system that cannot pin a process."""
    hogs: int
    nice: bool
    resume: bool
    timeout: float
    timeliness: bool
    keeps_words: bool = False

    def niceness(self, entrant: Entrant) -> int:
        return entrant.seed % 20 if self.nice else 0


class Extent(NamedTuple):
    """A trace that the caller reads from the file of traces, which is quicker than through the pipe."""

    length: int
    offset: int


class Finished(NamedTuple):
    """Each list has an item for each of the outcome's attempts."""

    outcome: Outcome
    notes: list[bytes]
    """Its pickled events and result. The client moves them into the outcome, and the traces too."""
    traces: list[bytes | Extent] | None
    words: list[bytes] | None
    """Its kept words, if the run was small."""
    asynchrony: dict[str, Any] | None
