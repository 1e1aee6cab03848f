"""The time of a contested Agreement on the coherent machine, from which its default protocol follows."""

from functools import partial
from statistics import median_low

import shmcons
from claims.page import Study, Tables, markdown
from shmcons.handles.agreement.plan import new_plan

_PROTOCOLS = "conciliator", "gossip", "tournament"
_SEEDS = range(9)


def contest_time(protocol: str, seats: int, callers: int, seed: int) -> int:
    plan = new_plan({"procs": seats, "protocol": protocol, "max_bytes": 8})

    class Contest(shmcons.Algorithm):
        """Whole calls, with the shortcut, on the registers of a block."""

        def __init__(self, procs, layout):
            layout.add("BLOCK", plan.layout.words)

        def process(self, port, seat):
            port.store(plan.reduction.door, 1)  # as a caller that died in the shortcut leaves it
            plan.reduction.propose(port.raw, b"i%d" % seat, seat)

    return shmcons.simulate(procs=callers, protocol=Contest, machine="coherent", seed=seed, trace=False).time


def measure(study: Study) -> Tables:
    rows = []
    for seats in [2] if study.quick else [4, 16, 64, 96, 128, 256, 1024]:
        times = (
            study.pool.map(partial(contest_time, protocol, seats, callers), _SEEDS)
            for callers in (seats, 2)
            for protocol in _PROTOCOLS
        )
        rows.append([seats, *map(median_low, times)])
    headings = (f"{protocol}, {callers}" for callers in ("all call", "two call") for protocol in _PROTOCOLS)
    return {"contests": markdown(["seats", *headings], rows)}
