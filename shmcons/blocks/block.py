"""An attached block, and the two things that can be done to a file to get one: fill it, or check it."""

import errno
import os
import stat
from typing import Any

from shmcons.blocks.header import Header, foreign, pack, read_header
from shmcons.blocks.kernel import Descriptor, map_file
from shmcons.errors import BlockError, MissingBlockError, NoRoomError
from shmcons.registers.port import check_machine

DIRECTORY = "/dev/shm"

_EXHAUSTED = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.ENOMEM, errno.EMFILE, errno.ENFILE)
_NO_FILE = (errno.ELOOP, errno.EISDIR, errno.ENXIO, errno.ESPIPE)  # a link, a directory, a socket, a pipe
_LARGE = 16 << 20  # bytes
_OTHERS_WRITE = stat.S_IWGRP | stat.S_IWOTH
_BY_NAME = os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK


class Block:
    """A mapped block. It has no close(): the last reference unmaps it, so no call in progress loses it.

    The mapping needs no descriptor. Seats do, and if the program has closed ours, the name gives another.
    """

    def __init__(self, descriptor: Descriptor, path: str, header: Header, *, populate: bool = False) -> None:
        """Takes over `descriptor`. `populate` maps every page now, in place of one fault each later."""
        self._descriptor = descriptor
        self._file, self._user, _, _ = descriptor.status()  # mapped, so the inode is never reused
        self._may_have_name = path.startswith(DIRECTORY)
        self.path = path
        self.header = header
        check_machine()
        self.registers = map_file(descriptor, header.block_bytes, populate)[header.offset :]

    @property
    def descriptor(self) -> Descriptor:
        if not self._descriptor.is_ours():
            self._descriptor = self.reopen(Descriptor())
        return self._descriptor

    def reopen(self, descriptor: Descriptor) -> Descriptor:
        """Point `descriptor` at a new open file description of this very block."""
        try:
            if not (self._reopen_by_name(descriptor) or self._reopen_own(descriptor)):
                raise BlockError(
                    f"the program has closed this handle's descriptor, as daemonising does, and {self.path} "
                    "has been removed, so no seat can be taken; open handles after daemonising"
                )
        except OSError as error:
            raise self.failure("reopen", error) from None
        return descriptor

    def has_name(self) -> bool:
        """False once the block is removed, even if its name is in use again."""
        try:
            status = os.lstat(self.path)
        except FileNotFoundError:
            return False
        return (status.st_dev, status.st_ino) == self._file

    def remove(self) -> bool:
        """Take the block's name away, and say whether it still had it. Mappings live on."""
        try:
            if self.has_name():
                os.unlink(self.path)
                return True
        except FileNotFoundError:
            pass
        except OSError as error:
            raise self.failure("remove", error) from None
        return False

    def failure(self, action: str, error: OSError) -> BlockError:
        if isinstance(error, PermissionError) and os.geteuid() != self._user:
            return BlockError(
                f"cannot {action} {self.path}: this process has changed its user from uid "
                f"{self._user} to {os.geteuid()}; open handles after the change of user"
            )
        return failure(f"{action} {self.path}", error)

    def _reopen_own(self, descriptor: Descriptor) -> bool:
        try:
            descriptor.open(f"/proc/self/fd/{self._descriptor.fileno()}", os.O_RDWR | os.O_NONBLOCK)
        except OSError as error:
            if error.errno not in (errno.EBADF, errno.ENOENT):  # closed, or no /proc after a chroot
                raise
            return False
        return self._descriptor.is_ours()

    def _reopen_by_name(self, descriptor: Descriptor) -> bool:
        """Three times as fast as through /proc."""
        if self._may_have_name:
            try:
                if descriptor.open(self.path, _BY_NAME).status()[0] == self._file:
                    return True
            except OSError as error:
                if error.errno not in (errno.ENOENT, *_NO_FILE):
                    raise
            self._may_have_name = False  # a name never comes back
        return False


def fill(descriptor: Any, header: Header, reserved_words: int | None = None) -> None:
    """Make a new file into a block. Its pages are reserved now: on a full tmpfs, a touch is a SIGBUS.

    Registers past `reserved_words` get no pages, and whoever needs some must `reserve` them first.
    `descriptor` is a Descriptor or a number. Each call gets it whole, so that each checks it anew.
    """
    size = header.block_bytes if reserved_words is None else header.offset + 8 * reserved_words
    reserve(descriptor, 0, size, "a block")
    if size < header.block_bytes:
        os.ftruncate(descriptor, header.block_bytes)
    os.pwrite(descriptor, pack(header), 0)


def reserve(descriptor: Any, start: int, size: int, purpose: str) -> None:
    """Give these bytes of a file their pages, or raise NoRoomError."""
    if size > _LARGE:
        from shmcons.blocks.room import free_memory  # slow to import and to ask

        if size > (free := free_memory()):  # the kernel would kill a process to make room
            raise NoRoomError(
                f"there is no room for {purpose} of {size:,} bytes: the machine, or this "
                f"process's cgroup, has {free:,} bytes of memory free"
            )
    room, owned = os.fstatvfs(descriptor), used_bytes(descriptor) if start else 0
    try:
        if room.f_blocks and size > room.f_bavail * room.f_frsize + owned:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))  # without first taking all there is
        os.posix_fallocate(descriptor, start, size)
    except OSError as error:
        if error.errno not in _EXHAUSTED:
            raise
        raise NoRoomError(
            f"{DIRECTORY} has no room for {purpose} of {size:,} bytes ({error.strerror}); "
            "free some, or enlarge it (Docker: --shm-size)"
        ) from None


def used_bytes(descriptor: Any) -> int:
    """What a file's pages take."""
    return 512 * os.fstat(descriptor).st_blocks


def attach(path: str, *, populate: bool = False) -> Block:
    """Map the block at `path`. Whatever goes wrong, the file is left as it was."""
    descriptor: Any = Descriptor()
    try:
        descriptor.open(path, os.O_RDWR if path.startswith("/proc/") else _BY_NAME)
        _, owner, mode, size = descriptor.status()
        _require_private(owner, mode, path)
        return Block(descriptor, path, read_header(descriptor, size, path), populate=populate)
    except FileNotFoundError:
        raise MissingBlockError(f"there is no block at {path}") from None
    except PermissionError:
        raise BlockError(f"{path} belongs to another user, or is not writable; use another name") from None
    except OSError as error:
        descriptor.close()
        raise (foreign(path) if error.errno in _NO_FILE else failure(f"open {path}", error)) from None
    except BlockError:
        descriptor.close()  # now, and not when the caller drops the traceback
        raise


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
    if error.errno is None:  # not the kernel's, but a signal handler's, such as TimeoutError
        raise error
    if error.errno in _EXHAUSTED:
        return NoRoomError(f"cannot {action}: {error.strerror}; free some, or raise the limit")
    return BlockError(f"cannot {action}: {error.strerror}")


def _require_private(owner: int, mode: int, path: str) -> None:
    if owner != os.geteuid():
        raise BlockError(f"{path} belongs to another user (uid {owner}); use another name")
    if not stat.S_ISREG(mode):
        raise foreign(path)
    if mode & _OTHERS_WRITE:
        raise BlockError(f"other users can write to {path}; make it private again with chmod 600")
