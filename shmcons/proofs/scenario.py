"""A scenario, and the properties that several scenarios share."""

import math
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from shmcons.algorithms.agreement import find_disagreement
from shmcons.algorithms.base import Judged, Sometimes, Standing
from shmcons.algorithms.setup import Setup
from shmcons.catalogue import binary_words
from shmcons.catalogue.setups import Protocol, class_of, set_up
from shmcons.checker.system import System
from shmcons.checker.systems import system_of
from shmcons.protocols.binary.constants import Constants
from shmcons.registers.layout import Region
from shmcons.registers.port import Port
from shmcons.traces.moments import DescribeWord

ANY = math.inf
"""No limit on restarts. Any number of calls then take part, `procs` of them at a time."""

UNSEEN = "a decision has been returned, and a later peek finds none"


class Scenario(NamedTuple):
    system: System
    regions: Sequence[Region]
    judge: Callable[[Standing], str | None]
    """Says what is wrong with a state, if anything."""
    sometimes: Sometimes
    """Each must be true in some state, or the search has shown nothing."""
    describe_word: DescribeWord = binary_words.describe_word
    folded: bool = True


def scenario_of(setup: Setup, kills: int = 0, restarts: float = 0, forever: bool = False) -> Scenario:
    algorithm = setup.algorithm
    sometimes, folded = (
        (algorithm.sometimes, algorithm.folded) if isinstance(algorithm, Judged) else ({}, False)
    )
    system = system_of(setup, kills, restarts, forever)._replace(cuts_spins=not folded)
    return Scenario(system, setup.regions, setup.judge, sometimes, algorithm.describe_word, folded)


def whole_algorithm(
    procs: int, algorithm: Protocol, kills: int = 0, restarts: float = 0, forever: bool = False, **sizes: Any
) -> Scenario:
    """For a table of checks. `sizes` go to the algorithm's class."""
    factory = partial(class_of(algorithm), **sizes) if sizes else algorithm
    return scenario_of(set_up(factory, procs), kills, restarts, forever)


@dataclass(frozen=True)
class Racing:
    """What a process returns in place of entering the race."""

    bit: int

    def __str__(self) -> str:
        return f"to the race, with {self.bit}"


def consensus(standing: Standing) -> str | None:
    """Agreement and validity. The race decides some entrant's bit, so an entrant must keep both possible."""
    returned = standing.returned
    decided = {bit for bit in (0, 1) if bit in returned}
    racing = {bit for bit in (0, 1) if Racing(bit) in returned}
    if len(decided) == 1 and racing - decided:
        return f"agreement is broken: {min(decided)} was decided, and the race starts with {1 - min(decided)}"
    reasons = (find_disagreement(each, standing.inputs) for each in (decided, *zip(racing)))
    return next(filter(None, reasons), None)


def has_returned(*results: object) -> Callable[[Standing], bool]:
    return lambda standing: standing.returned.issuperset(results)


def wins_a_contest(bit: int) -> Callable[[Standing], bool]:
    return lambda standing: bit in standing.returned and len(standing.inputs) == 2


EACH_BIT_WINS: Sometimes = {f"{bit} wins a contest": wins_a_contest(bit) for bit in (0, 1)}


def observer(standing: Standing, seed: int = 0) -> Port:
    """The port of someone who arrives now, and sees no store that is still buffered."""
    return Port(array("Q", standing.words), seed)


def small_constants(**sizes: int) -> dict[str, int]:
    return Constants(clock_arrays=1, clock_cells=1, radix=2, **{"counting_inputs": 1, **sizes}).resolve(2)


class Check(NamedTuple):
    part: str
    procs: int
    size: str
    scenario: Callable[[int], Scenario]
    """Given `procs`."""
    quick: bool


def full(
    part: str, procs: int, size: str, scenario: Callable[..., Scenario], quick: bool = False, **sizes: object
) -> Check:
    return Check(part, procs, size, partial(scenario, **sizes), quick)


quick = partial(full, quick=True)
