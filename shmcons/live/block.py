"""A run's shared memory: a stock SharedMemory, whose name lasts only until all its workers have attached."""

import os
import secrets
import shutil
import sys
from multiprocessing import resource_tracker
from multiprocessing.shared_memory import SharedMemory
from typing import Any, NamedTuple

from shmcons.errors import IncompleteError

NAME_PREFIX = "shmcons-run-"  # and 16 digits; macOS allows 31 characters

_STAMP_BYTES = 128  # two cache lines, so that what follows starts one
TMPFS = "/dev/shm"  # where Linux keeps the blocks


class Address(NamedTuple):
    name: str
    size: int
    """Windows and macOS round a block's size, so an attacher cannot tell it."""


class Block:
    """It is zeroed. The last view of `memory` unmaps it, and if we are killed the tracker unlinks it."""

    def __init__(self, size: int) -> None:
        if (free := free_bytes()) is not None and size + _STAMP_BYTES > free:  # a touch would be a SIGBUS
            raise IncompleteError(
                f"{TMPFS} has no room for a block of {size:,} bytes; free some, or enlarge it "
                "(Docker: --shm-size)"
            )
        self.address = Address(NAME_PREFIX + secrets.token_hex(8), size)
        if os.name == "posix":
            resource_tracker.ensure_running()  # or there would be a name and no tracker while that starts
        try:
            self._named: SharedMemory | None = SharedMemory(self.address.name, True, _STAMP_BYTES + size)
        except OSError as error:
            raise IncompleteError(f"cannot make shared memory of {size:,} bytes: {error.strerror}") from None
        mapping = _take_mapping(self._named)
        mapping[: len(self.address.name)] = self.address.name.encode()
        self.memory = mapping[_STAMP_BYTES:][:size]

    def unlink(self) -> None:
        """Those who have it keep it. Windows has no such call: there the name goes with the last mapping."""
        named, self._named = self._named, None
        if named:
            named.unlink()


def attach(address: Address) -> memoryview:
    mapping, stamp = _take_mapping(_open_untracked(address.name)), address.name.encode()
    if mapping[: len(stamp)] != stamp:  # Windows gives a new, zeroed block to whoever comes too late
        raise IncompleteError("the run's shared memory is gone")
    return mapping[_STAMP_BYTES:][: address.size]


def free_bytes() -> int | None:
    """The room for blocks; None if only the machine's memory limits it."""
    if not os.path.isdir(TMPFS) or not (usage := shutil.disk_usage(TMPFS)).total:
        return None
    return usage.free


def stop_tracker() -> None:
    """The process that multiprocessing started for our blocks would outlive us by a moment."""
    resource_tracker._resource_tracker._stop()  # type: ignore[attr-defined]


def _open_untracked(name: str) -> SharedMemory:
    """Or each worker would start a tracker, which would delete the block."""
    if sys.version_info >= (3, 13):
        return SharedMemory(name, track=False)
    register, resource_tracker.register = resource_tracker.register, lambda *_: None
    try:
        return SharedMemory(name)
    finally:
        resource_tracker.register = register


def _take_mapping(shared: Any) -> memoryview:
    """A SharedMemory cannot be closed or dropped while a port uses it, so it is parted from its mapping."""
    mapping, shared._mmap = shared._mmap, None
    shared.close()
    return memoryview(mapping)
