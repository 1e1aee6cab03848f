"""The coherent machine against two real cores. two_cores.c has the same programs, under the same names."""

import os
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

import shmcons
from claims import contenders
from claims.page import Study, Tables, markdown
from shmcons import AlgorithmPort, Layout

_TITLES = {
    "adding_apart": "Add by load and store, on separate cache lines (sets the tick)",
    "taking_turns": "Take turns through one word (sets the miss)",
    "adding_together": "Add by load and store, on one cache line",
    "atomics_apart": "`fetch_add`, on separate cache lines",
    "atomics_together": "`fetch_add`, on one cache line",
    "test_and_set": "Test-and-set lock",
    "ticket": "Ticket lock",
}


class Loops(shmcons.Algorithm):
    """Each of two processes makes `passages` laps of the method that `lap` names."""

    atomics = True
    passages: int
    lap: str

    def __init__(self, procs: int, layout: Layout) -> None:
        self.shared, self.own = layout.add("SHARED", 2), layout.add("OWN", 2, padded=True)

    def process(self, port: AlgorithmPort, seat: int) -> None:
        for _ in range(self.passages):
            getattr(self, self.lap)(port, seat)

    def adding_apart(self, port: AlgorithmPort, seat: int) -> None:
        port.store(self.own[seat], port.load(self.own[seat]) + 1)

    def adding_together(self, port: AlgorithmPort, seat: int) -> None:
        port.store(self.shared[seat], port.load(self.shared[seat]) + 1)

    def atomics_apart(self, port: AlgorithmPort, seat: int) -> None:
        port.fetch_add(self.own[seat], 1)

    def atomics_together(self, port: AlgorithmPort, seat: int) -> None:
        port.fetch_add(self.shared[seat], 1)

    def taking_turns(self, port: AlgorithmPort, seat: int) -> None:
        port.wait_until(lambda: port.load(self.shared[0]) == seat)
        port.store(self.shared[0], 1 - seat)


def measure(study: Study) -> Tables:
    laps, rounds = (50, 1) if study.quick else (2_000, 301)
    measured = _on_real_cores(laps, rounds)
    # A lap of adding is two hits. A lap of turns is four misses: a load's and a store's on each side.
    tick, miss = measured["adding_apart"] / 2, measured["taking_turns"] / 4
    miss_cost = min(max(1, round(miss / tick)), 10**6)
    rows = []
    for name, title in _TITLES.items():
        predicted = tick * _ticks(name, laps, miss_cost) / laps
        rows.append([title, predicted, measured[name], measured[name] / predicted])
    headings = [f"A lap, with a tick of {tick:.2f} ns and a miss of {miss_cost} ticks", "predicted, ns"]
    return {"cores": markdown([*headings, "measured, ns", "measured ÷ predicted"], rows)}


def _ticks(name: str, laps: int, miss_cost: int) -> int:
    base = {"test_and_set": contenders.TestAndSet, "ticket": contenders.Ticket}.get(name, Loops)
    program = type(name, (base,), {"passages": laps, "lap": name, "inside": 0, "outside": 0})
    return shmcons.simulate(protocol=program, procs=2, machine="coherent", miss_cost=miss_cost, seed=0).time


def _on_real_cores(laps: int, rounds: int) -> dict[str, float]:
    """The median nanoseconds in which both cores make a lap."""
    cpus = sorted(os.sched_getaffinity(0))[:2]
    if len(cpus) < 2:
        raise SystemExit("the part 'cores' needs two cores; leave it out with --only")
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "two_cores")
        subprocess.run(["cc", "-O2", "-pthread", "-o", program, Path(__file__).with_suffix(".c")], check=True)
        output = subprocess.check_output([program, *map(str, [laps, rounds, *cpus])], text=True)
    bursts = defaultdict(list)
    for name, nanoseconds in map(str.split, output.splitlines()):
        bursts[name].append(int(nanoseconds) / laps)
    return {name: median(times) for name, times in bursts.items()}
