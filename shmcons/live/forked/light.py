"""Light workers, which run a compiled protocol and no Python. This is light.pyx's interpreted fallback.

A forked Python copies each page on which it changes a reference count, over a megabyte in all. So the
launcher prepares everything, and a light worker runs only C. It serves one run, and is then killed.
An unbuilt checkout has no compiled protocol, and so never forks one.
"""

from collections.abc import Callable, Sequence
from typing import Any

from shmcons.live.tracer import Tracer
from shmcons.registers.port import Port, Proposer
from shmcons.traces.attempts import Entrant


class LightWorker:
    def __init__(
        self,
        index: int,
        entrant: Entrant,
        job: Any,
        channels: Any,
        proposer: Proposer,
        tracer: Tracer,
        rooms: Sequence[tuple[Port, int, int]],
        on_error: Callable[[int, BaseException], object],
    ) -> None:
        """Each of `rooms` is a port that will be given this offset and length of the file of traces."""

    def fork(self) -> int:
        """Its pid. Only for a process with one thread."""
        raise NotImplementedError("only the compiled engine has light workers")
