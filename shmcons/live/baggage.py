"""Mappings that a light worker can do without. Most of a fork's time goes on copying its parent's."""

import ctypes
import mmap
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# What the launcher has imported, and a light worker never calls, even to report an error.
_UNUSED = (
    *("_bisect", "_blake2", "_bz2", "_ctypes", "_heapq", "_json", "_lzma", "_multiprocessing", "_opcode"),
    *("_posixshmem", "_posixsubprocess", "_random", "_sha2", "_sha512", "_socket", "_struct", "_zstd"),
    *("array", "binascii", "fcntl", "math", "select", "zlib"),
)

_madvise = ctypes.CDLL(None).madvise
_madvise.argtypes = ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int


@contextmanager
def left_behind() -> Iterator[None]:
    """A child that is forked in here lacks those modules. It must not collect garbage, which visits them."""
    spans = list(_spans())
    try:
        for span in spans:
            _madvise(*span, mmap.MADV_DONTFORK)
        yield
    finally:
        for span in spans:
            _madvise(*span, mmap.MADV_DOFORK)


def _spans() -> Iterator[tuple[int, int]]:
    """A module that is built into Python has no file."""
    files = (getattr(sys.modules.get(name), "__file__", None) for name in _UNUSED)
    paths = {os.fsencode(os.path.realpath(file)) for file in files if file}
    with open("/proc/self/maps", "rb") as maps:
        for line in maps:
            addresses, *_, path = line.rstrip(b"\n").split(maxsplit=5)
            if path in paths:
                start, stop = (int(each, 16) for each in addresses.split(b"-"))
                yield start, stop - start
