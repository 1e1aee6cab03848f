"""Descriptors and mappings that stay safe in a program which closes any descriptor, and reuses its number.

This is the interpreted fallback of kernel.pyx. There, a check and the call that it guards are one step,
and no finaliser runs bytecode, in which Ctrl-C would be raised and then ignored.
"""

import ctypes
import errno
import fcntl
import itertools
import mmap
import os
import struct
from collections.abc import Callable
from typing import Any, TypeVar

_Result = TypeVar("_Result")

_MAP_FIXED = 0x10
_OFD_GETLK, _OFD_SETLK = 36, 37  # some builds of Python lack these names
_FLOCK = struct.Struct("hhqqi4x")  # type, whence, start, length, pid
# Past the end of any likely file, and within what ext4 lets one seek to.
_marks = itertools.count(1 << 40 | int.from_bytes(os.urandom(5), "little") >> 1)
_PAST_REDIRECTIONS = 10  # a shell script may reuse any descriptor below this
_PUNCH_HOLE = 3  # FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE
_libc = ctypes.CDLL(None, use_errno=True)
_mmap = _libc.mmap
_mmap.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long
_mmap.restype = ctypes.c_void_p


class Descriptor:
    """Stands for a descriptor's number in any call, and raises OSError once that number is not ours.

    It knows its own by the file offset, which it sets to a mark that no other has. So use only calls that
    leave the offset alone, such as pread. The file would not do for a mark: two handles may open one block.
    """

    _number = _mark = -1

    def open(self, path: str, flags: int) -> "Descriptor":
        """In place of what was open. It never sits on 0, 1 or 2, where anybody may write."""
        self.close()
        number = os.open(path, flags, 0o600)
        if number <= 2:
            low = number
            try:
                number = fcntl.fcntl(low, fcntl.F_DUPFD_CLOEXEC, 3)
            finally:
                os.close(low)
        try:
            self._number, self._mark = number, os.lseek(number, next(_marks), os.SEEK_SET)
        except OSError:
            os.close(number)
            raise OSError(errno.ESPIPE, "it is not a regular file") from None
        return self

    def is_ours(self, lseek=os.lseek) -> bool:  # type: ignore[no-untyped-def]  # os may be gone at exit
        try:
            return bool(lseek(self._number, 0, 1) == self._mark)
        except OSError:
            return False

    def fileno(self) -> int:
        number = self._number  # before a fork can take it away
        if not self.is_ours():
            raise OSError(errno.EBADF, "the program closed its descriptor just then")
        return number

    __index__ = fileno

    def status(self) -> tuple[tuple[int, int], int, int, int]:
        """The device and inode, the owner, the mode and the size. os.fstat takes far longer to build."""
        status = os.fstat(self.fileno())
        return (status.st_dev, status.st_ino), status.st_uid, status.st_mode, status.st_size

    def keep_across_exec(self) -> None:
        number = self.fileno()
        self._number = fcntl.fcntl(number, fcntl.F_DUPFD, _PAST_REDIRECTIONS)
        os.close(number)

    def try_lock(self, start: int, count: int, shared: bool = False) -> bool:
        """Lock bytes for this open file description, without waiting: for writing, unless `shared`."""
        try:
            self._control(_OFD_SETLK, fcntl.F_RDLCK if shared else fcntl.F_WRLCK, start, count)
        except (BlockingIOError, PermissionError):
            return False
        return True

    def unlock(self, start: int = 0, count: int = 0) -> None:
        """By default, every byte."""
        self._control(_OFD_SETLK, fcntl.F_UNLCK, start, count)

    def lock_over(self, start: int, count: int, shared: bool = False) -> int:
        """The length of another description's write lock, or `shared` one too, over these bytes; else -1."""
        probe = fcntl.F_WRLCK if shared else fcntl.F_RDLCK
        kind, _, _, theirs, _ = _FLOCK.unpack(self._control(_OFD_GETLK, probe, start, count))
        return -1 if kind == fcntl.F_UNLCK else int(theirs)

    def punch(self, start: int, count: int) -> None:
        """Zero these bytes, and free the pages that lie wholly among them."""
        if _libc.fallocate(self.fileno(), _PUNCH_HOLE, ctypes.c_long(start), ctypes.c_long(count)) < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))

    def _control(self, command: int, kind: int, start: int, count: int) -> bytes:
        return fcntl.fcntl(self, command, _FLOCK.pack(kind, os.SEEK_SET, start, count, 0))

    def close(self, close=os.close) -> None:  # type: ignore[no-untyped-def]
        is_ours = self.is_ours()
        number, self._number = self._number, -1
        if is_ours and number >= 0:  # a handler's fork may have closed it meanwhile
            close(number)

    __del__ = close


def variable(name: str) -> str:
    """From the environment, or empty. Compiled, it is much faster than os.environ if it is unset."""
    return os.environ.get(name, "")


def path_status(path: str) -> tuple[tuple[int, int], int, int] | None:
    """The device and inode, the group and the mode, or None if nothing is there. It follows no link."""
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return (status.st_dev, status.st_ino), status.st_gid, status.st_mode


def map_file(descriptor: Descriptor, size: int, populate: bool = False) -> memoryview:
    """Shared memory that lasts as long as its views. mmap.mmap would keep a descriptor, and close it blindly.

    `populate` maps every page now, in place of one fault each later.
    """
    place = mmap.mmap(-1, size, mmap.MAP_PRIVATE)  # owns the addresses, which the file then takes over
    start = ctypes.addressof(ctypes.c_char.from_buffer(place))
    flags = mmap.MAP_SHARED | _MAP_FIXED | (mmap.MAP_POPULATE if populate else 0)
    if _mmap(start, size, mmap.PROT_READ | mmap.PROT_WRITE, flags, descriptor.fileno(), 0) != start:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return memoryview(place)


def as_one_step(method: Callable[[Any], _Result], owner: object) -> _Result:
    """Call `method(owner)`. With no GIL, the compiled form keeps out other threads' steps on `owner`.

    Like the GIL, it lets them in while this one blocks, so it cannot deadlock.
    """
    return method(owner)
