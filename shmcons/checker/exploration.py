"""Every way that a few small programs can run."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any

from shmcons.algorithms.base import Algorithm, Standing
from shmcons.algorithms.port import AlgorithmPort
from shmcons.algorithms.setup import lay_out
from shmcons.arguments import whole
from shmcons.checker.models import check_model
from shmcons.checker.search import Search
from shmcons.checker.system import DEFAULT_LIMITS, MAX_FAULTS, System, checked_limits
from shmcons.checker.trace import Step
from shmcons.registers.layout import Layout

MAX_EXPLORED_WORDS = 4096  # each outcome has them all
MAX_PROGRAMS = 64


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
    cut_off: int = 0
    """How often a loop that stores met the memory model's bound. Outcomes past it are missing."""
    older: dict[int, int | None] = field(default_factory=dict)
    """Under c11: from each step that passes over a later store, to the step whose store it meets."""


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
    procs = whole("the number of programs", len(functions), 1, MAX_PROGRAMS)
    factory = partial(_Programs, functions, whole("words", words, 0, MAX_EXPLORED_WORDS))
    system = System(
        lay_out("a program", factory, procs),
        check_model(memory),
        whole("kills", kills, 0, MAX_FAULTS),
        whole("restarts", restarts, 0, MAX_FAULTS),
        has_bounds=False,
    )
    holds = None if invariant is None else _function("invariant", invariant)
    outcomes = set()

    def judge(standing: Standing) -> str | None:
        seen = standing.results, tuple(standing.words)
        if standing.ended:
            outcomes.add(seen)
        return None if holds is None or holds(*seen) else "the invariant is false"

    search = Search(
        system, checked_limits(max_states, max_steps), judge, judges_every_state=holds is not None
    )
    search.run()
    if search.error is not None:
        raise _with_schedule(search.error, search.trace or ())
    complete = search.cap is None and search.breach is None
    return Exploration(
        complete, outcomes, search.states, search.cap, search.trace, search.spin, search.cut_off, search.older
    )


class _Programs(Algorithm):
    atomics = True

    def __init__(
        self, functions: list[Callable[[Any], Hashable]], words: int, procs: int, layout: Layout
    ) -> None:
        self.functions = functions
        layout.add("WORD", words)

    def process(self, port: AlgorithmPort, seat: int) -> Hashable:
        return self.functions[seat](port)


def _with_schedule(error: BaseException, trace: tuple[Step, ...]) -> BaseException:
    lines = [
        f"  program {seat}: " + " ".join(str(each) for each in details if each is not None)
        for seat, *details in trace[:-1]
    ]
    notes = [*getattr(error, "__notes__", ()), "\n".join(["The schedule that led here:", *lines])]
    vars(error).update(trace=trace, __notes__=notes)  # add_note is new in Python 3.11
    return error


def _function(name: str, value: Any) -> Any:
    if not callable(value):
        raise TypeError(f"{name} must be a function, not {value!r}")
    return value
