"""Tells whether a signal was sent to the whole process group, by keeping an idle child in that group."""

import os
import signal
import socket
from contextlib import suppress

from shmcons.cli.supervise.processes import Inbox, fork, rename
from shmcons.live.lifetime import die_with, end_children


class GroupProbe:
    def __init__(self) -> None:
        self._link, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        supervisor = os.getpid()
        with theirs:
            self._pids = [fork(lambda: _stand_by(supervisor, theirs))]

    def heard(self) -> set[int]:
        """The signals that it has had since it was last asked."""
        with suppress(OSError):  # somebody has killed it
            os.kill(self._pids[0], signal.SIGCONT)  # the group was stopped, and only the supervisor continued
            self._link.send(b"?", socket.MSG_NOSIGNAL)
            return set(self._link.recv(64)[1:])
        return set()

    def dismiss(self) -> None:
        pids, self._pids = self._pids, []
        end_children(pids)
        self._link.close()


def _stand_by(supervisor: int, link: socket.socket) -> int:
    die_with(supervisor)
    rename("lease probe")
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        if descriptor != link.fileno():
            with suppress(OSError):  # the listing's own
                os.close(descriptor)
    inbox = Inbox()
    while link.recv(1):
        link.send(b"!" + bytes(inbox.take()))
    return 0
