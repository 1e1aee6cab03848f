"""Blocks that last only as long as the process that made them, even if it is killed."""

import atexit
import os
import re
import secrets
from collections.abc import Callable
from typing import Any
from weakref import ref

from shmcons.blocks.block import Block, failure, fill
from shmcons.blocks.cleanup import removable_stem
from shmcons.blocks.folder import current_folder, new_file_mode
from shmcons.blocks.header import new_header
from shmcons.blocks.kernel import Descriptor
from shmcons.errors import BlockError

is_owned = re.compile("shmcons_[0-9a-f]{16}").fullmatch
"""Whether a file has the name of an owned block."""

_removals: "set[ref[_Removal]]" = set()


def create_owned(settings: dict[str, Any], words: int, populate: bool) -> tuple[Block, Callable[[], object]]:
    """A new block that any process can attach by its path, and the call that removes it.

    Dropping that call removes the block too, and so does exiting. In a forked child it does nothing.
    `populate` maps every page now, which is quicker than a fault for each if most will be touched.
    """
    header, folder = new_header("", settings, words), current_folder()
    mode = new_file_mode(folder)
    try:
        path = removable_stem(folder) + secrets.token_hex(4)
        descriptor: Any = Descriptor().open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL)
        try:
            os.fchmod(descriptor, mode)  # whatever the umask
            fill(descriptor, header)
            block = Block(descriptor, path, header, populate=populate)
        except BaseException:
            os.unlink(path)
            raise
    except OSError as error:
        raise failure(f"create a block in {folder}", error) from None
    return block, _Removal(block)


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
            except BlockError:  # after a change of user; the clean-up shell is still the old user's
                pass

    def __del__(self) -> None:
        self()


@atexit.register
def _remove_all() -> None:
    for reference in list(_removals):
        if removal := reference():
            removal()
