"""`explore`: checks a few plain functions of a port, and lists every way that they can end."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any

from shmcons.algorithms.base import Algorithm, Standing
from shmcons.algorithms.misuse import as_misuse
from shmcons.algorithms.port import AlgorithmPort
from shmcons.algorithms.predicates import ask, words_read
from shmcons.algorithms.setup import lay_out
from shmcons.arguments import whole
from shmcons.checker.models import check_model
from shmcons.checker.search import Judge
from shmcons.checker.system import DEFAULT_LIMITS, MAX_FAULTS, System, checked_limits
from shmcons.checker.trace import Step
from shmcons.checker.verdict import HOLDS, examine
from shmcons.registers.layout import Layout
from shmcons.render.recording import Recording
from shmcons.tools.check.counterexample import record
from shmcons.tools.check.reasons import explain

MAX_EXPLORED_WORDS = 4096  # each outcome has them all
MAX_PROGRAMS = 64

_NAME = "a program"


@dataclass(frozen=True)
class Exploration:
    """docs/checking.md describes the fields. Those that `check`'s result has too mean the same."""

    verdict: str
    broken: str | None
    reason: str | None
    outcomes: set[tuple[tuple[Any, ...], tuple[int, ...]]]
    states: int
    cut_off: int
    cap: str | None
    spin: str | None
    counterexample: Recording | None = field(repr=False, compare=False)
    trace: tuple[Step, ...] | None
    older: dict[int, int | None]
    race: tuple[int, int] | None

    @property
    def complete(self) -> bool:
        return self.verdict == HOLDS

    def __bool__(self) -> bool:
        return self.complete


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
    timeout: float | None = None,
) -> Exploration:
    """Run `programs`, each a deterministic function of a port, in every way, over `words` zeroed words.

    `invariant(results, words)` must be true in every state. A program's result is None while it runs, and
    after it is killed. What a program raises is raised here, with the run that led to it as its `trace`.
    """
    if not isinstance(programs, Iterable):
        raise TypeError(f"programs must be a list of functions, not {programs!r}")
    functions = [_function("each program", each) for each in islice(programs, MAX_PROGRAMS + 1)]
    procs = whole("the number of programs", len(functions), 1, MAX_PROGRAMS)
    setup = lay_out(_NAME, partial(_Programs, functions, whole("words", words, 0, MAX_EXPLORED_WORDS)), procs)
    system = System(
        setup,
        check_model(memory),
        whole("kills", kills, 0, MAX_FAULTS),
        whole("restarts", restarts, 0, MAX_FAULTS),
        has_bounds=False,
    )
    holds = None if invariant is None else _function("invariant", invariant)
    outcomes = set()

    def find_fault(standing: Standing) -> str | None:
        results, words = standing.results, tuple(standing.words)
        if standing.ended:
            outcomes.add((results, words))
        if holds is None or ask("the invariant", holds, results, words):
            return None
        return f"the invariant is false for the results {results}{words_read(tuple, words, setup.regions)}"

    found = examine(
        system, checked_limits(max_states, max_steps, timeout), judge=Judge(find_fault, holds is not None)
    )
    search = found.search
    if search.error is not None:
        raise _with_schedule(as_misuse(search.error, setup.algorithm) or search.error, search.trace or ())
    counterexample = record(search, _NAME)
    return Exploration(
        verdict=found.verdict,
        broken=found.breach.broken if found.breach else None,
        reason=explain(found, counterexample),
        outcomes=outcomes,
        states=found.states,
        cut_off=found.cut_off,
        cap=str(search.cap) if search.cap else None,
        spin=search.spin,
        counterexample=counterexample,
        trace=search.trace,
        older=search.older,
        race=search.race,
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
