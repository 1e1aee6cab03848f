"""Clocks, a bell and a pulse. They say when to look or to try, and never what is decided.

This is the interpreted twin of native.pyx, which replaces it in a built package. The one difference that
matters is that this pulse needs the GIL, so here a long call into C can look like a freeze.
"""

import ctypes
import os
import signal
from typing import Any

from shmcons.handles.unpatched import thread, time

_SYS_FUTEX, _FUTEX_WAIT, _FUTEX_WAKE = 202, 0, 1  # on x86-64, the interpreted engine's only machine
_syscall = ctypes.CDLL(None).syscall


def own_pid() -> int:
    """Compiled, this makes no system call, and still sees a fork made by C code."""
    return os.getpid()


def monotonic_ns() -> int:
    return time.monotonic_ns()


def wall_ns() -> int:
    return time.time_ns()


class Bell:
    """A shared word on which any number of processes sleep, until one rings."""

    def __init__(self, word: memoryview) -> None:
        self._word = word.cast("q")
        self._address = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(word)))

    def ask(self, ticket: int) -> None:
        """Have the next `ring` wake the sleepers. A ticket is from 1 to 2**31 - 1."""
        self._word[0] = ticket

    def sleep(self, ticket: int, nanoseconds: int) -> None:
        """Returns at once if the bell has rung since `ask`."""
        span = (ctypes.c_long * 2)(*divmod(nanoseconds, 10**9))
        _syscall(_SYS_FUTEX, self._address, _FUTEX_WAIT, ticket, span)

    def ring(self) -> None:
        """One load, unless somebody has asked."""
        if self._word[0] != 0:
            self._word[0] = 0
            _syscall(_SYS_FUTEX, self._address, _FUTEX_WAKE, 2**31 - 1)


class Pulse:
    """Stores the time in a word: now, and from `start` to `stop` every `period` nanoseconds.

    It beats from a real thread, and only in the process that made it.
    """

    def __init__(self, word: memoryview, period: int) -> None:
        self._word, self._period, self._pid = word.cast("q"), period, os.getpid()
        self._running: Any = None
        self._word[0] = monotonic_ns()

    def start(self) -> None:
        if self._running is None and self._pid == os.getpid():
            self._running = running = thread.allocate_lock()
            running.acquire()
            thread.start_new_thread(self._beat, (running,))

    def stop(self) -> None:
        running, self._running = self._running, None
        if running is not None and running.locked():
            running.release()

    def _beat(self, running: Any) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, range(1, 32))
        while self._running is running:
            self._word[0] = monotonic_ns()
            running.acquire(timeout=self._period / 1e9)
