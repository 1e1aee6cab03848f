"""What one simulated run shows of each lemma, read from its final memory."""

from functools import partial
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

import shmcons
from claims.page import Study, Tables, markdown
from shmcons.protocols.binary.cells import BIAS, EMPTY, ONE, ZERO

Words = NDArray[np.int64]

SEAT_BITS = 12  # a write-once tag is (BIAS + value, seat)
SCHEDULES = ("lockstep", "random", "solo", "hold", "balance")
CLAIMS = {
    "coin level filled": ("Cells filled in the emptiest level of the coins", "Lemma 2: nearly all"),
    "0-dominated": ("Coins with 3/4 of their outputs 0", "Lemma 4: a constant share"),
    "1-dominated": ("Coins with 3/4 of their outputs 1", "Lemma 4: a constant share"),
    "coin agreement": (
        "Filled cells of R that side with their coin's majority",
        "Corollary 5: most, for half the coins",
    ),
    "votes filled": ("Cells filled in the emptiest array of votes", "Lemma 9: 90% or more"),
    "garbage": ("Counting inputs that end as garbage", "Lemma 16: few"),
    "inputs counted": ("Counting inputs that hold a vote", "Lemma 17: nearly all"),
    "outputs valid": ("Counting outputs that hold a sum", "Lemma 17: nearly all"),
    "witnesses": ("Outputs that are witnesses", "Lemma 18: 50% or more"),
}


def measure(study: Study) -> Tables:
    procs, runs = (2, 1) if study.quick else (64, 25)
    seen = {name: list(study.pool.map(partial(observe, procs, name), range(runs))) for name in SCHEDULES}
    shares = (
        [*claim, *(f"{fmean(run[key] for run in seen[name]):.0%}" for name in SCHEDULES)]
        for key, claim in CLAIMS.items()
    )
    unanimous = {name: np.mean([run["unanimous"] for run in seen[name]], axis=0) for name in SCHEDULES}
    last = len(unanimous["solo"]) - 1
    phases = sorted({*range(5), *range(6, last, 2), last})
    return {
        "stages": markdown(["Share of", "The paper", *SCHEDULES], shares),
        "convergence": markdown(
            ["After phase", *phases],
            ([name, *(f"{share[phase]:.0%}" for phase in phases)] for name, share in unanimous.items()),
        ),
    }


def observe(procs: int, schedule: str, seed: int) -> dict[str, float | list[bool]]:
    report = shmcons.simulate(procs=procs, schedule=schedule, seed=seed, trace=False)
    final = {name: words.astype(np.int64) for name, words in report.memory.items()}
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
