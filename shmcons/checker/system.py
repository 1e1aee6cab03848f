"""What a search is given."""

from collections.abc import Hashable
from typing import Any, NamedTuple

from shmcons.algorithms.setup import Setup
from shmcons.arguments import whole

MAX_FAULTS = 1_000
MAX_PROCS = 16


class Program(NamedTuple):
    """What one holder of a seat runs."""

    seat: int
    input: Hashable = None


class System(NamedTuple):
    setup: Setup
    memory: str = "tso"
    kills: int = 0
    restarts: float = 0
    """May be infinite, which is often the smaller search: there is no count to keep."""
    forever: bool = False
    """Each process announces a lap in place of returning, and starts again."""
    require: str | None = None
    """A progress property, which needs `forever`. A process may then also stop between two laps."""
    judges_histories: bool = True
    judges_progress: bool = True
    """Whether it judges linearizability, and runs that never end."""
    fences: frozenset[tuple[str, int]] = frozenset()
    """Files and lines, after which the algorithm is run as if it had a fence."""
    has_bounds: bool = True
    """Whether IncompleteError is how a process says that it has reached a bound of its own."""


class Limits(NamedTuple):
    states: int = 1_000_000
    steps: int = 1_000


DEFAULT_LIMITS = Limits()


def checked_limits(max_states: Any, max_steps: Any) -> Limits:
    return Limits(whole("max_states", max_states, 1), whole("max_steps", max_steps, 1))


class Capped(Exception):
    """The search has outgrown a limit."""
