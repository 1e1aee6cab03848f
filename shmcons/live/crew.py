"""The caller's side of the launcher: warm workers for as many runs as it likes, and none left after."""

import os
import socket
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from shmcons.arguments import Progress
from shmcons.errors import IncompleteError
from shmcons.live.job import FAILURE, PROGRESS, Finished, Job
from shmcons.live.memory_file import memory_file
from shmcons.measures.attempts import Entrant
from shmcons.registers.port import check_machine

_LAUNCH = (
    "import sys; sys.path[:] = sys.argv[4:]; "
    "from shmcons.live.launcher import main; main(*map(int, sys.argv[1:4]))"
)
_Answer = TypeVar("_Answer")


class Crew:
    """Use it from one thread, and close it after any error."""

    def __init__(self) -> None:
        check_machine()
        with ExitStack() as cleanup:
            self._traces = memory_file("shmcons traces")
            cleanup.callback(os.close, self._traces)
            ours, theirs = socket.socketpair()
            with ours, theirs:
                shared = theirs.fileno(), self._traces
                self._launcher = subprocess.Popen(
                    [sys.executable, "-u", "-c", _LAUNCH, *map(str, (os.getpid(), *shared, *sys.path))],
                    stdin=subprocess.DEVNULL,
                    stdout=2,  # what a user's protocol prints stays out of our JSON
                    pass_fds=shared,
                    start_new_session=True,  # Ctrl-C is the caller's to handle
                )
                cleanup.callback(self._launcher.wait)
                cleanup.callback(self._launcher.terminate)
                self._link = cleanup.enter_context(Connection(ours.detach()))
            self.close = cleanup.pop_all().close

    def __enter__(self) -> "Crew":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def run(self, job: Job, entrants: Sequence[Entrant], progress: Progress | None) -> Finished:
        finished: Finished = self._ask(job, entrants, progress)
        if finished.traced is None:
            return finished
        traces = [
            os.pread(self._traces, 8 * attempt.steps, place * job.trace_bytes())
            for place, attempt in zip(finished.traced, finished.outcome.attempts, strict=True)
        ]
        os.ftruncate(self._traces, 0)
        return finished._replace(outcome=finished.outcome._replace(traces=traces))

    def call(self, function: Callable[..., _Answer], *arguments: object) -> _Answer:
        """Call a function that forks, in the launcher."""
        answer: _Answer = self._ask(function, arguments, None)
        return answer

    def left_processes(self) -> bool:
        """Once closed: whether anything is left in the launcher's process group."""
        try:
            os.killpg(self._launcher.pid, 0)
        except ProcessLookupError:
            return False
        return True

    def _ask(self, task: object, arguments: object, progress: Progress | None) -> Any:
        try:
            self._link.send((task, arguments))
            while (message := self._link.recv())[0] == PROGRESS:
                if progress:
                    progress(*message[1])
        except (EOFError, ConnectionError):
            raise IncompleteError(
                f"the launcher ended with status {self._launcher.wait()}; the machine may be out of memory"
            ) from None
        if message[0] == FAILURE:
            raise message[1]
        return message[1]
