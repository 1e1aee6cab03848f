"""The encodings that the protocols share. All-zero memory is the initial state, so 0 always means empty."""

from shmcons.errors import BlockError
from shmcons.registers import damage

EMPTY = 0
ZERO = 1  # a cell holds bit b as ZERO + b
ONE = 2

BIAS = 1 << 25  # a cell holds a signed sum s as BIAS + s

# Results of a stage, other than the decided bits 0 and 1.
UNDECIDED = 2
OVER_BUDGET = 3

COMMITTED = 2  # a verdict is a bit, plus this if the bit is committed

MAX_VALUES = 4096


def span_of(values: int) -> int:
    """The least power of two above every value. In a word, whatever else it holds is a multiple of this."""
    return 1 << (values - 1).bit_length()


def damaged(region: str) -> BlockError:
    """A loaded word is data. It is checked before it becomes an address, a result, or another's data."""
    return damage.damaged(f"{region} holds a word that no process stores, or the buffer was not zeroed")
