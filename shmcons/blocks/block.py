"""Maps a block into this process: fills a new file, or checks and attaches an existing one."""

import errno
import os
import stat
from collections.abc import Callable
from typing import Any

from shmcons.blocks.folder import is_groups
from shmcons.blocks.header import Header, foreign, pack, read_header
from shmcons.blocks.kernel import Descriptor, map_file, path_status
from shmcons.errors import BlockError, MissingBlockError, NoRoomError
from shmcons.registers.port import check_machine

_EXHAUSTED = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.ENOMEM, errno.EMFILE, errno.ENFILE)
_NO_FILE = (errno.ELOOP, errno.EISDIR, errno.ENXIO, errno.ESPIPE)  # a link, a directory, a socket, a pipe
_SMALL, _LARGE = 16 << 10, 16 << 20  # bytes
_OTHERS_WRITE = stat.S_IWGRP | stat.S_IWOTH
_NAMELESS = "/proc/"  # the path of a block that is reached through its creator's descriptor
_BY_NAME = os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK


class Block:
    """A mapped block. It has no close(): the last reference unmaps it, so no call in progress loses it.

    The mapping needs no descriptor. Seats do, and if the program has closed ours, the name gives another.
    """

    def __init__(self, descriptor: Descriptor, path: str, header: Header, *, populate: bool = False) -> None:
        """Takes over `descriptor`. `populate` maps every page now, in place of one fault each later."""
        self._descriptor = descriptor
        self._file, self._user = descriptor.status()[0], os.geteuid()  # mapped, so the inode is never reused
        self._may_have_name = not path.startswith(_NAMELESS)
        self.open_mark: Callable[[], memoryview | None] | None = None  # a weak reference; see seats.mark_open
        self.users = 0  # this process's open leases; see handles/lease/open_lease.py
        self.path = path
        self.header = header
        check_machine()
        self.registers = map_file(descriptor, header.offset + 8 * header.words, populate)[header.offset :]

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
            status = path_status(self.path)
        except OSError as error:
            raise self.failure("look for", error) from None
        return status is not None and status[0] == self._file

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
    size = header.offset + 8 * (header.words if reserved_words is None else reserved_words)
    data = pack(header).ljust(size if size <= _SMALL else 0, b"\0")  # writing is the quicker way to reserve
    if size > _SMALL or not _write_all(descriptor, data):
        reserve(descriptor, 0, size, "a block")
        os.pwrite(descriptor, data, 0)
    if reserved_words is not None and reserved_words < header.words:
        os.ftruncate(descriptor, header.block_bytes)


def _write_all(descriptor: Any, data: bytes) -> bool:
    try:
        return os.pwrite(descriptor, data, 0) == len(data)
    except OSError as error:
        if error.errno not in _EXHAUSTED:
            raise
        return False


def reserve(descriptor: Any, start: int, size: int, purpose: str) -> None:
    """Give these bytes of a file their pages, or raise NoRoomError."""
    if size > _LARGE:
        from shmcons.blocks.limits import free_memory  # slow to import and to ask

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
            f"the folder of blocks has no room for {purpose} of {size:,} bytes ({error.strerror}); "
            "free some of /dev/shm or SHMCONS_DIR, or enlarge it (Docker: --shm-size)"
        ) from None


def used_bytes(descriptor: Any) -> int:
    """What a file's pages take."""
    return 512 * os.fstat(descriptor).st_blocks


def attach(path: str, *, populate: bool = False) -> Block:
    """Map the block at `path`. Whatever goes wrong, the file is left as it was."""
    descriptor: Any = Descriptor()
    try:
        descriptor.open(path, os.O_RDWR if path.startswith(_NAMELESS) else _BY_NAME)
        _, owner, mode, size = descriptor.status()
        if owner != os.geteuid() or mode & _OTHERS_WRITE:
            _require_groups(os.fstat(descriptor), path)
        if not stat.S_ISREG(mode):
            raise foreign(path)
        return Block(descriptor, path, read_header(descriptor, size, path), populate=populate)
    except (FileNotFoundError, NotADirectoryError):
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


def _require_groups(file: os.stat_result, path: str) -> None:
    """For a file that is not private to this user."""
    if not file.st_mode & stat.S_IWOTH and is_groups(os.path.dirname(path), file):
        return
    if file.st_uid != os.geteuid():
        raise BlockError(f"{path} belongs to another user (uid {file.st_uid}); use another name")
    if stat.S_ISREG(file.st_mode):
        raise BlockError(f"other users can write to {path}; make it private again with chmod 600")
