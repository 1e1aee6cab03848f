"""The class that an algorithm extends (docs/own-protocol.md)."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from shmcons.algorithms.blocking import Layout
from shmcons.algorithms.port import AlgorithmPort
from shmcons.arguments import MAX_PROCS


class Algorithm:
    """Registers, and what each seat does with them. `check`, `odds`, `simulate`, `run` and the rest take it.

    Processes share only registers. So `process` must not change `self`.
    """

    spec: Callable[[], Any] | None = None
    """A sequential class, against which the operations of `port.perform` must be linearizable."""
    atomics: bool = False
    """Whether the port has `compare_and_swap`, `fetch_add` and `swap`."""
    survives: Collection[str] = ()
    """The faults that `stress` may draw: any of "kill", "stop" and "restart"."""
    must_reach: Collection[Hashable] = ()
    """Labels of `port.reach`. A search in which no run gets to one of them is a violation."""
    most_procs: int = MAX_PROCS
    typical_steps: int = 16
    """About how many loads and stores a process makes. Faults are aimed within it."""
    max_steps: int = 1_000_000
    """A process that takes more steps in a run, other than in a wait, has hung."""

    def __init__(self, procs: int, layout: Layout) -> None:
        """Lay out the registers, with `layout.add(name, *shape)`, and any locks."""

    def process(self, port: AlgorithmPort, seat: int) -> Hashable:
        """One process's whole life. It may return anything hashable."""
        raise NotImplementedError

    def holds(self, results: tuple[Any, ...], *memory: Any, **_: Any) -> object:
        """Must be true once all have returned or been killed. A killed seat's result is None.

        Written as `holds(self, results, memory)`, it is also given the final words.
        """
        return True

    def invariant(self, memory: Sequence[int]) -> object:
        """Must be true in every state. `memory[address]` is a register's word."""
        return True

    def describe_word(self, region: str, word: int) -> str | None:
        """How to show a word of this region in a trace; None for the plain number."""
        return None


class Standing(NamedTuple):
    """A moment of a search, or the end of a run, as a judge sees it."""

    results: tuple[Hashable, ...]
    """By seat; None while it runs, and once it is killed."""
    earlier: frozenset[Hashable]
    """What holders returned before a successor took their seat, other than None."""
    inputs: frozenset[Hashable]
    words: Sequence[int]
    ended: bool = False
    """Everyone has returned or been killed, and nobody was cut off at a bound."""

    @property
    def returned(self) -> frozenset[Hashable]:
        """All that anyone has returned, other than None."""
        return self.earlier.union(self.results) - {None}


Sometimes = Mapping[str, Callable[[Standing], object]]


class Judged(Algorithm):
    """One of the package's own algorithms. Its calls may have inputs, and it judges every moment."""

    sometimes: Sometimes = MappingProxyType({})
    """Each must be true in some state of a search, or the search has shown nothing."""
    minimised = False
    """Whether a search should first merge equal futures (minimisation). It pays if words are few."""

    def inputs(self, seat: int, successor: bool) -> Sequence[Hashable]:
        """What a search tries as `port.input`. None stands for no input."""
        return (None,)

    def describe_input(self, input: Hashable) -> str:
        return "starts" if input is None else f"proposes {input!r}"

    def judge(self, standing: Standing) -> str | None:
        """What is wrong, if anything."""
        return None
