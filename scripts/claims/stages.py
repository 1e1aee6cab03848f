"""What a simulated run shows of each lemma. The lemmas' tests measure with `observe` too."""

from collections import Counter
from functools import partial
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

import shmcons
from claims.page import Study, Tables, markdown
from shmcons.protocols.binary.cells import BIAS, EMPTY, ONE, ZERO
from shmcons.sim.gates.clocks import AtTheClocks
from shmcons.sim.gates.gated import Gated
from shmcons.sim.registry import make_scheduler

Words = NDArray[np.int64]

SEAT_BITS = 12  # a write-once tag is (BIAS + value, seat)
SCHEDULES = (
    *("lockstep", "solo", "hold", "dawdle", "balance", "balance/guess=1"),
    *("freeze/holes=150", "freeze@B/holes=150", "freeze@R", "freeze@C/holes=150", "freeze@W.out+solo"),
)
# What is measured, the paper's claim, how to find the worst run, and how to print it.
CLAIMS = {
    "fewest rounds": ("Rounds in the shortest phase", "The clock: at least αn", min, "{:.1f} n"),
    "most rounds": ("Rounds in the longest phase", "The clock: O(n)", max, "{:.1f} n"),
    "coin input holes": ("Coins' inputs not filled in their phase", "Lemma 2: at most 2 n", max, "{:.2f} n"),
    "coin holes": ("The same, in a later level", "Lemma 2: at most n / log n", max, "{:.2f} n"),
    "0-dominated": ("Coins with 3/4 of their outputs 0", "Lemma 4: a constant share", min, "{:.0%}"),
    "1-dominated": ("Coins with 3/4 of their outputs 1", "Lemma 4: a constant share", min, "{:.0%}"),
    "weak coins": ("Coins with 3/4 of their copies alike", "Corollary 5: half or more", min, "{:.0%}"),
    "votes filled": ("Votes written in their phase", "Lemma 9: 90% or more", min, "{:.0%}"),
    "turned": ("Votes that follow a majority and its coin", "Lemma 10: all", min, "{:.0%}"),
    "last votes": ("Last votes that hold the decision", "Lemma 11: 90% or more", min, "{:.0%}"),
    "garbage inputs": ("Counting inputs that end as garbage", "Lemma 16: under a quarter", max, "{:.0%}"),
    "garbage outputs": ("Counting outputs that end as garbage", "Lemma 16: under a quarter", max, "{:.0%}"),
    "sum holes": ("Sums not filled in their phase", "Lemma 17: at most n / log n", max, "{:.2f} n"),
    "witnesses": ("Outputs that are witnesses", "Lemma 18: half or more", min, "{:.0%}"),
}


class PhaseCounter(AtTheClocks):
    """Holds nobody. It counts each phase's rounds, and keeps which cells were filled when the next began."""

    one_at_a_time = False

    def start(self) -> None:
        super().start()
        for clock in self.clocks:
            self.watch(clock, self.STORES)
        self.rounds: Counter[int] = Counter()
        levels = [region for region in self.view.regions if region.name in ("B", "C", "W.mid")]
        self.holes: dict[str, list[int]] = {region.name: [] for region in levels}
        self.ends = {}  # by the clock array that follows its phase: a level's name and addresses
        for region in levels:
            (clock,) = (each for each in self.clocks if each.stage == region.stage)
            first_phase = self.array_of(clock.start) + (region.name == "W.mid")
            for level, cells in enumerate(np.reshape(region, (region.shape[0], -1))):
                self.ends[first_phase + level + 1] = region.name, slice(cells[0], cells[-1] + 1)

    def stops(self, seat: int, address: int) -> bool:
        array = self.array_of(address)
        self.rounds[array] += 1
        if array in self.ends:
            name, cells = self.ends.pop(array)
            self.holes[name].append(self.public.marks[cells].count(EMPTY))
        return False


def measure(study: Study) -> Tables:
    procs, runs = (2, 1) if study.quick else (64, 25)
    seen = {name: list(study.pool.map(partial(observe, procs, name), range(runs))) for name in SCHEDULES}
    rows = []
    for key, (what, claim, worst, form) in CLAIMS.items():
        of_runs = fmean if key.endswith("dominated") else worst  # these two are chances
        figures = {name: of_runs([run[key] for run in seen[name]]) for name in SCHEDULES}
        under = worst(figures, key=figures.get)
        rows.append(
            [what, claim, form.format(figures["lockstep"]), form.format(figures[under]), f"`{under}`"]
        )
    return {"stages": markdown(["", "The paper", "lock-step", "worst", "under"], rows)}


def observe(procs: int, schedule: str, seed: int, **constants: int) -> dict[str, float]:
    counter, scheduler = PhaseCounter(), make_scheduler(schedule)[1]
    gates, base = (scheduler.gates, scheduler.base) if isinstance(scheduler, Gated) else ([], scheduler)
    gated, sizes = Gated([counter, *gates], base), shmcons.Constants(**constants)
    report = shmcons.simulate(procs=procs, schedule=gated, seed=seed, constants=sizes, trace=False)
    final = {name: words.astype(np.int64) for name, words in report.memory.items()}
    outputs, decision = final["W.out"], report.decisions[0]
    estimates = np.where(_valid(outputs), (outputs[:, 0] >> SEAT_BITS) - BIAS, 0) * (2 * decision - 1)
    return {
        "fewest rounds": min(counter.rounds.values()) / procs,
        "short phases": fmean(rounds < 6 * procs for rounds in counter.rounds.values()),
        "most rounds": max(counter.rounds.values()) / procs,
        "coin input holes": counter.holes["B"][0] / procs,
        "coin holes": max(counter.holes["B"][1:]) / procs,
        "0-dominated": _dominated(final["B"][-1], ZERO).mean(),
        "1-dominated": _dominated(final["B"][-1], ONE).mean(),
        "weak coins": (_dominated(final["R"], ZERO) | _dominated(final["R"], ONE)).mean(),
        "votes filled": 1 - max(counter.holes["C"]) / final["C"].shape[1],
        "turned": _least_turned(final["C"], final["R"]),
        "last votes": (final["C"][-1] == ZERO + decision).mean(),
        "last dissent": (final["C"][-1] == ONE - decision).mean(),
        "garbage inputs": _garbage(final["W.in"]),
        "garbage outputs": _garbage(outputs),
        "sum holes": max(counter.holes["W.mid"]) / procs,
        "witnesses": (2 * estimates > len(final["W.in"])).mean(),
    }


def _dominated(arrays: Words, side: int) -> NDArray[np.bool_]:
    return (arrays == side).mean(axis=1) >= 3 / 4


def _least_turned(votes: Words, coins: Words) -> float:
    """Lemma 10: after mostly 1s and a coin of 0 come only 1s, and the reverse."""
    ones = (votes == ONE).sum(axis=1) / (votes != EMPTY).sum(axis=1)
    shares = [1.0]
    for before, is_0, is_1, after in zip(
        ones, _dominated(coins, ZERO), _dominated(coins, ONE), ones[1:], strict=False
    ):
        if before >= 1 / 2 and is_0:
            shares.append(after)
        elif before < 1 / 2 and is_1:
            shares.append(1 - after)
    return min(shares)


def _valid(registers: Words) -> NDArray[np.bool_]:
    return (registers == registers[:, :1]).all(axis=1) & (registers[:, 0] >> SEAT_BITS > 0)


def _garbage(registers: Words) -> float:
    return (registers.any(axis=1) & ~_valid(registers)).mean()
