"""The paper's bounds (Theorem 1 and Lemma 24), without their constants."""

import math


def bound(measure: str, procs: int) -> float:
    log = math.log2(max(procs, 2))
    return {"work": procs * log**2, "hotness": log, "hot_spot": log, "contention_cost": procs * log**3}[
        measure
    ]
