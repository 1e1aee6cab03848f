"""Gives the exact probability of an event, under the worst and the best scheduler."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from fractions import Fraction
from typing import Any

from shmcons.algorithms.predicates import is_true
from shmcons.algorithms.property_monitor import NO_ACCESS
from shmcons.arguments import Progress, whole
from shmcons.catalogue.setups import Protocol
from shmcons.checker.diagnosis import explain_growth
from shmcons.checker.odds.adversaries import HAS_EVENT, IS_CUT_OFF, START, Strong, ValueOblivious
from shmcons.checker.odds.chances import Game
from shmcons.checker.odds.solver import BellmanSolver
from shmcons.checker.requests import ACCESSES, DRAW
from shmcons.checker.system import (
    DEFAULT_LIMITS,
    MAX_PROCS,
    Capped,
    OutOfTime,
    Program,
    System,
    checked_limits,
)
from shmcons.checker.verdict import INCOMPLETE
from shmcons.protocols.binary.constants import Constants, as_constants
from shmcons.runs.inputs import is_pattern
from shmcons.runs.plan import choose_cast
from shmcons.sim.scheduler import Scheduler
from shmcons.tools.odds.follower import Worst

ADVERSARIES = {"strong": Strong, "value-oblivious": ValueOblivious}
COMPLETE = "complete"
ALL_RETURN = "all return"  # the event, if there is no other
FIGURES = ("least", "most", "most_steps", "cut_off")


Figure = Fraction | float | None


@dataclass(frozen=True)
class Odds:
    """docs/checking.md describes the fields."""

    protocol: str
    procs: int
    adversary: str
    event: str
    verdict: str
    reason: str | None
    states: int
    seconds: float
    least: Figure = None
    most: Figure = None
    most_steps: Figure = None
    cut_off: Figure = None
    error: float | None = None
    scheduler: Scheduler | None = field(default=None, repr=False, compare=False)

    def __bool__(self) -> bool:
        """Whether there is an event, and it holds under every scheduler with probability 1."""
        return self.event != ALL_RETURN and self.least == 1

    def to_dict(self) -> dict[str, Any]:
        plain = {each.name: getattr(self, each.name) for each in fields(self) if each.name != "scheduler"}
        exact = {
            key: str(plain[key])
            for key in FIGURES
            if isinstance(plain[key], Fraction) or plain[key] == math.inf
        }
        numbers = {key: None if plain[key] in (None, math.inf) else float(plain[key]) for key in FIGURES}
        return {**plain, **numbers, "exact": exact}


def odds(
    protocol: Protocol,
    procs: int | None = None,
    *,
    event: Callable[[tuple[Any, ...]], object] | None = None,
    adversary: str = "strong",
    inputs: str | Iterable[int] = "half",
    constants: Constants | None = None,
    max_states: int = DEFAULT_LIMITS.states,
    max_steps: int = DEFAULT_LIMITS.steps,
    timeout: float | None = None,
    progress: Progress | None = None,
) -> Odds:
    """`event(results)` is the algorithm's `holds` by default. A run that never ends does not have it."""
    began, name = time.perf_counter(), str(adversary).strip().lower().replace("_", "-").replace(" ", "-")
    if name not in ADVERSARIES:
        raise ValueError(f"adversary must be 'strong' or 'value-oblivious', not {adversary!r}")
    if event is not None and not callable(event):
        raise TypeError(f"event must be a function of the results, not {event!r}")
    if procs is None and is_pattern(inputs):
        procs = 2
    setup, entrants = choose_cast(protocol, inputs, procs, as_constants(constants), 0)
    whole("procs", setup.procs, 1, MAX_PROCS)
    limits, cast = checked_limits(max_states, max_steps, timeout), [entrant.input for entrant in entrants]

    def has_event(results: tuple[Any, ...], words: Sequence[int]) -> bool:
        if event is None:
            return setup.holds(results, words)
        return is_true("the event", event, results, on=results)

    game = Game(System(setup, "sc"), [Program(*each) for each in enumerate(cast)], limits)
    found = ADVERSARIES[name](game, has_event)
    event_name = "event" if event else "holds" if setup.has("holds") else ALL_RETURN
    try:
        with limits.watching():
            found.explore(lambda states: progress and progress(f"{states:,} states", states, limits.states))
        reason = _doubt(found, event_name)
    except Capped as capped:
        reason = _explain(capped, found)
    figures = {} if reason else _solve(found, (setup.name, cast))
    verdict, seconds = INCOMPLETE if reason else COMPLETE, time.perf_counter() - began
    return Odds(setup.name, setup.procs, name, event_name, verdict, reason, found.size, seconds, **figures)


def _doubt(found: Strong, event_name: str) -> str | None:
    if doubt := found.game.graph.guard.doubt:
        return doubt
    if not found.game.graph.makes((*ACCESSES, DRAW)):
        return NO_ACCESS
    if event_name != ALL_RETURN and not found.has_judged:
        return f"no run ends, so {'holds' if event_name == 'holds' else 'the event'} was never judged"
    return None


def _solve(found: Strong, cast: tuple[str, list[Any]]) -> dict[str, Any]:
    solver = BellmanSolver(found.process)
    least, most = (solver.probability(START, HAS_EVENT, best) for best in (min, max))
    steps = solver.most_actions(START)
    cut_off = solver.probability(START, IS_CUT_OFF, max) if IS_CUT_OFF in solver.target else None
    return {
        "least": least.value,
        "most": most.value,
        "most_steps": steps.value - 1,  # the first action is the start
        "cut_off": cut_off.value if cut_off else Fraction(0),
        "error": max(each.error for each in (least, most, steps, cut_off) if each),
        "scheduler": Worst(cast, found, least.choice),
    }


def _explain(capped: Capped, found: Strong) -> str:
    graph, reason = found.game.graph, f"{capped}{capped.advice}"
    if isinstance(capped, OutOfTime):
        return reason
    if spin := explain_growth(graph):
        return f"{reason}; {spin}"
    if isinstance(found, ValueOblivious) and graph.has_joins:
        return f"{reason}; against a value-oblivious adversary, an algorithm with loops may need bounded runs"
    return reason
