"""What a scheduler is, and all that it may know."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from shmcons.registers.layout import Region

LOAD, STORE, FENCE = "load", "store", "fence"


@dataclass(slots=True)
class View:
    """The paper's value-oblivious view: the code, the inputs and each pending access, never a value.

    The simulator updates the lists in place. Those that are per process are indexed by seat.
    """

    inputs: Sequence[int]
    regions: Sequence[Region]
    random: Random
    """The scheduler's own randomness, from the run's seed."""
    runnable: list[int]
    """The seats that have a pending step, in order."""
    kind: list[str | None]
    """'load', 'store', 'fence' (only over a non-empty store buffer), or None once the seat is done."""
    address: list[int]
    buffered: list[int]
    """Under TSO, the seats whose store buffers are not empty."""


class Scheduler:
    """Decides who steps next. Override `pick`, and `start` and `drain` if need be."""

    view: View

    def start(self) -> None:
        """Called once a run, when `self.view` shows each process's first step."""

    def pick(self) -> int:
        """The runnable seat whose pending step happens now."""
        raise NotImplementedError

    def drain(self) -> int | None:
        """Under TSO, a buffered seat whose oldest store lands now. Asked before each step until None."""
        draw = int(8 * len(self.view.buffered) * self.view.random.random())
        return self.view.buffered[draw] if draw < len(self.view.buffered) else None


class SeesValues(Scheduler):
    """Outside the paper's model: the simulator also shows it the word of each pending store."""

    word: list[int]
