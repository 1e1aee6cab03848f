"""A holder's presence: a lock on a byte that serves its term alone. The kernel drops it at a death."""

import os
import struct
from fcntl import F_RDLCK, F_UNLCK, fcntl

from shmcons.blocks.block import Block

_FIRST = 1 << 32  # past every seat
_F_OFD_SETLKW = 38  # some builds of Python lack the name


def new_presence() -> int:
    return _FIRST + (int.from_bytes(os.urandom(8), "little") >> 3)


def wait_until_gone(block: Block, presence: int) -> None:
    """Sleep in the kernel. The read lock that ends the sleep does not look like a holder's to anyone."""
    for kind in F_RDLCK, F_UNLCK:
        fcntl(block.descriptor, _F_OFD_SETLKW, struct.pack("hhqqi4x", kind, os.SEEK_SET, presence, 1, 0))
