"""Blocks with one owner, who holds them as a stock SharedMemory.

Its resource tracker removes the block even if the owner is killed. Everyone else attaches by path: the
stock class would have an attacher's tracker remove the block too.
"""

import os
import secrets
import weakref
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.shared_memory import SharedMemory
from typing import Any

from shmcons.blocks.block import DIRECTORY, Block, failure, fill
from shmcons.blocks.header import new_header


def create_owned(settings: dict[str, Any], words: int) -> tuple[Block, Callable[[], object]]:
    """A new block and the call that removes it. That call does nothing in a forked child, or twice."""
    header = new_header("", settings, words)
    try:
        owner = SharedMemory(f"shmcons_{secrets.token_hex(8)}", create=True, size=1)
        try:
            owner.close()
            path = f"{DIRECTORY}/{owner.name}"
            with open(path, "r+b", buffering=0) as file:
                fill(file.fileno(), header)
                block = Block(os.dup(file.fileno()), path, header, populate=True)
        except BaseException:
            owner.unlink()
            raise
    except OSError as error:
        raise failure(f"create a block in {DIRECTORY}", error) from None
    return block, weakref.finalize(block, _remove, owner, os.getpid())


def _remove(owner: SharedMemory, creator: int) -> None:
    if os.getpid() == creator:
        with suppress(FileNotFoundError):
            owner.unlink()
