"""Supervises a command from the process that the user started: passes signals on, and frees the lease."""

import os
import signal
import socket
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from shmcons.cli.status import INTERRUPTED, OK
from shmcons.cli.supervise.group_probe import GroupProbe
from shmcons.cli.supervise.launch import Launch
from shmcons.cli.supervise.nesting import marking
from shmcons.cli.supervise.processes import AWAITED, IGNORED, Inbox, adopt_orphans, fork, may_adopt_strangers
from shmcons.cli.supervise.reaper import EXITED, SIGNALLED, STOPPED, Reaper, reap
from shmcons.errors import LeaseLost
from shmcons.handles.cell.native import Heartbeat
from shmcons.handles.cell.plan import ONCE
from shmcons.handles.lease.bid import start_beating
from shmcons.handles.lease.record import COMMAND, STOPPED_COMMAND
from shmcons.handles.lease.term import TermState

_SIGNALLED = 128  # as in a shell
# A shell, or another `shmcons lock`, that one of these has struck may report it in its exit status.
_FATAL = signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGKILL, signal.SIGTERM
_PAST_REDIRECTIONS = 10  # a shell script may reuse any descriptor below this
_ECHO = 0.05  # seconds; timeout(1) and systemd signal one process, and then all
_LINGER = 0.25  # seconds that we wait for a signalled command's last processes, before the reaper does


@contextmanager
def dying_of_interrupts() -> Iterator[None]:
    """A shell stops its script at Ctrl-C only if the program that it is waiting for dies of that signal."""
    try:
        yield
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
        raise  # a container's first process cannot


def supervise(command: list[str], term: TermState, variables: dict[str, str]) -> int:
    """The command's status, as a shell gives it. Raises LeaseLost if that is why the command was ended.

    If its processes are to keep the lease, the term is left shared.
    """
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if it was ignored, there would be no status to collect
    with ExitStack() as cleanup:
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, AWAITED)
        cleanup.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        supervisor = Supervisor(term, cleanup)
        supervisor.start(command, {"SHMCONS_TOKEN": str(term.token), **marking(term), **variables}, mask)
        status = supervisor.run()
    if status == INTERRUPTED and signal.SIGINT in supervisor.heard:
        raise KeyboardInterrupt
    return status


class Supervisor:
    def __init__(self, term: TermState, cleanup: ExitStack) -> None:
        self.term, self.cleanup, self.inbox = term, cleanup, Inbox()
        self.heard: set[int] = set()
        self.can_succeed_reaper = not may_adopt_strangers()
        if self.can_succeed_reaper:
            adopt_orphans()
        cleanup.callback(self.inbox.close)
        cleanup.callback(self.inbox.take)  # too late for the command, and they must not hide its status

    def start(self, command: list[str], variables: dict[str, str], mask: Iterable[int]) -> None:
        term = self.term
        term.set_role(COMMAND)
        self.link, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self.cleanup.enter_context(self.link)
        launch = Launch(command, variables, mask, term.claim.duplicate(_PAST_REDIRECTIONS), os.pipe())
        reapers = [launch.locks, *launch.barrier]
        if term.beater is not None:
            reapers.append(term.beater.duplicate(_PAST_REDIRECTIONS))

        def be_reaper() -> int:
            self.link.close()
            return reap(launch, term, theirs)

        term.is_shared = True
        with theirs:
            self.reaper = fork(be_reaper)
        try:
            self.probe = GroupProbe()
        except BaseException:
            os.kill(self.reaper, signal.SIGKILL)  # while the barrier holds the command back
            raise
        self.cleanup.callback(self.probe.dismiss)
        for descriptor in reapers:
            os.close(descriptor)

    def run(self) -> int:
        if (ending := self._relay_until_the_end()) is None:
            status = self._outlast_reaper()
            if (loss := self.term.loss()) is not None:
                token = self.term.token
                raise LeaseLost(f"ended the command, because the term with token {token} is over: {loss}")
            return status
        how, detail = ending
        self.heard.update(self.inbox.take())
        is_done_for_good = self.term.slot.plan.kind == ONCE and detail == OK  # so there is no next holder
        reports_signal = detail - _SIGNALLED in _FATAL and detail - _SIGNALLED not in IGNORED
        was_signalled = how == SIGNALLED or reports_signal or self.heard - {signal.SIGWINCH}
        if is_done_for_good or not was_signalled:
            os.kill(self.reaper, signal.SIGKILL)  # what the command has left behind is no concern of ours
            os.waitpid(self.reaper, 0)
            self.term.is_shared = False
        elif self._reaper_goes_within(_LINGER):
            self._outlast_reaper()
        return detail if how == EXITED else _SIGNALLED + detail

    def _relay_until_the_end(self) -> bytes | None:
        """The reaper's message about the command's end, or None if the reaper has ended without one."""
        while True:
            if self.inbox.sleep(None, self.link):
                message = self._receive()
                if not message or message[0] in (EXITED, SIGNALLED):
                    return message or None
                self._note_freeze(message[0] == STOPPED)
            self._pass_on(self.inbox.take())
            if os.waitid(os.P_PID, self.reaper, os.WSTOPPED | os.WEXITED | os.WNOHANG | os.WNOWAIT):
                os.kill(self.reaper, signal.SIGCONT)  # or we would go on beating for a frozen command

    def _note_freeze(self, is_frozen: bool) -> None:
        self.term.set_role(STOPPED_COMMAND if is_frozen else COMMAND)
        if self.term.heartbeat is not None:
            (Heartbeat.stop if is_frozen else start_beating)(self.term.heartbeat)

    def _pass_on(self, numbers: list[int]) -> None:
        while numbers:
            time.sleep(_ECHO)
            numbers += self.inbox.take()
            to_group = self.probe.heard()
            self.heard.update(numbers, to_group)
            alone = [each for each in numbers if each not in to_group]
            with suppress(ConnectionError):
                for number in *to_group, *alone:
                    self.link.send(bytes([number, number in to_group]), socket.MSG_NOSIGNAL)
            numbers = [each for each in self.inbox.take() if each not in to_group]

    def _receive(self) -> bytes:
        try:
            return self.link.recv(2)
        except ConnectionResetError:  # it left a message of ours unread, and its own may still follow
            return self.link.recv(2)

    def _reaper_goes_within(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if self.inbox.sleep(left, self.link) and not self._receive():
                return True
            self.heard.update(self.inbox.take())
        return False

    def _outlast_reaper(self) -> int:
        """The reaper's status. If it was killed, we do its job, or leave the locks to their sharers."""
        code = os.waitstatus_to_exitcode(os.waitpid(self.reaper, 0)[1])
        if code != 0 and self.can_succeed_reaper:
            self.probe.dismiss()
            Reaper(self.term, self.inbox).run()
        self.term.is_shared = code != 0 and not self.can_succeed_reaper
        return code if code >= 0 else _SIGNALLED - code
