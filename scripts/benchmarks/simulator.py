"""The CPU time of a simulated step, set-up and report included."""

import time
from typing import Any

import shmcons
from benchmarks.spread import spread
from shmcons.render.terminal import say, table

PROCS = 256
_CASES = {  # the arguments, and how many runs make one sample
    "aumann-bender": ({}, 1),
    "gossip": ({"protocol": "gossip"}, 20),
    "gossip, stall": ({"protocol": "gossip", "schedule": None, "machine": "stall"}, 20),
    "gossip, coherent": ({"protocol": "gossip", "schedule": None, "machine": "coherent"}, 20),
    "aumann-bender, random": ({"schedule": "random"}, 1),
    "gossip, trap": ({"protocol": "gossip", "schedule": "trap"}, 3),
    "an algorithm in Python": ({"protocol": shmcons.examples.MoirAnderson, "procs": 64}, 3),
}


def measure(rounds: int) -> dict[str, Any]:
    samples = [
        {
            f"{name}, {how}": _step(*case, how == "traced", seed)
            for name, case in _CASES.items()
            for how in ("untraced", "traced")
        }
        for seed in range(rounds + 1)  # the cases take turns, and the first round is a warm-up
    ]
    return {name: {"ns": spread([sample[name] for sample in samples[1:]])} for name in samples[0]}


def _step(arguments: dict[str, Any], runs: int, trace: bool, seed: int) -> float:
    arguments = {"procs": PROCS, "schedule": "lockstep", "trace": trace, **arguments}
    began = time.process_time()
    work = sum(shmcons.simulate(seed=seed * runs + run, **arguments).work for run in range(runs))
    return 1e9 * (time.process_time() - began) / work


def render(result: dict[str, Any]) -> None:
    say(f"A simulated step, in lock-step at n = {PROCS} unless it says otherwise", "bold")
    table(["", "ns, p10", "median", "p90"], ([name, *each["ns"].values()] for name, each in result.items()))
    say()
