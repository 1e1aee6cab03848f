"""What `memory="c11"` costs beside `"tso"`: CPU time of a check of three, without start-up."""

import time
from typing import Any

import shmcons
from benchmarks.spread import spread
from shmcons import AlgorithmPort, Layout, examples
from shmcons.render.terminal import say, table

_FREE, _HELD, _CONTENDED = range(3)


class FutexMutex(shmcons.Algorithm):
    """The third mutex of Drepper's "Futexes are tricky", guarding a plain counter.

    WAKES stands for the kernel: a waiter sleeps until that count moves, so a lost wake-up is a deadlock.
    """

    atomics = True

    def __init__(self, procs: int, layout: Layout) -> None:
        self.state, self.wakes, self.count = (layout.add(name, 1)[0] for name in ("STATE", "WAKES", "COUNT"))

    def process(self, port: AlgorithmPort, seat: int) -> None:
        if found := port.compare_and_swap(self.state, _FREE, _HELD, order="acquire"):
            if found == _CONTENDED:
                self.wait(port)
            while port.swap(self.state, _CONTENDED, order="acquire"):
                self.wait(port)
        with port.critical():
            port.store(self.count, port.load(self.count, order="plain") + 1, order="plain")
        if port.fetch_add(self.state, -1, order="release") != _HELD:
            port.store(self.state, _FREE, order="release")
            port.fetch_add(self.wakes, 1)

    def wait(self, port: AlgorithmPort) -> None:
        wakes = port.load(self.wakes, order="acquire")
        if port.load(self.state) == _CONTENDED:
            port.wait_until(lambda: port.load(self.wakes, order="acquire") != wakes)


ALGORITHMS = examples.ChaseLevDeque, FutexMutex, examples.McsLock


def measure(rounds: int, procs: int = 3) -> dict[str, Any]:
    results = {}
    for algorithm in ALGORITHMS:
        shmcons.check(algorithm, procs)  # imports and caches would flatter whichever came second
        pairs = [[_check(algorithm, procs, memory) for memory in ("tso", "c11")] for _ in range(rounds)]
        tso, c11 = (sorted(each)[rounds // 2] for each in zip(*pairs, strict=True))
        results[algorithm.__name__] = {
            "tso": {"states": tso[1], "seconds": tso[0]},
            "c11": {"states": c11[1], "seconds": c11[0]},
            "against_tso": spread([c11[0] / tso[0] for tso, c11 in pairs]),
        }
    return results


def render(results: dict[str, Any]) -> None:
    say("Checking under c11, in CPU time", "bold")
    rows = (
        [name, *each["tso"].values(), *each["c11"].values(), each["against_tso"]["median"]]
        for name, each in results.items()
    )
    table(["", "tso: states", "s", "c11: states", "s", "against tso"], rows)
    say()


def _check(algorithm: type[shmcons.Algorithm], procs: int, memory: str) -> tuple[float, int]:
    started = time.process_time()
    found = shmcons.check(algorithm, procs, memory=memory)
    if found.verdict != "holds":
        raise ValueError(f"{algorithm.__name__} does not hold under {memory}: {found.reason}")
    return time.process_time() - started, found.states
