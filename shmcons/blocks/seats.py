"""Seats, as kernel locks on one byte of the block's file each, which die with their holder.

A lockf lock belongs to a process, and a lock on the block's own descriptor is shared by its forks, so
both admit two holders. Each claim therefore has an open file description of its own. It also maps that
description, which keeps it and its lock alive whatever descriptors the program closes.

This module is compiled so that no signal handler runs inside it: a `with` block always gives its seat back.
"""

import fcntl
import os
from collections.abc import Callable, Iterable
from typing import Any, TypeVar
from weakref import ref

from shmcons.blocks.block import Block, failure
from shmcons.blocks.kernel import Descriptor, as_one_step, map_file
from shmcons.errors import SeatError
from shmcons.registers.port import Port

_Result = TypeVar("_Result")

SEAT_BYTES = 1 << 32
"""Every seat is a byte below this. Locks on later bytes mean whatever their kind of block says."""

OPEN = SEAT_BYTES - 1
"""Every open handle of a cell or an agreement shares a lock on this byte, which `take_all` then meets."""

SUPERSEDED = "a later call has taken over this seat"
_RELEASED = "this call's seat has been given back"
_FORKED = "the process forked during this call, and the seat stays with the parent; call again in the child"

_claims: "set[ref[Claim]]" = set()  # a WeakSet would run bytecode in a finaliser


class Claim:
    """The means to hold a seat of a block. Store only through `port`.

    That port raises SeatError once the claim is released or dropped, and in a forked child. So a call cannot
    go on without its seat, even if a signal handler forks in the middle of it.

    One thread takes the seat. After that, any may call the other methods.
    """

    def __init__(self, block: Block) -> None:
        self.port = Port(block.registers, int.from_bytes(os.urandom(8), "little"))
        self._newest: Port | None = None
        self._block, self._pid = block, os.getpid()
        self._descriptor, self._seated = Descriptor(), False
        self._pin: memoryview | None = None
        _claims.add(ref(self, _claims.discard))  # before there is anything that a child could share

    def take(self, seats: Iterable[int]) -> int | None:
        """Hold the first of `seats` that is free, and return it, beside any held already. Never waits."""
        for seat in seats:
            if self._lock(seat, 1):
                return seat
        return None

    def take_all(self) -> bool:
        """Hold every seat at once, if none is held. `is_closing` tells that from busy seats."""
        return self._lock(0, SEAT_BYTES)

    def holds(self) -> bool:
        """Whether it has taken a seat, and has been neither released nor inherited. No system call."""
        return self._seated

    def newest_port(self) -> Port:
        """Another port, which dies as `port` does, and also with SUPERSEDED at the next call of this."""
        return as_one_step(Claim._replace_newest, self)

    def sees_lock(self, byte: int) -> bool:
        """As `is_held`, but it also sees the locks of the block's own descriptor."""
        try:
            return self._descriptor.lock_over(byte, 1) >= 0
        except OSError as error:
            raise failure("look at the locks of a block", error) from None

    def fileno(self) -> int:
        return self._descriptor.fileno()

    def duplicate(self, lowest: int) -> int:
        """A descriptor of the caller's own that shares this claim's locks. Forks keep it, and exec not."""
        return fcntl.fcntl(self._descriptor, fcntl.F_DUPFD_CLOEXEC, lowest)

    def keep_across_exec(self) -> None:
        """Let the locks last into the next program that this process runs."""
        block = self._block
        if block is None:
            raise SeatError(_RELEASED)
        try:
            self._descriptor.keep_across_exec()
        except OSError as error:
            raise block.failure("claim a seat of", error) from None

    def leave(self) -> None:
        """As `release`, except that the locks last until every duplicate is closed."""
        self._let_go(_RELEASED)

    def unlock(self) -> None:
        """The quick part of `release`, after which others can take the seats. `release` must follow."""
        as_one_step(Claim._unlock, self)

    def release(self) -> None:
        as_one_step(Claim._give_back, self)

    def _replace_newest(self) -> Port:
        block = self._block
        if block is None:
            raise SeatError(_RELEASED)
        port = Port(block.registers)
        earlier, self._newest = self._newest, port
        if earlier is not None:
            earlier.revoke(SUPERSEDED)
        if not self._seated:
            port.revoke(_RELEASED)
        return port

    def _unlock(self) -> None:
        self._revoke(_RELEASED)
        if self._pid == os.getpid() and self._descriptor.is_ours():
            # Closing is not enough: a child forked by C code may share the description.
            self._descriptor.unlock()

    def _give_back(self) -> None:
        try:
            self._unlock()
        finally:
            self._let_go(_RELEASED)

    def __enter__(self) -> "Claim":
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def __del__(self) -> None:
        if self.port is not None:
            self._revoke("this call's claim was dropped")

    def _lock(self, start: int, count: int) -> bool:
        block = self._block
        if self._pid != os.getpid():
            raise SeatError(_FORKED)
        if block is None:
            raise SeatError(_RELEASED)
        try:
            if not self._seated and (self._pin is None or not self._descriptor.is_ours()):
                block.reopen(self._descriptor)
                self._pin = map_file(self._descriptor, 1)
            if not self._descriptor.try_lock(start, count):
                return False
            self._descriptor.fileno()  # still ours, so the lock is on the description that we mapped
        except OSError as error:
            raise block.failure("claim a seat of", error) from None
        self._seated = self._block is not None  # interpreted, a handler may have forked just now
        return True

    def _revoke(self, reason: str) -> None:
        self._seated = False
        self.port.revoke(reason)
        newest = self._newest  # a reference of our own: another thread may come in while `revoke` waits
        if newest is not None:
            newest.revoke(reason)

    def _let_go(self, reason: str) -> None:
        self._revoke(reason)
        self._descriptor.close()
        self._pin = self._block = None  # type: ignore[assignment]


