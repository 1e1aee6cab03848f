"""What one simulated run shows of each lemma, read from its final memory."""

import numpy as np
from numpy.typing import NDArray

import shmcons
from shmcons.lab.plan import choose_entrants
from shmcons.protocols.binary.cells import BIAS, EMPTY, ONE, ZERO
from shmcons.protocols.binary.coin import SharedCoin
from shmcons.protocols.binary.registry import Instance
from shmcons.registers.layout import Layout
from shmcons.sim.engine import Simulation
from shmcons.sim.registry import make_scheduler

Words = NDArray[np.int64]

SEAT_BITS = 12  # a write-once tag is (BIAS + value, seat)


def observe(procs: int, schedule: str, seed: int) -> dict[str, float | list[bool]]:
    report = shmcons.simulate(procs=procs, schedule=schedule, seed=seed, trace=False)
    words = np.frombuffer(report._outcome.memory, np.int64)
    final = {
        each.name: words[each.start : each.stop].reshape(each.shape) for each in report._instance.regions
    }
    zeros, ones = (((final["B"][-1] == side).mean(axis=1) >= 0.75).mean() for side in (ZERO, ONE))
    inputs, outputs = _valid(final["W.in"]), _valid(final["W.out"])
    estimates = np.where(outputs, (final["W.out"][:, 0] >> SEAT_BITS) - BIAS, 0)
    return {
        "coin level filled": _least_filled(final["B"]),
        "0-dominated": zeros,
        "1-dominated": ones,
        "coin agreement": _majority_share(final["R"]),
        "votes filled": _least_filled(final["C"]),
        "unanimous": [len(set(array) - {EMPTY}) == 1 for array in final["C"]],
        "garbage": ((final["W.in"] != EMPTY).any(axis=1) & ~inputs).mean(),
        "inputs counted": (final["W.in"][:, 2] != EMPTY).mean(),
        "outputs valid": outputs.mean(),
        "witnesses": (2 * abs(estimates) > len(inputs)).mean(),
    }


def _valid(registers: Words) -> NDArray[np.bool_]:
    return (registers == registers[:, :1]).all(axis=1) & (registers[:, 0] >> SEAT_BITS > 0)


def _least_filled(phases: Words) -> float:
    return (phases != EMPTY).reshape(len(phases), -1).mean(axis=1).min()


def _majority_share(arrays: Words) -> float:
    zeros, ones = ((arrays == side).sum(axis=1) for side in (ZERO, ONE))
    return np.maximum(zeros, ones).sum() / (zeros + ones).sum()


def toss(procs: int, schedule: str, seed: int) -> tuple[int | None, int]:
    """One round of the race's shared coin: the side that all saw, if there is one, and the work."""
    layout = Layout()
    coin = SharedCoin(procs, layout)

    def vote(port: object, bit: int, seat: int) -> int:
        return coin.vote(port, 1, seat)

    instance = Instance("coin", procs, {}, tuple(layout.regions), vote, "compiled", 1, 1 << 40)
    entrants = choose_entrants([0] * procs, seed, 1)
    attempts = Simulation(instance, entrants, make_scheduler(schedule)[1], seed, False, False).run().attempts
    sides = {attempt.decision for attempt in attempts}
    return (sides.pop() if len(sides) == 1 else None), sum(attempt.steps for attempt in attempts)
