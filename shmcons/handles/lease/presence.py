"""A holder's presence: a lock on a byte that serves its term alone. The kernel drops it at a death.

A release wakes a waiter, but a death wakes only those who are blocked on that lock, and all of them. So one
thread among all processes *watches* a holder there, and wakes the waiters in its place.
"""

import os
import struct
from contextlib import suppress
from fcntl import F_RDLCK, F_UNLCK, fcntl
from functools import partial

from shmcons.blocks.block import Block
from shmcons.blocks.seats import Claim, is_held
from shmcons.errors import Error
from shmcons.handles.cell.native import Futex, own_pid
from shmcons.handles.cell.waiting import start_thread

# The bytes that follow a presence, and who locks each.
WATCHER = 1
JOB = 2  # the processes of a command, which cannot beat
SUPERVISOR = 3  # those that beat for them

_FIRST = 1 << 62  # earlier releases keep below this
_MOST_WATCHED = 8  # holders of one lease, by one process
_F_OFD_SETLKW = 38  # some builds of Python lack the name

_watched: set[tuple[int, bytes, int]] = set()  # our pid, a block's id and a presence


def new_presence() -> int:
    return _FIRST + 4 * (int.from_bytes(os.urandom(8), "little") >> 5)


def wakes_at_release(presence: int) -> bool:
    """A holder that runs an earlier release does not."""
    return presence >= _FIRST


def is_unattended(block: Block, presence: int) -> bool:
    """Whether a command has outlived all who could beat for it. Its silence then shows no freeze."""
    return is_held(block, presence + JOB) and not is_held(block, presence + SUPERVISOR)


def watch(block: Block, bell: Futex, presence: int) -> bool:
    """See that some thread watches this holder, and say whether one does."""
    key = own_pid(), block.header.id, presence
    if key in _watched or is_held(block, presence + WATCHER):
        return True
    if sum(each[:2] == key[:2] for each in _watched.copy()) >= _MOST_WATCHED:
        return False
    started = False
    try:
        _watched.add(key)
        started = start_thread(partial(_keep_watch, block, bell, key))
    finally:
        if not started:
            _watched.discard(key)
    return started


def _keep_watch(block: Block, bell: Futex, key: tuple[int, bytes, int]) -> None:
    presence = key[2]
    try:
        with suppress(Error, OSError), Claim(block) as claim:  # waiters also look by the clock
            if claim.take([presence + WATCHER]) is not None:
                _wait_until_gone(block, presence)
                bell.wake(2)  # one to take the lease, and one to watch that one
    finally:
        _watched.discard(key)


def _wait_until_gone(block: Block, presence: int) -> None:
    """Sleep in the kernel. The read lock that ends the sleep does not look like a holder's to anyone."""
    for kind in F_RDLCK, F_UNLCK:
        fcntl(block.descriptor, _F_OFD_SETLKW, struct.pack("hhqqi4x", kind, os.SEEK_SET, presence, 1, 0))
