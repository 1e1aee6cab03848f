"""The words that a small real run keeps beside its trace, so that a page can step through it.

An attempt's room starts with one word for each step. After those come two more for each step, which only
a read-modify-write touches: the number of its instruction, and the word that it found.
"""

import os

from shmcons.registers.updates import COMPARE_AND_SWAP, FETCH_ADD, SWAP

MOST_PROCS = 8
MOST_STEPS = 1 << 17
ROOM_BYTES = 3 * 8 * MOST_STEPS

INSTRUCTIONS = (None, "an update", COMPARE_AND_SWAP, FETCH_ADD, SWAP)
UNFINISHED = 1  # the process was killed, or the run ended, in the middle of the instruction


def read(file: int, offset: int, steps: int) -> bytes:
    """The two parts of a room, each cut to this many steps."""
    return os.pread(file, 8 * steps, offset) + os.pread(file, 16 * steps, offset + 8 * MOST_STEPS)
