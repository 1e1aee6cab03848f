"""Linux's calls for supervising: helpers, orphans, descendants and their stops, and signals as data."""

import ctypes
import os
import select
import signal
import warnings
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from shmcons.cli.status import INCOMPLETE, complain
from shmcons.live.lifetime import refusing_more_processes

_MEANT_FOR_THE_COMMAND = {
    *(signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM),
    *(signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM, signal.SIGWINCH),
}
IGNORED = {each for each in _MEANT_FOR_THE_COMMAND if signal.getsignal(each) == signal.SIG_IGN}
"""As under nohup. They are never blocked, since the kernel queues a blocked signal even if it is ignored."""
PASSED_ON = _MEANT_FOR_THE_COMMAND - IGNORED
AWAITED = {*PASSED_ON, signal.SIGCHLD}

libc = ctypes.CDLL(None, use_errno=True)

_PR_SET_NAME, _PR_SET_CHILD_SUBREAPER = 15, 36
_SIGSET_WORDS, _SIGINFO_BYTES = 16, 128
_ARGUMENTS = slice(45, 47)  # in /proc/self/stat, after the name: where the command line starts and ends


class Inbox:
    """The AWAITED signals, which must be blocked.

    Not sigtimedwait: if a STOP and a CONT outlast its time-out, CPython's returns a signal that nobody sent.
    """

    def __init__(self) -> None:
        mask = (ctypes.c_uint64 * _SIGSET_WORDS)(sum(1 << each - 1 for each in AWAITED))
        self._descriptor = libc.signalfd(-1, mask, os.O_CLOEXEC | os.O_NONBLOCK)
        if self._descriptor < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))

    def sleep(self, seconds: float | None, link: Any = None) -> bool:
        """Until a signal comes, or `link` can be read. Says whether it can."""
        poll = select.poll()
        for each in filter(None, (self._descriptor, link)):
            poll.register(each, select.POLLIN)
        ready = poll.poll(None if seconds is None else 1000 * max(seconds, 0))
        return any(descriptor != self._descriptor for descriptor, _ in ready)

    def take(self) -> list[int]:
        """Those that have come and are to be passed on."""
        try:
            data = os.read(self._descriptor, len(AWAITED) * _SIGINFO_BYTES)
        except BlockingIOError:
            return []
        return [each for each in memoryview(data).cast("I")[:: _SIGINFO_BYTES // 4] if each in PASSED_ON]

    def close(self) -> None:
        os.close(self._descriptor)


def fork(body: Callable[[], int]) -> int:
    """A child that exits with what `body` returns."""
    with refusing_more_processes(), warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # our threads hold nothing that it needs
        pid = os.fork()
    if pid:
        return pid
    status = INCOMPLETE
    try:
        status = body()
    except Exception as error:
        complain(error, status)
    finally:
        os._exit(status)


def rename(title: str) -> None:
    """What `ps` shows. Whoever signals `shmcons` by name means the supervisor, and not a helper."""
    libc.prctl(_PR_SET_NAME, title.encode())
    start, stop = map(int, Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[_ARGUMENTS])
    if start:  # 0 in a sandbox that hides it
        ctypes.memmove(start, title.encode()[: stop - start - 1].ljust(stop - start, b"\0"), stop - start)


def adopt_orphans() -> None:
    """Then this process has no children only when it has no descendants."""
    libc.prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))


def may_adopt_strangers() -> bool:
    """Whether this process has children from before an exec, or is the one that adopts every orphan."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return os.getpid() == 1
    return True


class Process(NamedTuple):
    pid: int
    """In this process's namespace."""
    entry: str
    """In /proc, which may number it as an outer namespace does."""
    parent: int = 0


class StopDetector:
    """Tells whether processes are stopped. It polls, since only a debugger hears of its own stops."""

    def __init__(self) -> None:
        self._switches: dict[Process, list[bytes] | None] = {}

    def are_stopped(self, processes: list[Process]) -> bool:
        """One under a tracer counts only if it has not run since the last look: strace stops it often."""
        earlier, self._switches, stopped = self._switches, {}, 0
        for process in processes:
            with suppress(OSError, LookupError):  # it has just gone
                status = _status(process.entry)
                switches = self._switches[process] = status.get(b"voluntary_ctxt_switches")
                state = status[b"State"][0]
                stopped += state == b"T" or (state == b"t" and earlier.get(process) == switches)
        return 0 < stopped == len(processes)


def descendants(generations: float = float("inf")) -> list[Process]:
    level, children = len(_status("self")[b"NSpid"]) - 1, defaultdict(list)
    for entry in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, LookupError):  # it has just gone, or lies in an outer namespace
            status = _status(entry)
            children[status[b"PPid"][0].decode()].append(Process(int(status[b"NSpid"][level]), entry))
    found: list[Process] = []
    parents = [os.readlink("/proc/self")]
    while parents and (generations := generations - 1) >= 0:
        generation = [child for parent in parents for child in children.pop(parent, ())]
        parents = [child.entry for child in generation]
        found += generation
    return found


def send(pid: int, number: int) -> None:
    if pid <= 1:  # to kill(2), a group, everybody, or init
        raise ValueError(f"{pid} is the pid of no descendant")
    with suppress(ProcessLookupError, PermissionError):  # it has gone, or become a user beyond our reach
        os.kill(pid, number)


def _status(entry: str) -> dict[bytes, list[bytes]]:
    lines = (line.partition(b":") for line in Path(f"/proc/{entry}/status").read_bytes().split(b"\n"))
    return {key: value.split() for key, _, value in lines}
