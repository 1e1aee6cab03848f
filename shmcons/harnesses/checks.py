"""One row of the table of checks: an algorithm, its size and its faults."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from shmcons.algorithms.base import Algorithm
from shmcons.catalogue.setups import Protocol

ANY = math.inf
"""No limit on restarts. Any number of calls then take part, `procs` of them at a time."""
WHOLE = "whole"
"""The size of a user's algorithm, which is not checked in parts."""


class Check(NamedTuple):
    part: str
    procs: int
    size: str
    algorithm: Protocol
    kills: int = 0
    restarts: float = 0
    is_quick: bool = False


def full(
    part: str,
    procs: int,
    size: str,
    algorithm: Callable[..., Algorithm],
    kills: int = 0,
    restarts: float = 0,
    **sizes: Any,
) -> Check:
    """`sizes` go to the algorithm's class."""
    return Check(part, procs, size, partial(algorithm, **sizes), kills, restarts)


def quick(*arguments: Any, **options: Any) -> Check:
    return full(*arguments, **options)._replace(is_quick=True)
