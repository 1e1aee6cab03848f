"""Every way that a few small programs can run."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from shmcons.arguments import whole
from shmcons.checker.graph import Program
from shmcons.checker.search import Search
from shmcons.checker.system import Limits, Role, Snapshot, System
from shmcons.checker.trace import Step
from shmcons.registers.memory_model import uses_store_buffers

MAX_EXPLORED_WORDS = 4096  # each distinct memory is kept whole
MAX_PROGRAMS = 64

DEFAULT_LIMITS = Limits()


@dataclass(frozen=True)
class Exploration:
    complete: bool
    """Every state was visited. False after a cap or a violation, so that neither can pass."""
    outcomes: set[tuple[tuple[Any, ...], tuple[int, ...]]]
    """(what each program returned, the final words), for each way to end."""
    states: int
    cap: str | None
    """The limit that was hit, if any."""
    trace: tuple[Step, ...] | None
    """A shortest run that breaks the invariant, if one was found."""


def explore(
    programs: Iterable[Program],
    words: int = 3,
    memory: str = "tso",
    *,
    invariant: Callable[[tuple[Any, ...], tuple[int, ...]], object] | None = None,
    kills: int = 0,
    restarts: int = 0,
    max_states: int = DEFAULT_LIMITS.states,
    max_steps: int = DEFAULT_LIMITS.steps,
) -> Exploration:
    """Run `programs`, each a deterministic function of a port, in every way, over `words` zeroed words.

    `invariant(results, words)` must be true in every state. A program's result is None while it runs, and
    after it is killed. What a program raises is raised here.
    """
    if not isinstance(programs, Iterable):
        raise TypeError(f"programs must be a list of functions, not {programs!r}")
    seats = [[Role(_function("each program", each))] for each in programs]
    whole("the number of programs", len(seats), 1, MAX_PROGRAMS)
    system = System(
        seats,
        (0,) * whole("words", words, 0, MAX_EXPLORED_WORDS),
        uses_store_buffers(memory),
        whole("kills", kills),
        whole("restarts", restarts),
    )
    holds = None if invariant is None else _function("invariant", invariant)

    def judge(snapshot: Snapshot) -> str | None:
        return None if holds is None or holds(snapshot.results, snapshot.words) else "the invariant is false"

    search = Search(system, judge, checked_limits(max_states, max_steps))
    search.run()
    if search.error is not None:
        raise search.error
    complete = search.cap is None and search.violation is None
    return Exploration(complete, search.outcomes, search.states, search.cap, search.trace)


def checked_limits(max_states: Any, max_steps: Any) -> Limits:
    return Limits(whole("max_states", max_states, 1), whole("max_steps", max_steps, 1))


def _function(name: str, value: Any) -> Any:
    if not callable(value):
        raise TypeError(f"{name} must be a function, not {value!r}")
    return value
