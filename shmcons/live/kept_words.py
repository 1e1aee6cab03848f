"""The words that a small real run keeps beside its trace, so that a page can step through it.

An attempt's room starts with one word for each step. After those come two more for each step, which only
a read-modify-write touches: the number of its instruction, and the word that it found.
"""

from shmcons.registers.updates import COMPARE_AND_SWAP, FETCH_ADD, SWAP

MOST_PROCS = 8
MOST_STEPS = 1 << 17
ROOM_BYTES = 3 * 8 * MOST_STEPS

INSTRUCTIONS = (None, "an update", COMPARE_AND_SWAP, FETCH_ADD, SWAP)
UNFINISHED = 1  # the process was killed, or the run ended, in the middle of the instruction
