"""What the search needs from a memory model.

The model keeps what all processes share in *cells*, and what is one process's own in that process's *buffer*.
It says which loads, stores, atomics and fences others could tell apart from their order, and what each does.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from shmcons.checker.graph import Graph, Node
from shmcons.checker.requests import Action, Request
from shmcons.checker.system import System
from shmcons.registers.layout import initial_words

REPEATS = 2
"""How many equal stores of one loop may be on their way at once. With no bound, it would never come round."""

Buffer = tuple[Any, ...]


class Effect(NamedTuple):
    action: Action
    buffer: Buffer = ()
    reply: int | None = None
    writes: tuple[int, Hashable] | None = None
    """A cell and its new content."""
    lags_at: int | None = None
    """An address whose latest store the step passes over. No fair memory lets that go on for ever."""
    changes: int | None = None
    """An address that gets another latest word."""
    request: Request | None = None
    """Only a model that can lag needs to give these three."""


class Offer(NamedTuple):
    cell: int | None
    effects: Callable[[Any], Iterable[Effect]]
    """Each thing that may happen, given what is in the cell."""
    is_drain: bool = False
    """Whether it lets a buffered store land, and leaves the process where it is."""


class MemoryModel:
    def __init__(self, system: System, graph: Graph) -> None:
        self.system, self.graph = system, graph
        self.initial_words = dict(initial_words(system.setup.regions))
        self.cells = system.setup.words
        self.cut_off = 0
        """How often the model has left out runs, to keep a loop finite, other than by `is_full`."""

    def initial(self, cell: int) -> Any:
        return self.initial_words.get(cell, 0)

    def word(self, read: Callable[[int], Any], address: int) -> int:
        """What a judge sees at an address, given a way to read cells."""
        word: int = read(address)
        return word

    def words(self, cells: Sequence[Any]) -> tuple[int, ...]:
        return tuple(cells)

    def take_privately(self, node: Node, buffer: Buffer) -> Effect | None:
        """A store or a fence that commutes with all that others do, if this is one."""
        return None

    def offers(self, seat: int, node: Node, buffer: Buffer) -> list[Offer]:
        """The other steps that a process can take here, and the drains."""
        raise NotImplementedError

    def older_stores(self, steps: Sequence[tuple[int, Effect]]) -> dict[int, int | None]:
        """Given each seat and effect of a run: for each that lags, the one whose store it met, if any."""
        return {}

    def is_full(self, node: Node, buffer: Buffer) -> bool:
        """Whether the process waits here only for a bound of the search."""
        return False
