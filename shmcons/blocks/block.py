"""An attached block, and the two things that can be done to a file to get one: fill it, or check it."""

import errno
import mmap
import os
import stat

from shmcons.blocks.header import Header, foreign, pack, read_header
from shmcons.errors import BlockError, MissingBlockError, NoRoomError
from shmcons.registers.port import check_machine

DIRECTORY = "/dev/shm"

_EXHAUSTED = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.ENOMEM, errno.EMFILE, errno.ENFILE)
_NO_FILE = (errno.ELOOP, errno.EISDIR, errno.ENXIO)  # a symbolic link, a directory, a socket


class Block:
    """A mapped block. It has no close(): the last reference unmaps it, so no call in progress loses it."""

    def __init__(self, descriptor: int, path: str, header: Header, *, populate: bool = False) -> None:
        """Takes over `descriptor`. `populate` maps every page now, in place of one fault each later."""
        self.descriptor = descriptor
        self.path = path
        self.header = header
        check_machine()
        flags = mmap.MAP_SHARED | (mmap.MAP_POPULATE if populate else 0)
        self.registers = memoryview(mmap.mmap(descriptor, header.block_bytes, flags))[header.offset :]

    def __del__(self, close=os.close) -> None:  # type: ignore[no-untyped-def]  # os may be gone at exit
        close(self.descriptor)

    def remove(self) -> None:
        """Take the block's name away, unless that now names another block. Mappings live on."""
        try:
            if os.path.samestat(os.lstat(self.path), os.fstat(self.descriptor)):
                os.unlink(self.path)
        except FileNotFoundError:
            pass


def fill(descriptor: int, header: Header) -> None:
    """Make a new file into a block. Its pages are reserved now: on a full tmpfs, a touch is a SIGBUS."""
    room = os.fstatvfs(descriptor)
    try:
        if room.f_blocks and header.block_bytes > room.f_bavail * room.f_frsize:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))  # without first taking all there is
        os.posix_fallocate(descriptor, 0, header.block_bytes)
    except OSError as error:
        raise NoRoomError(
            f"{DIRECTORY} has no room for a block of {header.block_bytes:,} bytes ({error.strerror}); "
            "free some, or enlarge it (Docker: --shm-size)"
        ) from None
    os.pwrite(descriptor, pack(header), 0)


def attach(path: str, *, populate: bool = False) -> Block:
    """Map the block at `path`. Whatever goes wrong, the file is left as it was."""
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK)
    except FileNotFoundError:
        raise MissingBlockError(f"there is no block at {path}") from None
    except PermissionError:
        raise BlockError(f"{path} belongs to another user, or is not writable; use another name") from None
    except OSError as error:
        raise (foreign(path) if error.errno in _NO_FILE else failure(f"open {path}", error)) from None
    try:
        header = read_header(descriptor, _private_size(descriptor, path), path)
    except BaseException:
        os.close(descriptor)
        raise
    try:
        return Block(descriptor, path, header, populate=populate)
    except OSError as error:
        raise failure(f"map {path}", error) from None


def reattach(path: str, block_id: bytes) -> Block:
    """The very block that a pickle was made from."""
    try:
        block = attach(path)
    except MissingBlockError:
        pass
    else:
        if block.header.id == block_id:
            return block
    raise MissingBlockError(f"the block that this handle was pickled from is gone ({path})")


def failure(action: str, error: OSError) -> BlockError:
    if error.errno in _EXHAUSTED:
        return NoRoomError(f"cannot {action}: {error.strerror}; free some, or raise the limit")
    return BlockError(f"cannot {action}: {error.strerror}")


def _private_size(descriptor: int, path: str) -> int:
    status = os.fstat(descriptor)
    if status.st_uid != os.geteuid():
        raise BlockError(f"{path} belongs to another user (uid {status.st_uid}); use another name")
    if not stat.S_ISREG(status.st_mode):
        raise foreign(path)
    if status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        raise BlockError(f"other users can write to {path}; make it private again with chmod 600")
    return status.st_size
