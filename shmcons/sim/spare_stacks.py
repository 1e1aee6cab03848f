"""Keeps one run's fiber stacks for the next: faulting in new ones costs a short run a tenth of its time."""

import sys
from collections import deque
from contextlib import suppress

from shmcons.sim.fiber import Stacks

# CPython 3.14.0 takes any stack below the thread's own for an overflow, and aborts when a fiber raises.
# On macOS the switch of stacks has been compiled, but never run.
FIBERS_ARE_SAFE = sys.version_info[:3] != (3, 14, 0) and sys.platform != "darwin"

_MOST_KEPT = 1024  # 4 MB, and 132 MB of address space
_spare: deque[Stacks] = deque(maxlen=1)


def borrow_stacks(count: int) -> Stacks:
    with suppress(IndexError):
        if (stacks := _spare.pop()).count >= count:
            return stacks
    return Stacks(count)


def return_stacks(stacks: Stacks) -> None:
    """Every fiber on them must be closed."""
    if stacks.count <= _MOST_KEPT:
        _spare.append(stacks)
