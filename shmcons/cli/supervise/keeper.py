"""The command's parent. It stays until the last of the command's processes has gone, or the front ends it."""

import ctypes
import errno
import os
import signal
import socket
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from shmcons.cli.status import complain
from shmcons.cli.supervise.processes import Inbox, adopt_orphans, descendants, fork, libc, rename, send
from shmcons.handles.cell.native import Pulse
from shmcons.handles.lease.contender import start_beating
from shmcons.handles.lease.term import Tenure
from shmcons.live.lifetime import die_with

NOT_RUNNABLE, NOT_FOUND = 126, 127  # as in a shell

# The first byte of a message to the front. The second is the status or the signal.
STOPPED, RUNNING, EXITED, SIGNALLED = range(4)

_LOOK_EVERY, _GRACE = 0.25, 2.0  # seconds


class Launch(NamedTuple):
    command: list[str]
    variables: dict[str, str]
    mask: Iterable[int]
    """The signals that were blocked before we blocked ours."""
    locks: int
    """A descriptor that shares the term's locks."""
    gate: tuple[int, int]
    """A pipe. The command starts at its end, when the front and its helpers are in their places."""


def keep(launch: Launch, tenure: Tenure, link: socket.socket) -> int:
    """The life of the keeper's process."""
    rename("lease keeper")
    adopt_orphans()
    parent, inbox = os.getpid(), Inbox()
    keeper = Keeper(tenure, inbox, link, fork(lambda: _become(launch, parent)))
    os.setsid()  # out of reach of a signal to the group
    for number in inbox.take():  # the group may have had these before the command was in it
        send(keeper.command, number)
    quiet = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):  # a reader of the command's output must not wait for us
        os.dup2(quiet, stream)
    os.close(launch.gate[1])
    keeper.watch()
    os.close(launch.locks)
    if keeper.link is None:  # or the front will
        tenure.bell.wake(1)
    return 0


class Keeper:
    """Looks after all of this process's children. If the keeper's process is killed, the front runs one."""

    def __init__(
        self, tenure: Tenure, inbox: Inbox, link: socket.socket | None = None, command: int = 0
    ) -> None:
        self.tenure, self.inbox, self.link = tenure, inbox, link
        self.command = command  # 0 once it has ended
        self._group = os.getpgrp()
        self._pulse = None if link else tenure.pulse
        self._stopped: set[int] = set()
        self._is_frozen = False

    def watch(self) -> None:
        """Until no child is left. If the term is lost first, end them."""
        while self.tenure.displacement() is None:
            if not self._reap():
                return
            self._beat_unless_frozen()
            if self.inbox.sleep(_LOOK_EVERY, self.link):
                self._hear_front()
            for number in self.inbox.take():
                if self.link is None:  # until then, only signals to the front count
                    self._pass_on(number)
        self.command = 0  # its status is no longer the one to report
        self._end_all()

    def _reap(self) -> bool:
        """Whether any child is left."""
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG | os.WUNTRACED | os.WCONTINUED)
            except ChildProcessError:
                return False
            if pid == 0:
                return True
            (self._stopped.add if os.WIFSTOPPED(status) else self._stopped.discard)(pid)
            if pid == self.command and (os.WIFEXITED(status) or os.WIFSIGNALED(status)):
                self.command, code = 0, os.waitstatus_to_exitcode(status)
                self._tell(EXITED if code >= 0 else SIGNALLED, abs(code))

    def _beat_unless_frozen(self) -> None:
        """The job is frozen while its command is stopped, or all the orphans that the command has left."""
        is_frozen = bool(self._stopped) and self._stopped.issuperset(self._heads())
        if is_frozen != self._is_frozen:
            self._is_frozen = is_frozen
            self._tell(STOPPED if is_frozen else RUNNING)
        if self._pulse is not None:
            (Pulse.stop if is_frozen else start_beating)(self._pulse)

    def _heads(self) -> list[int]:
        return [self.command] if self.command else descendants(generations=1)

    def _hear_front(self) -> None:
        assert self.link is not None
        message = b""
        with suppress(ConnectionError):
            message = self.link.recv(2)
        if message:
            number, went_to_group = message
            if not (went_to_group and (not self.command or os.getpgid(self.command) == self._group)):
                self._pass_on(number)
            return
        self.link = None
        if self.tenure.pulse is not None:
            self._pulse = self.tenure.pulse.copy()
        if self.command:  # the front has been killed, and so is the command
            send(self.command, signal.SIGKILL)

    def _pass_on(self, number: int) -> None:
        for pid in self._heads():
            send(pid, number)

    def _tell(self, news: int, detail: int = 0) -> None:
        if self.link is not None:
            with suppress(ConnectionError):
                self.link.send(bytes([news, detail]), socket.MSG_NOSIGNAL)

    def _end_all(self) -> None:
        for numbers in (signal.SIGTERM, signal.SIGCONT), (signal.SIGKILL,), (signal.SIGKILL,):
            pids, deadline = descendants(), time.monotonic() + _GRACE
            for number in numbers:
                for pid in pids:
                    send(pid, number)
            while self._reap() and (left := deadline - time.monotonic()) > 0:
                self.inbox.sleep(left)
                self.inbox.take()


def _become(launch: Launch, keeper: int) -> int:
    """Returns only if the command cannot be run."""
    die_with(keeper)
    os.close(launch.gate[1])
    os.read(launch.gate[0], 1)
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
