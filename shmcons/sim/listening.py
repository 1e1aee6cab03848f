"""The base of schedulers that are told of every event in a run."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from shmcons.sim.scheduler import Scheduler

Cast = tuple[str, Sequence[Hashable]]  # an algorithm's name, and each seat's input


class Listening(Scheduler):
    """It is told of every event, values and draws included."""

    def listen(self, cast: Cast, is_plain: bool) -> Callable[[int, str, int, Any], object]:
        """Called before a run. A plain one has neither store buffers nor faults."""
        raise NotImplementedError
