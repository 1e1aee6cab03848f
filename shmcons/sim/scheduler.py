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
    """'load', 'store', 'fence' (only over a non-empty store buffer), or None if done or blocked."""
    address: list[int]
    buffered: list[int]
    """Under TSO, the seats whose store buffers are not empty."""


class Scheduler:
    """Decides who steps next. Override `pick`, and `start` and `drain` if need be."""

    view: View
    warning: str | None = None
    """Set it to say, on the screen and in the report, that this schedule cannot act on the protocol."""

    def start(self) -> None:
        """Called once a run, when `self.view` shows each process's first step."""

    def pick(self) -> int:
        """The runnable seat whose pending step happens now."""
        raise NotImplementedError

    def wake(self, seat: int) -> None:
        """A seat that was blocked in `wait_until` is runnable again."""

    def drain(self) -> int | None:
        """Under TSO, a buffered seat whose oldest store lands now. Asked before each step until None."""
        draw = int(8 * len(self.view.buffered) * self.view.random.random())
        return self.view.buffered[draw] if draw < len(self.view.buffered) else None


class SeesValues(Scheduler):
    """Outside the paper's model: the simulator also shows it values."""

    word: list[int]
    """By seat: the word of its pending store."""
    memory: Sequence[int]
    """By address: the word that is in memory now."""
