"""Blocks that last only as long as the process that made them, even if it is killed."""

import atexit
import os
import re
import secrets
from collections.abc import Callable
from typing import Any
from weakref import ref

from shmcons.blocks.block import DIRECTORY, Block, failure, fill
from shmcons.blocks.header import new_header
from shmcons.blocks.janitor import watched_stem
from shmcons.blocks.kernel import Descriptor
from shmcons.errors import BlockError

is_owned = re.compile("shmcons_[0-9a-f]{16}").fullmatch
"""Whether a file in /dev/shm has the name of an owned block."""

_removals: "set[ref[_Removal]]" = set()


def create_owned(settings: dict[str, Any], words: int) -> tuple[Block, Callable[[], object]]:
    """A new block that any process can attach by its path, and the call that removes it.

    Dropping that call removes the block too, and so does exiting. In a forked child it does nothing.
    """
    header = new_header("", settings, words)
    try:
        path = watched_stem() + secrets.token_hex(4)
        descriptor: Any = Descriptor().open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL)
        try:
            os.fchmod(descriptor, 0o600)  # whatever the umask
            fill(descriptor, header)
            block = Block(descriptor, path, header, populate=True)
        except BaseException:
            os.unlink(path)
            raise
    except OSError as error:
        raise failure(f"create a block in {DIRECTORY}", error) from None
    return block, _Removal(block)


def create_nameless(settings: dict[str, Any], words: int) -> Block:
    """A stock SharedMemory whose name is gone before it is filled, so that nothing can be left of it.

    The creator's children can attach it by its path, in /proc, for as long as the creator keeps it.
    """
    from multiprocessing.shared_memory import SharedMemory  # slow to import, and no handle needs it

    header = new_header("", settings, words)
    try:
        memory = SharedMemory(f"shmcons_{secrets.token_hex(8)}", create=True, size=1)
        try:
            memory.close()
            descriptor = Descriptor().open(f"{DIRECTORY}/{memory.name}", os.O_RDWR)
        finally:
            memory.unlink()
        fill(descriptor, header)
        return Block(descriptor, path_for_others(descriptor.fileno()), header, populate=True)
    except OSError as error:
        raise failure(f"create a block in {DIRECTORY}", error) from None


def path_for_others(descriptor: int) -> str:
    """For another process to open our descriptor. /proc may number us as an outer pid namespace does."""
    return f"/proc/{os.readlink('/proc/self')}/fd/{descriptor}"


class _Removal:
    def __init__(self, block: Block) -> None:
        self._block: Block | None = block
        self._creator = os.getpid()
        _removals.add(ref(self, _removals.discard))

    def __call__(self) -> None:
        block, self._block = self._block, None
        if block is not None and os.getpid() == self._creator:
            try:  # noqa: SIM105  # suppress() would run bytecode
                block.remove()
            except BlockError:  # after a change of user; the janitor is still the old one
                pass

    def __del__(self) -> None:
        self()


@atexit.register
def _remove_all() -> None:
    for reference in list(_removals):
        if removal := reference():
            removal()
