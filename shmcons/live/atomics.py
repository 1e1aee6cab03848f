"""The interpreted fallback of atomics.pyx, for Windows and for an unbuilt checkout.

Python has no read-modify-write, and 64-bit Windows exports none. But the interpreted engine shares memory on
x86-64 only, so one instruction of that machine, called through ctypes, serves for all of them.
"""

import ctypes
import mmap
import sys
from collections.abc import Callable
from functools import cache

from shmcons.errors import IncompleteError
from shmcons.registers.updates import Update

# Each takes (address, expected, new), by its calling convention, and returns the word that it found.
WINDOWS_CODE = bytes.fromhex("4889d0 f04c0fb101 c3")  # mov rax, rdx; lock cmpxchg [rcx], r8; ret
SYSTEM_V_CODE = bytes.fromhex("4889f0 f0480fb117 c3")  # mov rax, rsi; lock cmpxchg [rdi], rdx; ret


def execute(registers: memoryview, address: int, update: Update) -> int:
    """Run one instruction on a register, and give its old word."""
    if not 0 <= address < len(registers) // 8:
        raise ValueError(f"there is no register {address}")
    word, compare_and_swap = ctypes.c_uint64.from_buffer(registers, 8 * address), _compare_and_swap()
    expected = word.value
    while (found := compare_and_swap(ctypes.addressof(word), expected, update.apply(expected))) != expected:
        expected = found
    return expected


@cache
def _compare_and_swap() -> Callable[[int, int, int], int]:
    try:
        code = _load_code()
    except OSError as error:
        raise IncompleteError(f"this system forbids the machine code that atomics need: {error}") from None
    return ctypes.PYFUNCTYPE(*[ctypes.c_uint64] * 4)(code)


if sys.platform == "win32":

    def _load_code() -> int:
        """Its address, in a page that is never freed."""
        kernel, size = ctypes.WinDLL("kernel32", use_last_error=True), ctypes.c_size_t(len(WINDOWS_CODE))
        kernel.VirtualAlloc.restype = ctypes.c_void_p
        reserve_and_commit, read_write, read_execute = 0x3000, 0x04, 0x20
        if page := kernel.VirtualAlloc(None, size, reserve_and_commit, read_write):
            ctypes.memmove(page, WINDOWS_CODE, size.value)
            if kernel.VirtualProtect(
                ctypes.c_void_p(page), size, read_execute, ctypes.byref(ctypes.c_ulong())
            ):
                return int(page)
        raise ctypes.WinError(ctypes.get_last_error())

else:
    _pages: list[mmap.mmap] = []

    def _load_code() -> int:
        page = mmap.mmap(
            -1, mmap.PAGESIZE, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC
        )
        page.write(SYSTEM_V_CODE)
        _pages.append(page)
        return ctypes.addressof(ctypes.c_char.from_buffer(page))
