"""The class that a scheduler extends, and the view of the run that it is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from shmcons.registers.layout import Region, register_name
from shmcons.sim.targets import addresses

LOAD, STORE, FENCE = "load", "store", "fence"
ATOMIC, EVENT = "atomic", "event"  # a read-modify-write; a step that touches no register
WRITES = (STORE, ATOMIC)
ACCESSES = (LOAD, *WRITES)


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
    """'load', 'store', 'atomic', 'event', 'fence' (over a non-empty buffer), or None if done or blocked."""
    address: list[int]
    buffered: list[int]
    """Under TSO, the seats whose store buffers are not empty."""

    def name(self, address: int) -> str:
        """Such as C[3][17]."""
        return register_name(self.regions, address)

    def addresses(self, target: str) -> list[int]:
        """Those of a register, or of a set of them such as C[3] or C[0-2][*]."""
        return addresses(self.regions, target)

    def pending_on(self, address: int) -> list[int]:
        """The seats whose pending step is an access to this register."""
        return [
            seat for seat in self.runnable if self.address[seat] == address and self.kind[seat] in ACCESSES
        ]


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

    def below(self, bound: int) -> int:
        """A random number in [0, bound), from the run's seed."""
        return int(bound * self.view.random.random())

    def shuffled_seats(self) -> list[int]:
        seats = list(range(len(self.view.kind)))
        for at in range(1, len(seats)):
            other = self.below(at + 1)
            seats[at], seats[other] = seats[other], seats[at]
        return seats


class SeesValues(Scheduler):
    """Outside the paper's model: the simulator also shows it values."""

    word: list[int]
    """By seat: the word of its pending store."""
    memory: Sequence[int]
    """By address: the word that is in memory now."""
