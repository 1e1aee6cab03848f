"""Measures contention in a simulated run, whose steps are numbered 1, 2, 3, and so need no sorting."""

from typing import Any

from shmcons.registers.entries import ADDRESS_MASK, ADDRESS_SHIFT, TIME_SHIFT
from shmcons.registers.layout import LINE_WORDS
from shmcons.registers.port import Port

LOADS, STORES, HOT_SPOT, PENDING = range(4)  # the words of each register's tally
LINE_HOT_SPOT, LINE_PENDING = range(2)  # and of each cache line's
LINE_SHIFT = LINE_WORDS.bit_length() - 1


def scatter(trace: Any, steps: Port) -> int:
    """Put one process's steps in their places among everyone's, and give the address of its first.

    A step is its entry, with 1 + the address of its process's next step in place of the time.
    """
    entries, following = Port(trace), 0
    for index in range(entries.size - 1, -1, -1):
        entry = entries.load(index)
        time = entry >> TIME_SHIFT
        steps.store(time - 1, entry ^ (time ^ following) << TIME_SHIFT)
        following = 1 + (entry >> ADDRESS_SHIFT & ADDRESS_MASK)
    return following - 1


def count(steps: Port, arrivals: Port, registers: Port, cache_lines: Port) -> int:
    """Fill in the tallies, and give the contention cost.

    `arrivals` has an entry for each process's first access, dated by its arrival, in order of time.
    """
    cost = arrived = 0
    for time in range(steps.size):
        while arrived < arrivals.size and arrivals.load(arrived) >> TIME_SHIFT <= time:
            join_queue(arrivals.load(arrived) >> ADDRESS_SHIFT & ADDRESS_MASK, registers, cache_lines)
            arrived += 1
        step = steps.load(time)
        address, following = step >> ADDRESS_SHIFT & ADDRESS_MASK, step >> TIME_SHIFT
        at = 2 * (address >> LINE_SHIFT)
        queue = cache_lines.load(at + LINE_PENDING)
        cache_lines.store(at + LINE_PENDING, queue - 1)
        cache_lines.store(at + LINE_HOT_SPOT, max(queue, cache_lines.load(at + LINE_HOT_SPOT)))
        at = 4 * address
        queue = registers.load(at + PENDING)
        cost += queue - 1
        registers.store(at + PENDING, queue - 1)
        registers.store(at + HOT_SPOT, max(queue, registers.load(at + HOT_SPOT)))
        registers.store(at + (step & 1), registers.load(at + (step & 1)) + 1)
        if following:
            join_queue(following - 1, registers, cache_lines)
    return cost


def join_queue(address: int, registers: Port, cache_lines: Port) -> int:
    at = 4 * address + PENDING
    registers.store(at, registers.load(at) + 1)
    at = 2 * (address >> LINE_SHIFT) + LINE_PENDING
    cache_lines.store(at, cache_lines.load(at) + 1)
    return 0
