"""The exact probability of an event, under the worst and the best scheduler."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from fractions import Fraction
from typing import Any

from shmcons.algorithms.places import blaming
from shmcons.arguments import Progress, whole
from shmcons.catalogue.setups import Protocol
from shmcons.checker.growth import explain_growth
from shmcons.checker.odds.adversaries import HAS_EVENT, IS_CUT_OFF, START, Strong, ValueOblivious
from shmcons.checker.odds.chances import Game
from shmcons.checker.odds.solver import BellmanSolver
from shmcons.checker.system import DEFAULT_LIMITS, MAX_PROCS, Capped, Program, System, checked_limits
from shmcons.protocols.binary.constants import Constants, as_constants
from shmcons.runs.inputs import is_pattern
from shmcons.runs.plan import choose_cast
from shmcons.sim.scheduler import Scheduler
from shmcons.tools.odds.follower import Worst

ADVERSARIES = {"strong": Strong, "value-oblivious": ValueOblivious}
COMPLETE, INCOMPLETE = "complete", "incomplete"
FIGURES = ("least", "most", "most_steps", "cut_off")


Figure = Fraction | float | None


@dataclass(frozen=True)
class Odds:
    """docs/checking.md describes the fields."""

    protocol: str
    procs: int
    adversary: str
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
    limits, cast = checked_limits(max_states, max_steps), [entrant.input for entrant in entrants]

    def has_event(results: tuple[Any, ...]) -> bool:
        with blaming(f"the event failed on {results!r}"):
            return bool((event or setup.algorithm.holds)(results))

    game = Game(System(setup, "sc"), [Program(*each) for each in enumerate(cast)], limits)
    found = ADVERSARIES[name](game, has_event)
    verdict, reason, figures = COMPLETE, None, {}
    try:
        found.explore(lambda states: progress and progress(f"{states:,} states", states, limits.states))
        figures, reason = _solve(found, (setup.name, cast)), game.graph.sight.with_caveat(None)
    except Capped as capped:
        verdict, reason = INCOMPLETE, _explain(capped, found)
    return Odds(
        setup.name, setup.procs, name, verdict, reason, found.size, time.perf_counter() - began, **figures
    )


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
    graph = found.game.graph
    if spin := explain_growth(graph):
        return f"{capped}: {spin}"
    if isinstance(found, ValueOblivious) and graph.has_joins:
        return f"{capped}: against a value-oblivious adversary, an algorithm with loops may need bounded runs"
    return str(capped)
