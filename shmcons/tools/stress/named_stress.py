"""One seeded run of real callers on a fresh name, with faults and signal handlers inside their calls."""

from collections import Counter
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

from shmcons.algorithms.agreement import find_disagreement
from shmcons.blocks.named import path_of
from shmcons.errors import IncompleteError, SeatError
from shmcons.handles.agreement.handle import decide
from shmcons.live.crew import Crew
from shmcons.protocols.binary.registry import BUILT_IN
from shmcons.runs.facts import shortcoming
from shmcons.runs.run import PlannedRun, plan_run
from shmcons.tools.stress.named_calls import (
    FORK,
    HANDLERS,
    INTERRUPT,
    LINES,
    Call,
    NamedCalls,
    launchers_name,
)
from shmcons.tools.stress.side_run import SideRun
from shmcons.traces.attempts import KILL, RESTART, STOP, Attempt


def stress_agreement(crew: Crew, seed: int, algorithm: type[NamedCalls] = NamedCalls) -> SideRun:
    """The seed draws the callers, the settings and the faults. The OS still picks who runs."""
    draw, name = Random(f"named {seed}"), crew.call(launchers_name)
    seats = draw.choice([1, 2, 2, 3, 3, 4, 5, 8, 16])
    settings = {"procs": seats, "protocol": draw.choice([*BUILT_IN])}
    plan = _plan(draw, seed, seats, partial(algorithm, name=name, settings=settings))
    path = Path(path_of(name))
    try:
        finished = plan.carry_out(crew)
        report, attempts = plan.report(finished), finished.outcome.attempts
        if cut_off := next((each.error for each in attempts if each.cut_off), None):
            raise IncompleteError(cut_off)
        hang = shortcoming(report)
        violation = report.violation or (None if hang else _judge_afterwards(name, attempts))
        remains = path.read_bytes() if (violation or hang) and path.exists() else b""
    finally:
        path.unlink(missing_ok=True)
    return SideRun(_count(attempts, plan.setup.procs > seats), violation, hang, remains)


def _plan(draw: Random, seed: int, seats: int, algorithm: Any) -> PlannedRun:
    procs, fault_odds = draw.randint(2, 7), draw.choice([0, 0.3, 0.6, 0.9])
    faults = Counter(
        draw.choice([KILL, STOP, STOP, RESTART]) for _ in range(procs - 1) if draw.random() < fault_odds
    )
    mix: dict[str, Any] = {"resume": True, "trace": False, "yield_every": 2, **faults}
    plan = plan_run(procs=procs, seed=seed, protocol=algorithm, **mix)
    count, handler_odds = len(plan.entrants), draw.choice([0, 0.4, 0.9])
    values = [f"{index}," * draw.randint(1, 40) for index in range(count)]
    if draw.random() < 0.2:
        values = draw.choices(values[:2], k=count)
    handlers = [
        # A victim never forks: its child would be left to a parent that the run does not have.
        draw.choice([each for each in HANDLERS if each != FORK or not entrant.fault])
        if draw.random() < handler_odds
        else None
        for entrant in plan.entrants
    ]
    may_wait = count + sum(map(bool, handlers)) > seats  # a handler can make its caller take a second seat
    calls = (
        Call(value, draw.getrandbits(64), may_wait, handler, draw.randint(1, LINES))
        for value, handler in zip(values, handlers, strict=True)
    )
    entrants = [entrant._replace(input=call) for entrant, call in zip(plan.entrants, calls, strict=True)]
    return plan._replace(entrants=entrants)


def _judge_afterwards(name: str, attempts: list[Attempt]) -> str | None:
    """What only shows once all have ended, or to a caller who comes then."""
    lives = [each.decision for each in attempts if each.returned]
    answers = [answer for life in lives for answer in life.answers]
    is_whole = len(lives) == len(attempts) and all(life.handled != INTERRUPT for life in lives)
    if is_whole and not any(answer.won for answer in answers):
        return "every call returned, and none won"
    try:
        late = decide(name, "late", timeout=0)
    except SeatError as error:
        return f"a late caller found no decision: {error}"
    return find_disagreement([late, answers[0].value], [each.input.value for each in attempts])


def _count(attempts: list[Attempt], is_crowded: bool) -> dict[str, int]:
    lives = [each.decision for each in attempts if each.returned]
    return {
        "runs": 1,
        "crowded_runs": int(is_crowded),
        "contested": sum(life.contested for life in lives),
        "kills": sum(each.fault in (KILL, RESTART) for each in attempts),
        "stops": sum(each.fault == STOP for each in attempts),
        **{handler: sum(life.handled == handler for life in lives) for handler in HANDLERS},
    }