def with_claim(claim: Any, work: "Callable[..., _Result]", *arguments: Any) -> "_Result":
    """Call `work(claim, *arguments)`, and release the claim, even if an interrupt strikes that release."""
    try:
        result = work(claim, *arguments)
        claim.release()
    except BaseException:
        claim.release()
        raise
    return result


def remove_if_idle(block: Block) -> bool:
    """Take the block's name away, unless it is OPEN or a seat is held. Nobody can take one meanwhile.

    So a caller who takes a seat and then finds the name still there is safe from this for as long as it sits.
    """
    claim = Claim(block)
    try:
        return claim.take_all() and block.remove()
    finally:
        claim.release()


def mark_open(block: Block) -> memoryview | None:
    """Share a lock on OPEN for as long as the result is kept. None if the block is being removed.

    A mapping alone keeps the lock. So it needs no descriptor, forks inherit it, and exec drops it.
    All who ask for one Block's mark get the same, since the kernel searches a file's locks one by one.
    """
    mark = block.open_mark() if block.open_mark else None
    if mark is None:
        descriptor = block.reopen(Descriptor())
        try:
            if not descriptor.try_lock(OPEN, 1, True):
                return None
            mark = map_file(descriptor, 1)
        except OSError as error:
            raise block.failure("open", error) from None
        finally:
            descriptor.close()
        block.open_mark = ref(mark)
    return mark


def is_held(block: Block, seat: int, count: int = 1) -> bool:
    """Whether a live process, running or stopped, holds the seat, or any of `count` from there on."""
    return _lock_over(block, seat, count) >= 0


def is_closing(block: Block) -> bool:
    """Whether one claim holds every seat, by `take_all`."""
    return _lock_over(block, 0, 1) == SEAT_BYTES


def _lock_over(block: Block, seat: int, count: int) -> int:
    try:
        return block.descriptor.lock_over(seat, count)
    except OSError as error:
        raise block.failure("look at the seats of", error) from None


def _forget_parents_claims() -> None:
    """Let go without unlocking: the seats stay the parent's, and come free when it dies."""
    for reference in list(_claims):
        if (claim := reference()) is not None:
            claim._let_go(_FORKED)


os.register_at_fork(after_in_child=_forget_parents_claims)
