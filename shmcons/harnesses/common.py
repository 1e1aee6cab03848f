"""What several harnesses share: the judge of consensus, and ways to look at or prepare memory."""

from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from shmcons.algorithms.agreement import find_disagreement
from shmcons.algorithms.base import Judged, Sometimes, Standing
from shmcons.catalogue.binary_words import describe_word
from shmcons.protocols.binary.constants import Constants
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port

UNSEEN = "a decision has been returned, and a later peek finds none"


class Part(Judged):
    """A part of a protocol on a bit, or on a few values."""

    minimised = True
    values = 2

    def describe_word(self, region: str, word: int) -> str | None:
        return describe_word(region, word, self.values)


@dataclass(frozen=True)
class Racing:
    """What a process returns in place of entering the race."""

    bit: int

    def __repr__(self) -> str:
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


@contextmanager
def beforehand(layout: Layout) -> Iterator[Port]:
    """What is stored through this port becomes the initial words."""
    words = array("Q", [0] * layout.words)
    yield Port(words)
    layout.regions[:] = [
        replace(region, initial=tuple(words[address] for address in region)) for region in layout.regions
    ]


def small_constants(**sizes: int) -> dict[str, int]:
    return Constants(clock_arrays=1, clock_cells=1, radix=2, **{"counting_inputs": 1, **sizes}).resolve(2)
