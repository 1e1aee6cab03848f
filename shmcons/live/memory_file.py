"""Makes a file in memory that has no name and takes no room in /dev/shm (Linux's memfd)."""

import ctypes
import os

_MFD_CLOEXEC = 1
_libc = ctypes.CDLL(None, use_errno=True)  # conda's builds of Python have no os.memfd_create


def memory_file(label: str) -> int:
    descriptor: int = _libc.memfd_create(label.encode(), _MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor
