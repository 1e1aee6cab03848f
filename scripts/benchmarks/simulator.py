"""The time of a simulated step, set-up and report included, and if given that of a simulator in C.

That program takes `n=256 ar=7,7,7 s=lockstep T=TRIALS`, and prints `work/n mean STEPS`.
"""

import re
import subprocess
import time
from typing import Any

import shmcons
from benchmarks.spread import spread
from shmcons.render.terminal import say, table

PROCS = 256
_THEIR_TRIALS = 60
_CASES = {  # the arguments, and how many runs make one sample
    "aumann-bender": ({}, 1),
    "gossip": ({"protocol": "gossip"}, 20),
    "aumann-bender, random": ({"schedule": "random"}, 1),
    "gossip, trap": ({"protocol": "gossip", "schedule": "trap"}, 3),
    "an algorithm in Python": ({"protocol": shmcons.examples.MoirAnderson, "procs": 64}, 3),
}


def measure(rounds: int, yardstick: str | None) -> dict[str, Any]:
    samples = []
    for seed in range(rounds + 1):  # the sides take turns, and the first round is a warm-up
        sample = {
            f"{name}, {how}": _ours(*case, how == "traced", seed)
            for name, case in _CASES.items()
            for how in ("untraced", "traced")
        }
        samples.append((sample, _theirs(yardstick) if yardstick else None))
    return {
        name: {
            "ns": spread([ours[name] for ours, _ in samples[1:]]),
            "against_c": spread([ours[name] / theirs for ours, theirs in samples[1:]]) if yardstick else None,
        }
        for name in samples[0][0]
    }


def _ours(arguments: dict[str, Any], runs: int, trace: bool, seed: int) -> float:
    arguments = {"procs": PROCS, "schedule": "lockstep", "trace": trace, **arguments}
    began = time.perf_counter()
    work = sum(shmcons.simulate(seed=seed * runs + run, **arguments).work for run in range(runs))
    return 1e9 * (time.perf_counter() - began) / work


def _theirs(program: str) -> float:
    began = time.perf_counter()
    arguments = [f"n={PROCS}", "ar=7,7,7", "s=lockstep", f"T={_THEIR_TRIALS}"]
    output = subprocess.run([program, *arguments], check=True, capture_output=True, text=True).stdout
    seconds = time.perf_counter() - began
    if not (steps := re.search(r"work/n mean (\d+)", output)):
        raise ValueError(f"{program} does not print 'work/n mean'")
    return 1e9 * seconds / (int(steps[1]) * PROCS * _THEIR_TRIALS)


def render(result: dict[str, Any]) -> None:
    say(f"A simulated step, in lock-step at n = {PROCS} unless it says otherwise", "bold")
    rows = (
        [name, *each["ns"].values(), each["against_c"] and each["against_c"]["median"]]
        for name, each in result.items()
    )
    table(["", "ns, p10", "median", "p90", "against C"], rows)
    say()
