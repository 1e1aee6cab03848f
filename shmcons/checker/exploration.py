"""Every way that a few small programs can run."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from shmcons.algorithms.base import Algorithm
from shmcons.algorithms.places import Place
from shmcons.algorithms.port import AlgorithmPort, Driver
from shmcons.arguments import whole
from shmcons.checker.playback import Call
from shmcons.checker.search import Search
from shmcons.checker.system import Limits, Role, Standing, System
from shmcons.checker.trace import Step
from shmcons.registers.layout import Layout
from shmcons.registers.memory_model import uses_store_buffers
from shmcons.registers.port import Port

MAX_EXPLORED_WORDS = 4096  # each distinct memory is kept whole
MAX_PROGRAMS = 64
MAX_FAULTS = 1_000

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
    """A shortest run that breaks the invariant or deadlocks, if one was found."""
    spin: str | None = None
    """After a cap: the loop that is likely to blame."""


def explore(
    programs: Iterable[Callable[[AlgorithmPort], Hashable]],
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
    after it is killed. What a program raises is raised here, with the run that led to it as its `trace`.
    """
    if not isinstance(programs, Iterable):
        raise TypeError(f"programs must be a list of functions, not {programs!r}")
    functions = [_function("each program", each) for each in islice(programs, MAX_PROGRAMS + 1)]
    seats = [[Role(_driven(function, seat))] for seat, function in enumerate(functions)]
    whole("the number of programs", len(seats), 1, MAX_PROGRAMS)
    system = System(
        seats,
        (0,) * whole("words", words, 0, MAX_EXPLORED_WORDS),
        uses_store_buffers(memory),
        whole("kills", kills, 0, MAX_FAULTS),
        whole("restarts", restarts, 0, MAX_FAULTS),
    )
    holds = None if invariant is None else _function("invariant", invariant)

    def judge(standing: Standing) -> str | None:
        return (
            None
            if holds is None or holds(standing.results, tuple(standing.words))
            else "the invariant is false"
        )

    search = Search(system, judge, checked_limits(max_states, max_steps))
    search.run()
    if search.error is not None:
        raise _with_schedule(search.error, search.trace or ())
    complete = search.cap is None and search.breach is None
    spin = search.spin and advice_on_spin(search.spin)
    return Exploration(complete, search.outcomes, search.states, search.cap, search.trace, spin)


def advice_on_spin(place: Place) -> str:
    return (
        f"it spins at {place.file}, line {place.line}; write that loop with port.wait_until, or put a "
        "port.checkpoint in it"
    )


def _driven(function: Callable[[AlgorithmPort], Hashable], seat: int) -> Call:
    def live(port: Port, driver: Driver) -> Hashable:
        return function(AlgorithmPort(port, driver, Algorithm(1, Layout()), seat))

    return Call(live, (), driven=True, name=getattr(function, "__name__", "a program"))


def _with_schedule(error: BaseException, trace: tuple[Step, ...]) -> BaseException:
    lines = [
        f"  program {seat}: " + " ".join(str(each) for each in details if each is not None)
        for seat, *details in trace[:-1]
    ]
    notes = [*getattr(error, "__notes__", ()), "\n".join(["The schedule that led here:", *lines])]
    vars(error).update(trace=trace, __notes__=notes)  # add_note is new in Python 3.11
    return error


def checked_limits(max_states: Any, max_steps: Any) -> Limits:
    return Limits(whole("max_states", max_states, 1), whole("max_steps", max_steps, 1))


def _function(name: str, value: Any) -> Any:
    if not callable(value):
        raise TypeError(f"{name} must be a function, not {value!r}")
    return value
