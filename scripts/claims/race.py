"""How well the race's coin does."""

import math
from functools import partial
from statistics import fmean

import shmcons
from claims.page import Study, Tables, markdown
from shmcons.protocols.binary.coin import SharedCoin


class Toss(shmcons.Algorithm):
    """One round of the shared coin."""

    def __init__(self, procs, layout):
        self.coin = SharedCoin(procs, layout)

    def process(self, port, seat):
        return self.coin.vote(port.raw, 1, seat)


def coin(study: Study) -> Tables:
    sizes, runs = ([2], 2) if study.quick else ([4, 8, 16, 32], 200)
    rows = []
    for procs in sizes:
        row: list[object] = [procs]
        for schedule in "lockstep", "random", "hold":
            sides, works = zip(
                *study.pool.map(partial(_toss, procs, schedule), range(runs), chunksize=8), strict=True
            )
            row.append(f"{sides.count(0) / runs:.0%}, {sides.count(1) / runs:.0%}")
            if schedule == "lockstep":
                work = fmean(works)
        rows.append([*row, round(work), work / procs**2 / math.log2(procs)])
    return {"coin": markdown(["n", "lockstep", "random", "hold", "work in lock-step", "÷ n² log n"], rows)}


def _toss(procs: int, schedule: str, seed: int) -> tuple[int | None, int]:
    """The side that all saw, if there is one, and the work."""
    report = shmcons.simulate(procs=procs, protocol=Toss, schedule=schedule, seed=seed, trace=False)
    sides = set(report.results)
    return (sides.pop() if len(sides) == 1 else None), report.work
