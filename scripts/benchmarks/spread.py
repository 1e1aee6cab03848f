"""How the benchmarks summarise repeated measurements."""

from collections.abc import Sequence
from statistics import quantiles


def spread(samples: Sequence[float]) -> dict[str, float]:
    deciles = quantiles(samples, n=10, method="inclusive")
    return {"p10": deciles[0], "median": deciles[4], "p90": deciles[8]}
