"""Tells whether a holder is still there, and wakes the waiters when it dies.

A holder keeps a *liveness lock*, on a byte that serves its term alone, and the kernel drops it at a death.
The lock's descriptor stays open across exec. So a child that was started with no fork may prolong the lock,
and the next program may close it. Where /proc shows the holder's process, that has the last word.

A release wakes one waiter, but a death wakes only those who are blocked on the lock, and all of them. So one
thread among all processes, the *notifier*, blocks there, and wakes the waiters in the holder's place.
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
from shmcons.handles.cell.store import Slot
from shmcons.handles.cell.waiting import start_thread
from shmcons.handles.lease.process import DEAD, state_of
from shmcons.handles.lease.record import PROCESS, Holder, has_released, read_details

# The bytes that follow a liveness lock, and who locks each.
NOTIFIER = 1
JOB = 2  # the processes of a term with heartbeats, for as long as it lasts
BEATER = 3  # those of them that send the heartbeats

_FIRST = 1 << 62
_MOST_NOTIFIERS = 8  # for one lease, in one process
_F_OFD_SETLKW = 38  # some builds of Python lack the name

_notifiers: set[tuple[int, bytes, int]] = set()  # our pid, a block's id and a liveness lock


def new_liveness() -> int:
    return _FIRST + 4 * (int.from_bytes(os.urandom(8), "little") >> 5)


def is_alive(slot: Slot, holder: Holder, trust_lock: bool = False) -> bool:
    """With `trust_lock`, a lock that is held counts as life, which saves reading /proc."""
    if has_released(slot, holder):
        return False
    is_locked = is_held(slot.block, holder.liveness)
    if is_locked and trust_lock:
        return True
    details = read_details(slot, holder)
    state = state_of(holder.pid, details) if details and details.role == PROCESS else None
    return is_locked if state is None else state != DEAD


def has_beater(block: Block, liveness: int) -> bool:
    """False after an exec, or if a command has outlived its supervisors. Silence then shows no freeze."""
    return is_held(block, liveness + BEATER) or (
        is_held(block, liveness) and not is_held(block, liveness + JOB)
    )


def notify_of_death(block: Block, wakeup: Futex, liveness: int) -> bool:
    """See that this holder has a notifier, and say whether it has."""
    key = own_pid(), block.header.id, liveness
    if key in _notifiers or is_held(block, liveness + NOTIFIER):
        return True
    if sum(each[:2] == key[:2] for each in _notifiers.copy()) >= _MOST_NOTIFIERS:
        return False
    started = False
    try:
        _notifiers.add(key)
        started = is_held(block, liveness) and start_thread(partial(_notify, block, wakeup, key))
    finally:
        if not started:
            _notifiers.discard(key)
    return started


def _notify(block: Block, wakeup: Futex, key: tuple[int, bytes, int]) -> None:
    liveness = key[2]
    try:
        with suppress(Error, OSError), Claim(block) as claim:  # waiters also look by the clock
            if claim.take([liveness + NOTIFIER]) is not None:
                _wait_until_unlocked(block, liveness)
                wakeup.wake(2)  # one to take the lease, and one to start that one's notifier
    finally:
        _notifiers.discard(key)


def _wait_until_unlocked(block: Block, liveness: int) -> None:
    """Sleep in the kernel. The read lock that ends the sleep does not look like a holder's to anyone."""
    for kind in F_RDLCK, F_UNLCK:
        fcntl(block.descriptor, _F_OFD_SETLKW, struct.pack("hhqqi4x", kind, os.SEEK_SET, liveness, 1, 0))
