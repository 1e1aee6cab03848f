"""How often a schedule drives a protocol off its main path."""

from concurrent.futures import Executor
from functools import partial

import shmcons


def reach_the_race(pool: Executor, protocol: str, procs: int, schedule: str, seeds: range) -> int:
    return sum(pool.map(partial(_falls_back, protocol, procs, schedule), seeds, chunksize=10))


def _falls_back(protocol: str, procs: int, schedule: str, seed: int) -> bool:
    report = shmcons.simulate(procs=procs, protocol=protocol, schedule=schedule, seed=seed, trace=False)
    return report.fallbacks > 0
