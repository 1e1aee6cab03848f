"""Clocks, a futex and a heartbeat. They say when to look or to try, and never what is decided.

This is the interpreted fallback of native.pyx, which replaces it in a built package. The one difference that
matters is that this heartbeat needs the GIL, so here a long call into C can look like a freeze.
"""

import ctypes
import errno
import os
import signal
from typing import Any

from shmcons.handles.unpatched import thread, time

EVERYONE = 2**31 - 1

_SYS_FUTEX, _FUTEX_WAIT, _FUTEX_WAKE = 202, 0, 1  # on x86-64, the interpreted engine's only machine
_syscall = ctypes.CDLL(None, use_errno=True).syscall


def own_pid() -> int:
    """Compiled, this makes no system call, and still sees a fork made by C code."""
    return os.getpid()


def monotonic_ns() -> int:
    return time.monotonic_ns()


def wall_ns() -> int:
    return time.time_ns()


class Futex:
    """A shared word on which any number of processes sleep, until one wakes them. A *ticket* is its value.

    A cell's waiters `ask` and its writers `ring`, so that a write that nobody awaits makes no system call.
    A lease's waiters take the `ticket` before they look, and its holders `wake`.
    """

    def __init__(self, word: memoryview) -> None:
        self._word = word.cast("q")
        self._address = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(word)))

    def sleep(self, ticket: int, seconds: float) -> bool:
        """Whether it was woken. It is at once, if the word no longer holds the ticket."""
        span = (ctypes.c_long * 2)(*divmod(int(seconds * 1e9), 10**9))
        failed = _syscall(_SYS_FUTEX, self._address, _FUTEX_WAIT, ctypes.c_uint(ticket), span)
        return not failed or ctypes.get_errno() == errno.EAGAIN

    def ask(self, ticket: int) -> None:
        """Have the next `ring` wake the sleepers. A ticket is from 1 to 2**31 - 1."""
        self._word[0] = ticket

    def ring(self) -> None:
        """One load, unless somebody has asked."""
        if self._word[0] != 0:
            self._word[0] = 0
            _syscall(_SYS_FUTEX, self._address, _FUTEX_WAKE, EVERYONE)

    def ticket(self) -> int:
        return self._word[0] & 0xFFFF_FFFF

    def wake(self, count: int) -> None:
        """Wake that many, and void the tickets of those who are about to sleep."""
        self._word[0] = (self.ticket() + 1) & 0xFFFF_FFFF
        _syscall(_SYS_FUTEX, self._address, _FUTEX_WAKE, count)


class Heartbeat:
    """Stores the time in a word: now, and from `start` to `stop` every `period` nanoseconds.

    It beats from a real thread, and only in the process that made it. Compiled, all of a process's heartbeats
    share one thread, which outlasts the last of them by one period. So a short term starts and joins none.
    """

    def __init__(self, word: memoryview, period: int) -> None:
        self._word, self._period, self._pid = word.cast("q"), period, os.getpid()
        self._running: Any = None
        self._word[0] = monotonic_ns()

    def copy(self) -> "Heartbeat":
        """One with the same word and period, for a forked child."""
        return Heartbeat(self._word.cast("B"), self._period)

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
