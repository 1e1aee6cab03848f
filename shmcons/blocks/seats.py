"""Seats are kernel locks, one byte of the block each. They die with their holder, outside the protocol.

A lockf lock belongs to a process, and a lock on the block's own descriptor is shared by its forks, so
both admit two holders. Each claim therefore has an open file description of its own.
"""

import fcntl
import os
import struct
import threading
from collections.abc import Iterable
from io import FileIO
from weakref import WeakSet

from shmcons.blocks.block import Block, failure

_FLOCK = struct.Struct("hhqqi4x")  # type, whence, start, length, pid
_UNLOCK_ALL = _FLOCK.pack(fcntl.F_UNLCK, os.SEEK_SET, 0, 0, 0)

_open_claims: WeakSet[FileIO] = WeakSet()
_fork_guard = threading.RLock()  # no fork falls between opening a descriptor and recording it


class Claim:
    """The means to hold one seat of a block. If Ctrl-C cuts `release` short, dropping the claim does it."""

    def __init__(self, block: Block) -> None:
        with _fork_guard:
            try:
                # Never the block's name, which may now be another block's.
                self._file = FileIO(f"/proc/self/fd/{block.descriptor}", "r+")
            except OSError as error:
                raise failure(f"claim a seat of {block.path}", error) from None
            _open_claims.add(self._file)

    def take(self, seats: Iterable[int]) -> int | None:
        """Hold the first of `seats` that is free, and return it. Never waits."""
        for seat in seats:
            try:
                fcntl.fcntl(self._file, fcntl.F_OFD_SETLK, _lock_on(seat))
            except (BlockingIOError, PermissionError):
                continue
            return seat
        return None

    def release(self) -> None:
        with _fork_guard:
            if not self._file.closed:
                # Closing is not enough: a child forked by C code may share the description.
                fcntl.fcntl(self._file, fcntl.F_OFD_SETLK, _UNLOCK_ALL)
                self._file.close()

    def __enter__(self) -> "Claim":
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def is_held(block: Block, seat: int) -> bool:
    """Whether a live process, running or stopped, holds the seat."""
    answer = fcntl.fcntl(block.descriptor, fcntl.F_OFD_GETLK, _lock_on(seat))
    return bool(_FLOCK.unpack(answer)[0] != fcntl.F_UNLCK)


def _lock_on(seat: int) -> bytes:
    return _FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, seat, 1, 0)


def _forget_parents_claims() -> None:
    """Close without unlocking: the seats stay the parent's, and come free when it dies."""
    for file in _open_claims:
        file.close()
    _fork_guard.release()


os.register_at_fork(
    before=_fork_guard.acquire, after_in_parent=_fork_guard.release, after_in_child=_forget_parents_claims
)
