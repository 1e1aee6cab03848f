"""Seeded runs of the cell's protocol, and of real callers of a Cell, a Lease and `once`, under faults."""

from collections import Counter
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

from shmcons.blocks.named import path_of
from shmcons.errors import IncompleteError
from shmcons.live.crew import Crew
from shmcons.proofs.cell_programs import CellPrograms
from shmcons.runs.facts import shortcoming
from shmcons.runs.run import PlannedRun, plan_run
from shmcons.tools.stress.cell_calls import Caller, CellCalls, HandleCalls, LeaseCalls, OnceCalls
from shmcons.tools.stress.named_calls import launchers_name
from shmcons.tools.stress.side_run import SideRun
from shmcons.traces.attempts import KILL, RESTART, STOP, Outcome

HANDLES: dict[str, type[HandleCalls]] = {"cell": CellCalls, "lease": LeaseCalls, "once": OnceCalls}


def stress_cells(crew: Crew, seed: int) -> SideRun:
    """One run of each kind, up to the first failure."""
    found = stress_protocol(crew, seed)
    counts = Counter(found.counts)
    for kind, algorithm in HANDLES.items():
        if not (found.violation or found.hang):
            found = stress_handle(crew, seed, kind, algorithm)
            counts.update(found.counts)
    return found._replace(counts=dict(counts))


def stress_protocol(crew: Crew, seed: int) -> SideRun:
    """No line of a handle lies inside the compiled protocol. Here each of its loads and stores is a step."""
    draw = Random(f"cell protocol {seed}")
    procs = draw.randint(2, 6)
    programs = tuple(
        "".join(f"{version}{'g' * draw.randrange(2)}" for version in range(4)) for _ in range(procs)
    )
    algorithm = partial(CellPrograms, programs=programs, rounds=128, priorities=1 << 32, narrowest=2)
    return _carry_out(crew, _plan(draw, seed, procs, algorithm), "protocol")[0]


def stress_handle(crew: Crew, seed: int, kind: str, algorithm: type[HandleCalls]) -> SideRun:
    draw, name = Random(f"{kind} {seed}"), crew.call(launchers_name)
    frozen_after, interrupt_odds = draw.choice([None, 0.001]), draw.choice([0, 0.4, 0.9])
    slots = draw.choice([1, 1, 2, 3]) if kind == "lease" else 1
    callers = partial(algorithm, name=name, frozen_after=frozen_after, slots=slots)
    plan = _plan(draw, seed, draw.randint(2, 6), callers)
    lines = algorithm.typical_steps
    entrants = [
        entrant._replace(input=Caller(number, draw.randint(1, lines) * (draw.random() < interrupt_odds)))
        for number, entrant in enumerate(plan.entrants)
    ]
    path = Path(path_of(name))
    try:
        found, outcome = _carry_out(crew, plan._replace(entrants=entrants), kind)
        lives = [each.decision for each in outcome.attempts if each.returned]
        found.counts["interrupts"] = sum(life.interrupted for life in lives)
        if kind == "lease":
            found.counts["with_slots"] = int(slots > 1)
            found.counts["deposed"] = sum(held.lost for life in lives for held in life.findings)
        is_calm = not (found.counts["kills"] or found.counts["interrupts"] or frozen_after)
        if (
            kind == "once"
            and is_calm
            and not (found.violation or found.hang)
            and (runners := sum(outcome.memory)) != 1
        ):
            found = found._replace(violation=f"once: {runners} callers ran the function, and none had failed")
        if (found.violation or found.hang) and path.exists():
            found = found._replace(block=path.read_bytes())
    finally:
        path.unlink(missing_ok=True)
    return found


def _plan(draw: Random, seed: int, procs: int, algorithm: Any) -> PlannedRun:
    odds = draw.choice([0, 0.5, 0.9])
    faults: Any = Counter(
        draw.choice([KILL, STOP, RESTART]) for _ in range(procs - 1) if draw.random() < odds
    )
    return plan_run(
        procs=procs, seed=seed, protocol=algorithm, resume=True, trace=False, yield_every=2, **faults
    )


def _carry_out(crew: Crew, plan: PlannedRun, kind: str) -> tuple[SideRun, Outcome]:
    finished = plan.carry_out(crew)
    report, faults = plan.report(finished), Counter(each.fault for each in finished.outcome.attempts)
    for attempt in finished.outcome.attempts:
        if attempt.cut_off:
            raise IncompleteError(attempt.error)
    counts = {f"{kind}_runs": 1, "kills": faults[KILL] + faults[RESTART], "stops": faults[STOP]}
    violation, hang = (cause and f"{kind}: {cause}" for cause in (report.violation, shortcoming(report)))
    memory = finished.outcome.memory if violation or hang else b""
    return SideRun(counts, violation, hang, memory), finished.outcome
