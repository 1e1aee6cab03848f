"""What the search needs from a memory model.

The model keeps what all processes share in *cells*, and what is one process's own in that process's *buffer*.
It says which loads, stores, atomics and fences others could tell apart from their order, and what each does.
Unless a model says otherwise, a cell is a register.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from shmcons.checker.flat.flags import NOTHING
from shmcons.checker.flat.interning import Memories
from shmcons.checker.graph import Graph, Node
from shmcons.checker.interner import Interner
from shmcons.checker.requests import Action, Request
from shmcons.checker.system import System
from shmcons.registers.layout import initial_words

REPEATS = 2
"""How many equal stores of one loop may be on their way at once. With no bound, it would never come round."""

Buffer = tuple[Any, ...]


class StartAgain(Exception):
    """A program needs what the model has left out of the states so far. A new model will keep it."""


class Effect(NamedTuple):
    action: Action
    buffer: Buffer = ()
    reply: int | None = None
    writes: tuple[int, int] | None = None
    """An address and its new word."""
    lags_at: int | None = None
    """An address whose latest store the step passes over. No fair memory lets that go on for ever."""
    changes: int | None = None
    """An address that gets another latest word."""
    races: bool = False
    """Whether the step is the second access of a data race."""
    request: Request | None = None
    """Only a model that can lag needs to give these four."""


class Offer(NamedTuple):
    cell: int | None
    effects: Callable[[Any], Iterable[Effect]]
    """Each thing that may happen, given what is in the cell."""
    is_drain: bool = False
    """Whether it lets a buffered store land, and leaves the process where it is."""


class Relations(NamedTuple):
    """Between the steps of a run, by their indices."""

    older: dict[int, int | None]
    """From each that lags to the one whose store it meets, or to None for the initial word."""
    race: tuple[int, int] | None = None


class MemoryModel:
    step: Callable[[int, int], list[int]] | None = None
    """For a model whose memory is no array. Given a memory and a cell, it lists each content that may be
    found there, followed by the memory that finding it leaves."""

    def __init__(self, system: System, graph: Graph) -> None:
        self.system, self.graph = system, graph
        self.initial_words = dict(initial_words(system.setup.regions))
        self._words: Interner[int | None] = Interner(None)  # 0 is whatever the register started with

    @property
    def cut_off(self) -> int:
        """How often the model has left out runs, to keep a loop finite, other than by `is_full`."""
        return 0

    @property
    def judges_races(self) -> bool:
        return False

    def content(self, cell: int, number: int) -> Any:
        """What an offer is given for this content of its cell."""
        return self._words.items[number] if number else self.initial_words.get(cell, 0)

    def write(self, seat: int, effect: Effect | None, arrives_at: Node) -> tuple[int, int]:
        """The cell that a move writes, or NOTHING, and the number of the new content."""
        if effect is None or effect.writes is None:
            return NOTHING, 0
        address, word = effect.writes
        return address, 0 if word == self.initial_words.get(address, 0) else self._words.number(word)

    def word(self, memories: Memories, memory: int, address: int) -> int:
        """What a judge sees at an address."""
        word: int = self.content(address, memories.read(memory, address))
        return word

    def words(self, memories: Memories, memory: int) -> tuple[int, ...]:
        words: list[Any] = self._words.items
        numbers = memories.read_all(memory, len(self._first_words))
        return tuple(
            [words[each] if each else first for each, first in zip(numbers, self._first_words, strict=True)]
        )

    def take_privately(self, node: Node, buffer: Buffer) -> Effect | None:
        """A store or a fence that commutes with all that others do, if this is one."""
        return None

    def offers(self, seat: int, node: Node, buffer: Buffer) -> list[Offer]:
        """The other steps that a process can take here, and the drains."""
        raise NotImplementedError

    def relate(self, steps: Sequence[tuple[int, Effect]]) -> Relations:
        """Given each seat and effect of a run."""
        return Relations({})

    def is_full(self, node: Node, buffer: Buffer) -> bool:
        """Whether the process waits here only for a bound of the search."""
        return False

    @cached_property
    def _first_words(self) -> list[int]:
        return [self.initial_words.get(address, 0) for address in range(self.system.setup.words)]
