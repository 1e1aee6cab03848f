"""What attacks and stalls cost tournament, beside gossip; and how it fares on real processes."""

from functools import partial
from statistics import median_low

import numpy as np

import shmcons
from claims.page import Study, Tables, markdown
from shmcons.protocols.binary.tournament.words import FINAL, RESULT
from shmcons.runs.plan import choose_cast
from shmcons.runs.report import make_report, vouch_for
from shmcons.sim.engine import Simulation
from shmcons.sim.machines import Machine
from shmcons.traces.attempts import KILL
from shmcons.traces.contention import decode

TOURNAMENT, GOSSIP = "tournament", "gossip"
_AGAINST_GOSSIP = "dawdle/spare=25", "echo", "pile@COPY.0[blocking]"
_SCHEDULES = {
    TOURNAMENT: (
        "lockstep",
        "ambush",
        "depose",
        "stampede",
        *(f"stampede+{each}" for each in _AGAINST_GOSSIP),
    ),
    GOSSIP: ("lockstep", *_AGAINST_GOSSIP),
}
_CHAMPION = "the champion"
_VICTIMS = {
    "one": lambda procs: 1,
    "a quarter": lambda procs: procs // 4,
    "all but one": lambda procs: procs - 1,
}
_SEEDS = range(3)


def under_attack(study: Study) -> Tables:
    procs, seeds = (2, range(1)) if study.quick else (1024, _SEEDS)
    attacked = []
    for protocol, schedules in _SCHEDULES.items():
        for schedule in schedules:
            runs = study.pool.map(partial(_measures, protocol, procs, schedule), seeds)
            attacked.append([protocol, f"`{schedule}`", *map(max, zip(*runs, strict=True))])
    sizes, stalled = [2] if study.quick else [16, 64, 256, 1024], []
    for protocol in _SCHEDULES:
        for who in [*_VICTIMS, *[_CHAMPION] * (protocol == TOURNAMENT)]:
            times = (max(study.pool.map(partial(_time, protocol, who, size), seeds)) for size in sizes)
            stalled.append([protocol, who, *times])
    measures = "work", "hot spot", "on a cache line", "fallbacks"
    return {
        "attacked": markdown(["protocol", "schedule", *measures], attacked),
        "stalled": markdown(["protocol", "who stalls", *(f"n = {size:,}" for size in sizes)], stalled),
    }


def _measures(protocol: str, procs: int, schedule: str, seed: int) -> tuple[int, ...]:
    report = shmcons.simulate("seats", protocol=protocol, procs=procs, schedule=schedule, seed=seed)
    return report.work, report.hot_spot, report.line_hot_spot, report.fallbacks


def _time(protocol: str, who: str, procs: int, seed: int) -> int:
    simulate = partial(shmcons.simulate, protocol=protocol, procs=procs, machine="coherent", seed=seed)
    if who == _CHAMPION:
        return _time_without_the_champion(simulate())
    return simulate(kill=_VICTIMS[who](procs), trace=False).time


def _time_without_the_champion(fair: shmcons.Report) -> int:
    """Of the same run, if its champion stops for good just before it leaves its value in the final."""
    setup, entrants = choose_cast(TOURNAMENT, "half", fair.procs, shmcons.Constants(), fair.seed)
    for seat, trace in enumerate(fair.evidence.outcome.traces):
        _, addresses, is_store = decode(trace)
        for step in np.flatnonzero((addresses == setup.regions[0][FINAL, RESULT]) & (is_store == 1)):
            entrants[seat] = entrants[seat]._replace(fault=KILL, fault_step=int(step))
    outcome = Simulation(setup, entrants, Machine("coherent"), fair.seed, "sc", False).run()
    return vouch_for(make_report(setup, fair.seed, "coherent", outcome)).time


def on_real_processes(study: Study) -> Tables:
    rows = []
    for procs in [2] if study.quick else [2, 16, 64, 256]:
        row = [procs]
        for yields in {}, {"yield_every": 0}:
            runs = [
                shmcons.run(protocol=TOURNAMENT, procs=procs, seed=seed, trace=False, **yields)
                for seed in range(1 if study.quick else 15)
            ]
            row += [f"{sum(each.fallbacks > 0 for each in runs)} of {len(runs)}"]
            row += [median_low(each.work for each in runs)]
        rows.append(row)
    headings = ["n", "runs with a slow path", "work", "the same, without yields", "work"]
    return {"real_tournament": markdown(headings, rows)}
