"""How often a schedule drives a protocol into the race, and how much it would take."""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial

import shmcons
from claims.page import Study, Tables, markdown
from shmcons.sim.gates.tournament import AtTheTournament
from shmcons.sim.registry import GATES, SCHEDULES

PAPERS, GOSSIP = "aumann-bender", "gossip"
# The schedules that try to drive each protocol off its main path.
_ATTACKS = {
    PAPERS: ("freeze", "freeze/holes=150", "freeze@B+balance", "balance/guess=1", "dawdle"),
    GOSSIP: ("echo",),
}
_RUNS = {16: 500, 64: 500, 256: 100, 1024: 20}
_CROWD_ATTACKS = ("freeze", "freeze/holes=100", "freeze/holes=150", "balance/guess=1")
_CROWDS = (1.25, 2, 3, 4, 6, 8, 12)  # times the number of processes that the constants were made for
_ECHOES = ("echo", "echo/late=15", "echo/late=35", "echo/full=40", "echo/full=70")


def tolerance(study: Study) -> Tables:
    procs, runs = (2, 1) if study.quick else (16, 100)
    protocols = PAPERS, GOSSIP, "conciliator", "lean"
    rows = (
        [
            f"`{schedule}`",
            *(reach_the_race(study.pool, each, procs, schedule, range(runs)) for each in protocols),
        ]
        for schedule in SCHEDULES
        if not issubclass(GATES.get(schedule, object), AtTheTournament)
    )
    return {"tolerance": markdown(["schedule", *protocols], rows)}


def under_attack(study: Study) -> Tables:
    sizes, rows = {2: 1} if study.quick else _RUNS, []
    for protocol, attacks in _ATTACKS.items():
        inputs = "seats" if protocol == GOSSIP else "half"
        for schedule in attacks:
            row = [protocol, f"`{schedule}`"]
            for procs, runs in sizes.items():
                reached = reach_the_race(study.pool, protocol, procs, schedule, range(runs), inputs)
                row.append(f"{reached} of {runs}")
            rows.append(row)
    return {"fallbacks": markdown(["protocol", "schedule", *(f"n = {each:,}" for each in sizes)], rows)}


def margin(study: Study) -> Tables:
    sizes, runs, crowds = ([2], 1, _CROWDS[:1]) if study.quick else ([16, 64, 256], 10, _CROWDS)
    rows = [[procs, *_first_win(study.pool, procs, crowds, runs)] for procs in sizes]
    return {"margin": markdown(["constants for", "no win up to", "first win", "by", "in"], rows)}


def _first_win(pool: Executor, made_for: int, crowds: Sequence[float], runs: int) -> list[str | None]:
    constants, safe = shmcons.Constants().resolve(made_for), None
    for times in crowds:
        procs = round(times * made_for)
        wins = {
            schedule: reach_the_race(pool, PAPERS, procs, schedule, range(runs), **constants)
            for schedule in _CROWD_ATTACKS
        }
        best, crowd = max(wins, key=wins.get), f"{procs:,} ({times} n)"
        if wins[best]:
            return [safe, crowd, f"`{best}`", f"{wins[best]} of {runs} runs"]
        safe = crowd
    return [safe, None, None, None]


def failed_rounds(study: Study) -> Tables:
    """With only one round, or two, a run reaches the race if that many fail."""
    sizes, rows = {2: 1} if study.quick else {8: 1000, 16: 1000, 64: 1000, 256: 300, 1024: 100}, []
    for procs, runs in sizes.items():
        for inputs in "half", "seats":
            count = partial(reach_the_race, study.pool, GOSSIP, procs, seeds=range(runs), inputs=inputs)
            echoes = {schedule: count(schedule, gossip_rounds=1) for schedule in _ECHOES}
            best = max(echoes, key=echoes.get)
            failed = count("lockstep", gossip_rounds=1), echoes[best], count(best, gossip_rounds=2)
            rows.append([procs, inputs, runs, *(f"{each / runs:.1%}" for each in failed), f"`{best}`"])
    headings = ["n", "inputs", "runs", "lock-step", "worst", "two in a row", "under"]
    return {"rounds": markdown(headings, rows)}


def reach_the_race(
    pool: Executor, protocol: str, procs: int, schedule: str, seeds: range, inputs: str = "half", **given: int
) -> int:
    falls_back = partial(_falls_back, protocol, procs, schedule, inputs, shmcons.Constants(**given))
    return sum(pool.map(falls_back, seeds, chunksize=5))


def _falls_back(
    protocol: str, procs: int, schedule: str, inputs: str, constants: shmcons.Constants, seed: int
) -> bool:
    given = {"procs": procs, "protocol": protocol, "schedule": schedule, "constants": constants}
    return shmcons.simulate(inputs, **given, seed=seed, trace=False).fallbacks > 0
