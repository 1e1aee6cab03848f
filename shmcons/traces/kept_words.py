"""The words that a small real run keeps beside its trace, so that a page can step through it.

An attempt's room starts with one word for each step. After those come two more for each step, which only
a read-modify-write touches: the number of its instruction, and the word that it found.
"""

from shmcons.registers.updates import (
    COMPARE_AND_SWAP,
    DECREMENT,
    FETCH_ADD,
    FETCH_AND,
    FETCH_OR,
    SWAP,
    Update,
)

MOST_PROCS = 8
MOST_STEPS = 1 << 17
ROOM_BYTES = 3 * 8 * MOST_STEPS

INSTRUCTIONS = (
    "",
    "an update",
    COMPARE_AND_SWAP,
    COMPARE_AND_SWAP,
    FETCH_ADD,
    FETCH_AND,
    FETCH_OR,
    SWAP,
    DECREMENT,
)
UNFINISHED = 1  # the process was killed, or the run ended, in the middle of the instruction
FAILED = 2  # a compare-and-swap; in place of the word that it stored is the one that it expected


def of_update(update: Update, old: int) -> tuple[int, int]:
    """The step's word, and the number of its instruction."""
    if update.fails(old):
        return update.operands[0], FAILED
    return update.apply(old), INSTRUCTIONS.index(update.instruction, FAILED + 1)


def read(room: memoryview, steps: int) -> bytes:
    """The two parts of a room, each cut to this many steps."""
    return bytes(room[: 8 * steps]) + room[8 * MOST_STEPS :][: 16 * steps]
