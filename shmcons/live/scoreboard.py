"""The memory through which the launcher and its workers talk. No protocol sees it, and a kill loses none."""

import mmap
import pickle
from typing import Any

from shmcons.arguments import MAX_PROCS
from shmcons.live.shipping import MOST_BYTES
from shmcons.registers.port import Port

# The launcher's words: the run's number, when its gate opened, how many workers are running, and two flags.
RUN, ORIGIN, RUNNING, TRACES_FULL, RESUMED = range(5)
# An attempt's words. Its times are nanoseconds after ORIGIN, and 0 until they have come.
PID, ENTERED, LEFT, STRUCK, STEPS, FELL_BACK, TRACE_CUT = range(7)
# The bytes of its notes, the number of its wait, and how many tries of that wait have changed nothing.
NOTES, WAIT, FUTILE_TRIES = range(7, 10)
RETURNED = 10  # 1 + the bit, from a light worker, which leaves no note
LOOPING = 11  # 1 if its wait is a plain loop, which for all we know may yet end by itself

SPIN_STEPS = 1024  # in a plain loop, this many that change nothing count as one futile try

_WORDS_BYTES = 96
_HEAD_BYTES = MOST_BYTES + (1 << 18)
_RECORD_BYTES = 1024


class Sheet:
    """A few words, and room for one pickled note."""

    def __init__(self, memory: memoryview) -> None:
        self.words = Port(memory[:_WORDS_BYTES])
        self._memory = memory

    def reset(self, note: object) -> None:
        self._memory[:_WORDS_BYTES] = bytes(_WORDS_BYTES)
        self.write(note)

    def write(self, note: object) -> None:
        data = pickle.dumps(note)
        self._memory[_WORDS_BYTES : _WORDS_BYTES + len(data)] = data

    def read(self) -> Any:
        return pickle.loads(self._memory[_WORDS_BYTES:])


class Scoreboard:
    def __init__(self) -> None:
        self._memory = memoryview(mmap.mmap(-1, _HEAD_BYTES + 2 * MAX_PROCS * _RECORD_BYTES))
        self.head = Sheet(self._memory[:_HEAD_BYTES])

    def record(self, index: int) -> Sheet:
        start = _HEAD_BYTES + index * _RECORD_BYTES
        return Sheet(self._memory[start : start + _RECORD_BYTES])
