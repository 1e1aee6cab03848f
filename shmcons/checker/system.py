"""What a search is given, and what a property is shown."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from shmcons.algorithms.base import Standing as Standing
from shmcons.algorithms.watch import Watcher
from shmcons.checker.playback import Program


class Role(NamedTuple):
    """One thing that a seat's holder may do."""

    program: Program
    label: str | None = None
    input: Hashable = None
    """Remembered once the role has started, for properties about validity."""


class System(NamedTuple):
    seats: Sequence[Sequence[Role]]
    """For each seat, the roles that a holder chooses from."""
    words: tuple[int, ...]
    tso: bool = True
    kills: int = 0
    restarts: float = 0
    """May be infinite, which is often the smaller search: there is no count to keep."""
    heirs: Sequence[Sequence[Role]] | None = None
    """The roles of successors, where they differ from the first holders'."""
    land: Callable[[list[int], int, int], None] = list.__setitem__
    """(words, address, word): what a store does to memory. It may put no other word where programs load."""
    folded: bool = False
    """Merge equal futures first. Programs are then also run on replies that no real run gives them."""
    watcher: Watcher = Watcher()
    forever: bool = False
    """The programs announce each lap in place of returning, and must keep doing so."""
    cuts_spins: bool = False
    """Follow a loop that has no junction only a few times round, since the search cannot be complete."""


class Limits(NamedTuple):
    states: int = 1_000_000
    steps: int = 1_000


class _CutOff:
    def __repr__(self) -> str:
        return "at its bound"


CUT_OFF = _CutOff()
"""What a program returns when it has reached a bound of its own. It has no result, and is not judged."""
