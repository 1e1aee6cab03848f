"""Forks children that Linux kills when their parent ends, however it ends."""

import ctypes
import gc
import os
import signal
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from shmcons.errors import IncompleteError

_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl


def die_with(parent: int, how: signal.Signals = signal.SIGKILL) -> None:
    """Have the kernel signal this process when the thread that started it ends."""
    _prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(how))
    if os.getppid() != parent:  # it ended before we asked
        os._exit(1)


@contextmanager
def refusing_more_processes() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise IncompleteError(
            f"the machine refused another process ({error.strerror}); use fewer, or raise 'ulimit -u'"
        ) from None


def fork_child(body: Callable[[], object]) -> int:
    """Run `body` in a forked child, which never returns to the caller's code, and give its pid."""
    parent = os.getpid()
    with refusing_more_processes():
        pid = os.fork()
    if pid:
        return pid
    try:
        die_with(parent)
        gc.freeze()  # a collection would copy every page that the parent's objects lie on
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        body()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def fork_hog() -> int:
    """A child that only competes for the CPU."""

    def spin() -> None:
        while True:
            pass

    return fork_child(spin)


def end_children(pids: list[int]) -> None:
    """Kill and reap children that have not been reaped yet, stopped ones too."""
    for pid in pids:
        os.kill(pid, signal.SIGKILL)
    for pid in pids:
        os.waitpid(pid, 0)
