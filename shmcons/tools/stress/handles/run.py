"""One seeded run of a workload. The seed draws the callers, the settings and the faults."""

import secrets
from collections import Counter
from functools import cache, partial
from pathlib import Path
from random import Random
from typing import Any

from shmcons.blocks.cleanup import remove_at_exit
from shmcons.blocks.named import path_of
from shmcons.errors import IncompleteError
from shmcons.harnesses.cell_programs import CellPrograms
from shmcons.live.launcher_client import LauncherClient
from shmcons.runs.facts import shortcoming
from shmcons.runs.run import PlannedRun, plan_run
from shmcons.tools.stress.handles.agreement import AgreementCalls
from shmcons.tools.stress.handles.caller import FORK, Script
from shmcons.tools.stress.handles.cell import CellCalls
from shmcons.tools.stress.handles.lease import LeaseCalls, OnceCalls
from shmcons.tools.stress.handles.workload import Workload, lives_in
from shmcons.tools.stress.side_run import SideRun
from shmcons.traces.attempts import KILL, RESTART, STOP, Outcome


def stress_agreement(launcher: LauncherClient, seed: int) -> SideRun:
    return stress_handle(launcher, seed, AgreementCalls)


def stress_cells(launcher: LauncherClient, seed: int) -> SideRun:
    """A run of the cell's protocol, and one of each handle that is built on it, up to the first failure."""
    counts = Counter[str]()
    runs = {"protocol": _stress_protocol} | {
        each.kind: partial(stress_handle, workload=each) for each in (CellCalls, LeaseCalls, OnceCalls)
    }
    for kind, run in runs.items():
        found = run(launcher, seed)
        counts.update({f"{kind}_runs": 1, **found.counts})
        if found.violation or found.hang:
            break
    violation, hang = (cause and f"{kind}: {cause}" for cause in (found.violation, found.hang))
    return SideRun(dict(counts), violation, hang, found.block)


def stress_handle(launcher: LauncherClient, seed: int, workload: type[Workload]) -> SideRun:
    draw, name = Random(f"{workload.kind} {seed}"), launcher.call(launchers_name)
    settings = workload.draw_settings(draw)
    plan = _plan(draw, seed, draw.randint(2, 7), partial(workload, name=name, settings=settings))
    path = Path(path_of(name))
    try:
        found, outcome = _carry_out(launcher, _with_scripts(plan, draw, workload, settings))
        if not (found.violation or found.hang):
            found = found._replace(violation=workload.fault_afterwards(name, settings, outcome))
        if (found.violation or found.hang) and path.exists():
            found = found._replace(block=path.read_bytes())
    finally:
        path.unlink(missing_ok=True)
    counts = Counter(workload.count(settings, plan.setup.procs) | found.counts)
    counts.update(dict.fromkeys(workload.handlers, 0))
    for life in lives_in(outcome):
        counts.update(dict(life.counts))
    return found._replace(counts=dict(counts))


@cache
def launchers_name() -> str:
    """A name for one run after another. Its last block goes when this process and its workers end."""
    name = f"shmcons stress {secrets.token_hex(8)}"
    remove_at_exit(path_of(name))
    return name


def _stress_protocol(launcher: LauncherClient, seed: int) -> SideRun:
    """No line of a handle lies inside the compiled protocol. Here each of its loads and stores is a step."""
    draw = Random(f"cell protocol {seed}")
    procs = draw.randint(2, 6)
    programs = tuple(
        "".join(f"{version}{'g' * draw.randrange(2)}" for version in range(4)) for _ in range(procs)
    )
    algorithm = partial(CellPrograms, programs=programs, rounds=128, priorities=1 << 32, narrowest=2)
    return _carry_out(launcher, _plan(draw, seed, procs, algorithm))[0]


def _plan(draw: Random, seed: int, procs: int, algorithm: Any) -> PlannedRun:
    odds = draw.choice([0, 0.3, 0.6, 0.9])
    faults: Any = Counter(
        draw.choice([KILL, STOP, STOP, RESTART]) for _ in range(procs - 1) if draw.random() < odds
    )
    return plan_run(
        procs=procs, seed=seed, protocol=algorithm, resume=True, trace=False, yield_every=2, **faults
    )


def _with_scripts(
    plan: PlannedRun, draw: Random, workload: type[Workload], settings: dict[str, Any]
) -> PlannedRun:
    count, handler_odds = len(plan.entrants), draw.choice([0, 0.4, 0.9])
    values = [f"{index}," * draw.randint(1, 40) for index in range(count)]
    if draw.random() < 0.2:
        values = draw.choices(values[:2], k=count)
    handlers = [
        # A victim never forks: its child would be left to a parent that the run does not have.
        draw.choice([each for each in workload.handlers if each != FORK or not entrant.fault])
        if draw.random() < handler_odds
        else None
        for entrant in plan.entrants
    ]
    may_wait = workload.may_wait(settings, count + sum(map(bool, handlers)))  # a handler is one more caller
    entrants = []
    for number, (entrant, value, handler) in enumerate(zip(plan.entrants, values, handlers, strict=True)):
        line = draw.randint(1, workload.typical_steps)
        script = Script(number, draw.getrandbits(64), value, may_wait, handler, line)
        entrants.append(entrant._replace(input=script))
    return plan._replace(entrants=entrants)


def _carry_out(launcher: LauncherClient, plan: PlannedRun) -> tuple[SideRun, Outcome]:
    finished = plan.carry_out(launcher)
    report, outcome = plan.report(finished), finished.outcome
    if cut_off := next((each.error for each in outcome.attempts if each.cut_off), None):
        raise IncompleteError(cut_off)
    faults, hang = Counter(each.fault for each in outcome.attempts), shortcoming(report)
    counts = {"kills": faults[KILL] + faults[RESTART], "stops": faults[STOP]}
    return SideRun(
        counts, report.violation, hang, outcome.memory if report.violation or hang else b""
    ), outcome
