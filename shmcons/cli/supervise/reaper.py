"""Starts the command and adopts its orphans, until the last has gone or the supervisor ends this process."""

import os
import signal
import socket
import time
from contextlib import suppress

from shmcons.cli.supervise.launch import Launch, start
from shmcons.cli.supervise.processes import (
    Inbox,
    Process,
    StopDetector,
    adopt_orphans,
    descendants,
    rename,
    send,
)
from shmcons.handles.cell.native import Heartbeat
from shmcons.handles.lease.bid import start_beating
from shmcons.handles.lease.term import TermState

# The first byte of a message to the supervisor. The second is the status or the signal.
STOPPED, RUNNING, EXITED, SIGNALLED = range(4)

_LOOK_EVERY, _GRACE = 0.25, 2.0  # seconds


def reap(launch: Launch, term: TermState, link: socket.socket) -> int:
    """The life of the reaper's process."""
    rename("lease reaper")
    adopt_orphans()
    inbox, command = Inbox(), start(launch)
    reaper = Reaper(term, inbox, link, command)
    os.setsid()  # out of reach of a signal to the group
    for number in inbox.take():  # the group may have had these before the command was in it
        send(command.pid, number)
    quiet = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):  # a reader of the command's output must not wait for us
        os.dup2(quiet, stream)
    os.close(launch.barrier[1])
    reaper.run()
    os.close(launch.locks)
    if reaper.link is None:  # or the supervisor will
        term.lease.wakeup.wake(1)
        term.lease.close(as_heir=True)
    return 0


class Reaper:
    """Looks after all of this process's children. If the reaper is killed, the supervisor runs one."""

    def __init__(
        self, term: TermState, inbox: Inbox, link: socket.socket | None = None, command: Process | None = None
    ) -> None:
        self.term, self.inbox, self.link = term, inbox, link
        self.command = command  # None once it has ended
        self._group = os.getpgrp()
        self._heartbeat = None if link else term.heartbeat
        self._stops = StopDetector()
        self._is_frozen = False

    def run(self) -> None:
        """Until no child is left. If the term is lost first, end them."""
        while self.term.displacement() is None:
            if not self._reap():
                return
            self._beat_unless_frozen()
            if self.inbox.sleep(_LOOK_EVERY, self.link):
                self._hear_supervisor()
            for number in self.inbox.take():
                if self.link is None:  # until then, only signals to the supervisor count
                    self._pass_on(number)
        self.command = None  # its status is no longer the one to report
        self._end_all()

    def _reap(self) -> bool:
        """Whether any child is left."""
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG | os.WUNTRACED)
            except ChildProcessError:
                return False
            if pid == 0:
                return True
            if self.command and os.WIFSTOPPED(status) and pid == self.command.parent:
                send(pid, signal.SIGCONT)  # or we would not learn of the command's end
            elif self.command and pid == self.command.pid and not os.WIFSTOPPED(status):
                self.command, code = None, os.waitstatus_to_exitcode(status)
                self._tell(EXITED if code >= 0 else SIGNALLED, abs(code))

    def _beat_unless_frozen(self) -> None:
        """The job is frozen while its command is stopped, or all the orphans that the command has left."""
        is_frozen = self._stops.are_stopped(self._heads()) if self.command or self._heartbeat else False
        if is_frozen != self._is_frozen:
            self._is_frozen = is_frozen
            self._tell(STOPPED if is_frozen else RUNNING)
        if self._heartbeat is not None:
            (Heartbeat.stop if is_frozen else start_beating)(self._heartbeat)

    def _heads(self) -> list[Process]:
        return [self.command] if self.command else descendants(generations=1)

    def _hear_supervisor(self) -> None:
        assert self.link is not None
        message = b""
        with suppress(ConnectionError):
            message = self.link.recv(2)
        if message:
            number, went_to_group = message
            if not (went_to_group and (not self.command or os.getpgid(self.command.pid) == self._group)):
                self._pass_on(number)
            return
        self.link = None
        if self.term.heartbeat is not None:
            self._heartbeat = self.term.heartbeat.copy()
        if self.command:  # the supervisor has been killed, and so is the command
            send(self.command.pid, signal.SIGKILL)

    def _pass_on(self, number: int) -> None:
        for process in self._heads():
            send(process.pid, number)

    def _tell(self, news: int, detail: int = 0) -> None:
        if self.link is not None:
            with suppress(ConnectionError):
                self.link.send(bytes([news, detail]), socket.MSG_NOSIGNAL)

    def _end_all(self) -> None:
        for numbers in (signal.SIGTERM, signal.SIGCONT), (signal.SIGKILL,), (signal.SIGKILL,):
            processes, deadline = descendants(), time.monotonic() + _GRACE
            for number in numbers:
                for process in processes:
                    send(process.pid, number)
            while self._reap() and (left := deadline - time.monotonic()) > 0:
                self.inbox.sleep(left)
                self.inbox.take()
