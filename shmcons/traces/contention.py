"""Hotness, hot spot and contention cost, from a trace of real or simulated steps.

An access is pending from its process's previous step, or else from its arrival, until it executes. Sort both
times by register and then by time: when the i-th access executes, i have finished, so the number pending on
its register is the number begun, less i. Each of the others among those pays one unit of contention cost.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shmcons.registers.entries import ADDRESS_MASK, ADDRESS_SHIFT, TIME_LIMIT, TIME_SHIFT
from shmcons.registers.layout import LINE_WORDS
from shmcons.registers.port import Port
from shmcons.traces import dense

Counts = NDArray[np.int64]

_CHUNK = 1 << 20


class Contention(NamedTuple):
    """The arrays are indexed by address, and the last by cache line."""

    loads: Counts
    stores: Counts
    hot_spots: Counts
    cost: int
    line_hot_spots: Counts


def decode(trace: Any) -> tuple[Counts, Counts, Counts]:
    """Times, addresses, and 1 for each store."""
    entries = np.frombuffer(trace, dtype=np.int64)
    return entries >> TIME_SHIFT, (entries >> ADDRESS_SHIFT) & ADDRESS_MASK, entries & 1


def measure(traces: Sequence[Any], arrivals: Sequence[int], words: int) -> Contention:
    """Each trace's times must rise strictly, from above the time that its process arrived."""
    total = sum(memoryview(trace).nbytes for trace in traces) // 8
    begins, ends = np.empty(total, np.int64), np.empty(total, np.int64)
    stores = np.zeros(words, np.int64)
    filled = 0
    for trace, start in zip(traces, arrivals, strict=True):
        times, addresses, is_store = decode(trace)
        span = slice(filled, filled + len(times))
        ends[span] = addresses * TIME_LIMIT + times
        begins[span] = ends[span] - np.diff(times, prepend=start)
        np.add.at(stores, addresses[is_store == 1], 1)
        filled = span.stop
    accesses, hot_spots, cost = _queues(begins, ends, words)
    for keys in begins, ends:  # again, as if all were on the first word of their cache line
        keys &= ~((LINE_WORDS - 1) * TIME_LIMIT)
    line_hot_spots = _queues(begins, ends, words)[1][::LINE_WORDS]
    return Contention(accesses - stores, stores, hot_spots, cost, line_hot_spots)


def _queues(begins: Counts, ends: Counts, words: int) -> tuple[Counts, Counts, int]:
    """Each register's accesses and longest queue, and the contention cost. It sorts its arguments."""
    begins.sort()
    ends.sort()
    accesses, hot_spots, cost = np.zeros(words, np.int64), np.zeros(words, np.int64), 0
    for first in range(0, len(ends), _CHUNK):  # in chunks, to keep the peak near 24 bytes a step
        chunk = ends[first : first + _CHUNK]
        pending = np.searchsorted(begins, chunk) - np.arange(first, first + len(chunk))
        addresses = chunk // TIME_LIMIT
        accesses += np.bincount(addresses, minlength=words)
        np.maximum.at(hot_spots, addresses, pending)
        cost += int(pending.sum()) - len(chunk)
    return accesses, hot_spots, cost


def measure_simulated(traces: Sequence[Any], arrivals: Sequence[int], words: int) -> Contention:
    """The same figures, several times sooner."""
    steps, tallies = Port(np.empty(sum(map(len, traces)) // 8, np.int64)), np.zeros(4 * words, np.int64)
    firsts = [
        arrival << TIME_SHIFT | dense.scatter(trace, steps) << ADDRESS_SHIFT
        for trace, arrival in zip(traces, arrivals, strict=True)
        if len(trace)
    ]
    cache_lines = np.zeros(2 * -(-words // LINE_WORDS), np.int64)
    cost = dense.count(steps, Port(np.sort(np.array(firsts, np.int64))), Port(tallies), Port(cache_lines))
    loads, stores, hot_spots, _ = tallies.reshape(-1, 4).T
    return Contention(loads, stores, hot_spots, cost, cache_lines[::2])
