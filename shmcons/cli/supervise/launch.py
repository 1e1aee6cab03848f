"""Starts the command with the signals, the environment and the job control that it would have under flock."""

import ctypes
import errno
import os
import signal
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from shmcons.cli.status import complain
from shmcons.cli.supervise.processes import Process, fork, libc, rename
from shmcons.errors import IncompleteError
from shmcons.live.lifetime import die_with

NOT_RUNNABLE, NOT_FOUND = 126, 127  # as in a shell


class Launch(NamedTuple):
    command: list[str]
    variables: dict[str, str]
    mask: Iterable[int]
    """The signals that were blocked before we blocked ours."""
    locks: int
    """A descriptor that shares the term's locks."""
    barrier: tuple[int, int]
    """A pipe. The command starts at its end, when the supervisor and its helpers are in their places."""


def start(launch: Launch) -> Process:
    """The caller must adopt orphans. The command becomes its child at its end, with its status uncollected.

    Until then its parent is a helper that stays in this process group. Whether the kernel obeys Ctrl-Z
    depends on the groups and sessions of parents, and so the caller is free to leave the session.
    """
    caller, (reading, report) = os.getpid(), os.pipe()
    with open(reading, "rb", buffering=0) as pipe:
        try:
            parent = fork(lambda: _be_parent(launch, caller, report))
        finally:
            os.close(report)
        if not (words := pipe.read(64).decode().split()):
            raise IncompleteError("the command's process could not be started")
    return Process(int(words[0]), words[1], parent)


def _be_parent(launch: Launch, caller: int, report: int) -> int:
    die_with(caller)
    rename("lease parent")
    parent = os.getpid()
    command = fork(lambda: _become(launch, parent, report))
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    for descriptor in report, launch.locks, launch.barrier[1]:
        os.close(descriptor)
    os.waitid(os.P_PID, command, os.WEXITED | os.WNOWAIT)
    return 0


def _become(launch: Launch, parent: int, report: int) -> int:
    """Returns only if the command cannot be run."""
    die_with(parent)
    os.write(report, f"{os.getpid()} {os.readlink('/proc/self')}".encode())
    os.close(launch.barrier[1])
    os.read(launch.barrier[0], 1)
    os.set_inheritable(launch.locks, True)  # as under flock, for the case that both supervisors are killed
    _restore_locale()
    os.environ.update(launch.variables)
    for number in signal.SIGPIPE, signal.SIGXFSZ:  # which Python ignores
        signal.signal(number, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, launch.mask)
    words = (ctypes.c_char_p * (len(launch.command) + 1))(*map(os.fsencode, launch.command))
    libc.execvp(words[0], words)  # unlike Python's, it gives a script with no #! to sh
    failure = ctypes.get_errno()
    status = NOT_FOUND if failure == errno.ENOENT else NOT_RUNNABLE
    return complain(f"cannot run {launch.command[0]}: {os.strerror(failure)}", status)


def _restore_locale() -> None:
    """Where the locale is C, Python sets LC_CTYPE for itself and its children (PEP 538)."""
    given = Path("/proc/self/environ").read_bytes().split(b"\0")
    values = [each.removeprefix(b"LC_CTYPE=") for each in given if each.startswith(b"LC_CTYPE=")]
    if values:
        os.putenv(b"LC_CTYPE", values[0])
    else:
        os.unsetenv("LC_CTYPE")
