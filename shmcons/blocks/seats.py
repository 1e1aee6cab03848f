"""Seats are kernel locks, one byte of the block each. They die with their holder, outside the protocol.

A lockf lock belongs to a process, and a lock on the block's own descriptor is shared by its forks, so
both admit two holders. Each claim therefore has an open file description of its own. It also maps that
description, which keeps it and its lock alive whatever descriptors the program closes.

This module is compiled so that no signal handler runs inside it: a `with` block always gives its seat back.
"""

import os
import struct
from collections.abc import Iterable
from fcntl import F_RDLCK, F_UNLCK, F_WRLCK, fcntl
from weakref import ref

from shmcons.blocks.block import Block
from shmcons.blocks.kernel import Descriptor, map_file
from shmcons.errors import SeatError
from shmcons.registers.port import Port

_F_OFD_GETLK, _F_OFD_SETLK = 36, 37  # some builds of Python lack these names
_FLOCK = struct.Struct("hhqqi4x")  # type, whence, start, length, pid
_UNLOCK_ALL = _FLOCK.pack(F_UNLCK, os.SEEK_SET, 0, 0, 0)

_RELEASED = "this call's seat has been given back"
_FORKED = "the process forked during this call, and the seat stays with the parent; call again in the child"

_claims: "set[ref[Claim]]" = set()  # a WeakSet would run bytecode in a finaliser


class Claim:
    """The means to hold a seat of a block. Store only through `port`.

    That port raises SeatError once the claim is released or dropped, and in a forked child. So a call cannot
    go on without its seat, even if a signal handler forks in the middle of it.
    """

    def __init__(self, block: Block) -> None:
        self.port = Port(block.registers, int.from_bytes(os.urandom(8), "little"))
        self._block, self._pid = block, os.getpid()
        self._descriptor, self._seated = Descriptor(), False
        self._pin: memoryview | None = None
        _claims.add(ref(self, _claims.discard))  # before there is anything that a child could share

    def take(self, seats: Iterable[int]) -> int | None:
        """Hold the first of `seats` that is free, and return it. Never waits. A claim holds one seat."""
        for seat in seats:
            if self._lock(_request(F_WRLCK, seat, 1)):
                return seat
        return None

    def take_all(self) -> bool:
        """Hold every seat at once, if none is held. `is_closing` then tells others from a full house."""
        return self._lock(_request(F_WRLCK, 0, 0))

    def holds(self) -> bool:
        """Whether it has taken a seat, and has been neither released nor inherited. No system call."""
        return self._seated

    def release(self) -> None:
        self.port.revoke(_RELEASED)
        try:
            if self._pid == os.getpid() and self._descriptor.is_ours():
                # Closing is not enough: a child forked by C code may share the description.
                fcntl(self._descriptor, _F_OFD_SETLK, _UNLOCK_ALL)
        finally:
            self._let_go(_RELEASED)

    def __enter__(self) -> "Claim":
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def __del__(self) -> None:
        if self.port is not None:
            self.port.revoke("this call's claim was dropped")

    def _lock(self, request: bytes) -> bool:
        if self._pid != os.getpid():
            raise SeatError(_FORKED)
        if self._block is None:
            raise SeatError(_RELEASED)
        block = self._block
        try:
            if not self._seated and (self._pin is None or not self._descriptor.is_ours()):
                block.reopen(self._descriptor)
                self._pin = map_file(self._descriptor, 1)
            try:
                fcntl(self._descriptor, _F_OFD_SETLK, request)
            except (BlockingIOError, PermissionError):
                return False
            self._descriptor.fileno()  # still ours, so the lock is on the description that we mapped
        except OSError as error:
            raise block.failure("claim a seat of", error) from None
        self._seated = True
        return True

    def _let_go(self, reason: str) -> None:
        self.port.revoke(reason)
        self._seated = False
        self._descriptor.close()
        self._pin = self._block = None  # type: ignore[assignment]


def is_held(block: Block, seat: int) -> bool:
    """Whether a live process, running or stopped, holds the seat."""
    return bool(_holder(block, seat)[0] != F_UNLCK)


def is_closing(block: Block) -> bool:
    """Whether one claim holds every seat, by `take_all`."""
    kind, _, _, length, _ = _holder(block, 0)
    return bool(kind != F_UNLCK and length == 0)


def _holder(block: Block, seat: int) -> "tuple[int, ...]":
    try:
        return _FLOCK.unpack(fcntl(block.descriptor, _F_OFD_GETLK, _request(F_RDLCK, seat, 1)))
    except OSError as error:
        raise block.failure("look at the seats of", error) from None


def _request(kind: int, seat: int, count: int) -> bytes:
    return _FLOCK.pack(kind, os.SEEK_SET, seat, count, 0)


def _forget_parents_claims() -> None:
    """Let go without unlocking: the seats stay the parent's, and come free when it dies."""
    for reference in list(_claims):
        if (claim := reference()) is not None:
            claim._let_go(_FORKED)


os.register_at_fork(after_in_child=_forget_parents_claims)
