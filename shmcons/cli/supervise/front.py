"""The process that the user started: it passes signals on, beats, and decides when the lease is free."""

import os
import signal
import socket
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from shmcons.blocks.seats import Claim
from shmcons.cli.status import INTERRUPTED, OK
from shmcons.cli.supervise.keeper import EXITED, RUNNING, SIGNALLED, STOPPED, Keeper, Launch, keep
from shmcons.cli.supervise.processes import AWAITED, Inbox, adopt_orphans, fork, may_adopt_strangers
from shmcons.cli.supervise.witness import Witness
from shmcons.errors import LeaseLost
from shmcons.handles.cell.plan import ONCE
from shmcons.handles.lease.contender import start_beating
from shmcons.handles.lease.presence import JOB, SUPERVISOR
from shmcons.handles.lease.term import Tenure

_SIGNALLED = 128  # as in a shell
# A shell, or another `shmcons lock`, that one of these has struck may report it in its exit status.
_FATAL = signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGKILL, signal.SIGTERM
_PAST_REDIRECTIONS = 10  # a shell script may reuse any descriptor below this
_ECHO = 0.05  # seconds; timeout(1) and systemd signal one process, and then all
_LINGER = 0.25  # seconds that we wait for a signalled command's last processes, before the keeper does


@contextmanager
def dying_of_interrupts() -> Iterator[None]:
    """A shell stops its script at Ctrl-C only if the program that it is waiting for dies of that signal."""
    try:
        yield
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
        raise  # a container's first process cannot


def supervise(command: list[str], tenure: Tenure, variables: dict[str, str]) -> int:
    """The command's status, as a shell gives it. Raises LeaseLost if that is why the command was ended.

    If its processes are to keep the lease, the tenure is left shared.
    """
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if it was ignored, there would be no status to collect
    with ExitStack() as cleanup:
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, AWAITED)
        cleanup.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        front = Front(tenure, cleanup)
        front.start(command, {"SHMCONS_TOKEN": str(tenure.token), **variables}, mask)
        status = front.watch()
    if status == INTERRUPTED and signal.SIGINT in front.heard:
        raise KeyboardInterrupt
    return status


class Front:
    def __init__(self, tenure: Tenure, cleanup: ExitStack) -> None:
        self.tenure, self.cleanup, self.inbox = tenure, cleanup, Inbox()
        self.heard: set[int] = set()
        self.can_succeed_keeper = not may_adopt_strangers()
        if self.can_succeed_keeper:
            adopt_orphans()
        cleanup.callback(self.inbox.close)
        cleanup.callback(self.inbox.take)  # too late for the command, and they must not hide its status

    def start(self, command: list[str], variables: dict[str, str], mask: Iterable[int]) -> None:
        tenure, supervision = self.tenure, Claim(self.tenure.slot.block)
        self.cleanup.callback(supervision.leave)
        supervision.take([tenure.presence + SUPERVISOR])
        tenure.claim.take([tenure.presence + JOB])
        self.link, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self.cleanup.enter_context(self.link)
        launch = Launch(command, variables, mask, tenure.claim.duplicate(_PAST_REDIRECTIONS), os.pipe())
        keepers = launch.locks, supervision.duplicate(_PAST_REDIRECTIONS), *launch.gate

        def be_keeper() -> int:
            self.link.close()
            return keep(launch, tenure, theirs)

        tenure.is_shared = True
        with theirs:
            self.keeper = fork(be_keeper)
        try:
            self.witness = Witness()
        except BaseException:
            os.kill(self.keeper, signal.SIGKILL)  # while the gate is shut
            raise
        self.cleanup.callback(self.witness.dismiss)
        for descriptor in keepers:
            os.close(descriptor)

    def watch(self) -> int:
        if (ending := self._relay_until_the_end()) is None:
            status = self._outlast_keeper()
            if (loss := self.tenure.loss()) is not None:
                token = self.tenure.token
                raise LeaseLost(f"ended the command, because the term with token {token} is over: {loss}")
            return status
        how, detail = ending
        self.heard.update(self.inbox.take())
        is_done_for_good = self.tenure.slot.plan.kind == ONCE and detail == OK  # so there is no next holder
        was_signalled = how == SIGNALLED or detail - _SIGNALLED in _FATAL or self.heard - {signal.SIGWINCH}
        if is_done_for_good or not was_signalled:
            os.kill(self.keeper, signal.SIGKILL)  # what the command has left behind is no concern of ours
            os.waitpid(self.keeper, 0)
            self.tenure.is_shared = False
        elif self._keeper_goes_within(_LINGER):
            self._outlast_keeper()
        return detail if how == EXITED else _SIGNALLED + detail

    def _relay_until_the_end(self) -> bytes | None:
        """The keeper's message about the command's end, or None if the keeper has ended without one."""
        while True:
            if self.inbox.sleep(None, self.link):
                message = self._receive()
                if not message or message[0] in (EXITED, SIGNALLED):
                    return message or None
                if self.tenure.pulse is not None and message[0] == STOPPED:
                    self.tenure.pulse.stop()
                elif self.tenure.pulse is not None and message[0] == RUNNING:
                    start_beating(self.tenure.pulse)
            self._pass_on(self.inbox.take())
            if os.waitid(os.P_PID, self.keeper, os.WSTOPPED | os.WEXITED | os.WNOHANG | os.WNOWAIT):
                os.kill(self.keeper, signal.SIGCONT)  # or we would go on beating for a frozen command

    def _pass_on(self, numbers: list[int]) -> None:
        while numbers:
            time.sleep(_ECHO)
            numbers += self.inbox.take()
            to_group = self.witness.heard()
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

    def _keeper_goes_within(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if self.inbox.sleep(left, self.link) and not self._receive():
                return True
            self.heard.update(self.inbox.take())
        return False

    def _outlast_keeper(self) -> int:
        """The keeper's status. If it was killed, we do its job, or leave the locks to their sharers."""
        code = os.waitstatus_to_exitcode(os.waitpid(self.keeper, 0)[1])
        if code != 0 and self.can_succeed_keeper:
            self.witness.dismiss()
            Keeper(self.tenure, self.inbox).watch()
        self.tenure.is_shared = code != 0 and not self.can_succeed_keeper
        return code if code >= 0 else _SIGNALLED - code
