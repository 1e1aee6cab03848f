"""Contention in a simulated run, whose steps are numbered 1, 2, 3 and so on, and so need no sorting."""

from typing import Any

from shmcons.registers.entries import ADDRESS_MASK, ADDRESS_SHIFT, TIME_SHIFT
from shmcons.registers.layout import LINE_WORDS
from shmcons.registers.port import Port

LOADS, STORES, HOT_SPOT, PENDING = range(4)  # the words of each register's tally
LINE_HOT_SPOT, LINE_PENDING = range(2)  # and of each cache line's

# A step is its entry without the time, a mark on a process's first, and 1 + the address of its next.
FIRST = 1 << TIME_SHIFT
NEXT_SHIFT = TIME_SHIFT + 1
LINE_SHIFT = LINE_WORDS.bit_length() - 1


def scatter(trace: Any, steps: Port) -> None:
    """Put one process's steps in their places among everyone's."""
    entries, following = Port(trace), 0
    for index in range(entries.size - 1, -1, -1):
        entry = entries.load(index)
        steps.store(
            (entry >> TIME_SHIFT) - 1, following << NEXT_SHIFT | (index == 0) * FIRST | entry & FIRST - 1
        )
        following = 1 + (entry >> ADDRESS_SHIFT & ADDRESS_MASK)


def count(steps: Port, registers: Port, lines: Port) -> int:
    """Fill in the tallies, and give the contention cost."""
    cost = 0
    for time in range(steps.size):
        step = steps.load(time)
        address, following = step >> ADDRESS_SHIFT & ADDRESS_MASK, step >> NEXT_SHIFT
        at = 2 * (address >> LINE_SHIFT)
        queue = lines.load(at + LINE_PENDING) + (step & FIRST != 0)
        lines.store(at + LINE_PENDING, queue - 1)
        lines.store(at + LINE_HOT_SPOT, max(queue, lines.load(at + LINE_HOT_SPOT)))
        at = 4 * address
        queue = registers.load(at + PENDING) + (step & FIRST != 0)
        cost += queue - 1
        registers.store(at + PENDING, queue - 1)
        registers.store(at + HOT_SPOT, max(queue, registers.load(at + HOT_SPOT)))
        registers.store(at + (step & 1), registers.load(at + (step & 1)) + 1)
        if following:
            at = 4 * (following - 1) + PENDING
            registers.store(at, registers.load(at) + 1)
            at = 2 * (following - 1 >> LINE_SHIFT) + LINE_PENDING
            lines.store(at, lines.load(at) + 1)
    return cost
