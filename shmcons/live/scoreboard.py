"""The shared memory in which workers report to the launcher. No protocol sees it, and a kill loses none."""

import pickle
import time
from typing import Any

from shmcons.registers.port import Port

# The head's words, which the launcher writes: the run's number, the time at which the start barrier opened,
# how many workers are running, and three flags.
RUN, ORIGIN, RUNNING, TRACES_FULL, WILL_RESUME, RESUMED = range(6)
# An attempt's words. Its times are nanoseconds after ORIGIN, and 0 until they have come.
PID, ENTERED, LEFT, STRUCK, STEPS, FELL_BACK, TRACE_CUT = range(7)
# The bytes of its notes, the number of its wait, and how many tries of that wait have changed nothing.
NOTES, WAIT, FUTILE_TRIES = range(7, 10)
RETURNED = 10  # 1 + the bit, from a light worker, which leaves no note
LOOPING = 11  # 1 if its wait is a plain loop, which for all we know may yet end by itself

SPIN_STEPS = 1024  # in a plain loop, this many that change nothing count as one futile try

clock = time.perf_counter_ns
"""The same in all processes, and as Port.nanoseconds. Windows's `monotonic` ticks only every 16 ms."""

_WORDS_BYTES = 96
_RECORD_BYTES = 1024


class Record:
    """A few words, and room for one pickled value."""

    def __init__(self, memory: memoryview) -> None:
        self.words = Port(memory[:_WORDS_BYTES])
        self._memory = memory

    def reset(self, value: object) -> None:
        self._memory[:_WORDS_BYTES] = bytes(_WORDS_BYTES)
        self.write(value)

    def write(self, value: object) -> None:
        data = pickle.dumps(value)
        self._memory[_WORDS_BYTES : _WORDS_BYTES + len(data)] = data

    def read(self) -> Any:
        return pickle.loads(self._memory[_WORDS_BYTES:])


class Scoreboard:
    """A record for each attempt, and then the head, which takes the rest of the memory."""

    def __init__(self, memory: memoryview, attempts: int) -> None:
        self._memory = memory
        self.head = Record(memory[attempts * _RECORD_BYTES :])

    @staticmethod
    def nbytes(attempts: int, head_value_bytes: int = 0) -> int:
        return (attempts + 1) * _RECORD_BYTES + head_value_bytes

    def record(self, index: int) -> Record:
        return Record(self._memory[index * _RECORD_BYTES : (index + 1) * _RECORD_BYTES])
