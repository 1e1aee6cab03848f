"""The launcher's children, and its one way of waiting for them."""

import os
import signal
from array import array
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from multiprocessing.connection import wait as wait_for_input

from shmcons.live.baggage import left_behind
from shmcons.live.job import Job
from shmcons.live.lifetime import end_children, fork_child, fork_hog, refusing_more_processes
from shmcons.live.light import LightWorker
from shmcons.live.scoreboard import RUN, Scoreboard
from shmcons.live.worker import SUCCEED, Stage, Wires, light_worker, serve
from shmcons.traces.attempts import Entrant

_FORKS_BETWEEN_TICKS = 64
_PIPE_BYTES = 1 << 16


class Dismissed(BaseException):
    """The launcher has been told to end."""


class Pool:
    def __init__(self, traces: int, notes: int) -> None:
        self.board = Scoreboard()
        self.traces, self.notes = traces, notes
        self.workers: set[int] = set()
        self.hogs: set[int] = set()
        self._runs = 0
        tickets, self._tickets = os.pipe()
        self._news, news = os.pipe()
        gate, self._gate = os.pipe()
        self._wires = Wires(tickets, news, gate, traces, notes)
        self.signalled, wake = os.pipe2(os.O_NONBLOCK)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        # A handler that raised could lose a pid between a fork and its note, so these only wake the loop.
        self._dismissed = False
        signal.pthread_sigmask(signal.SIG_BLOCK, [SUCCEED])  # inherited: a successor waits for it
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "_dismissed", True))

    def set_stage(self, job: Job, block_path: str) -> Stage:
        self._runs += 1
        self.board.head.reset((job, block_path))
        self.board.head.words.store(RUN, self._runs)
        return Stage(self.board.head)

    def hire(self, count: int, stage: Stage, tick: Callable[[], object]) -> None:
        """Have at least this many workers, and give a ticket to as many."""
        self._reap()
        work = partial(serve, self.board, self._wires, stage)
        while len(self.workers) < count:
            self.workers.add(fork_child(work))
            self.heed()
            tick()
        os.write(self._tickets, array("I", range(count)))

    def hire_light(self, entrants: Sequence[Entrant], stage: Stage, tick: Callable[[], object]) -> None:
        """All are prepared before the first fork, since each page that we change after it is copied."""
        workers = [light_worker(self.board, self._wires, stage, *each) for each in enumerate(entrants)]
        with left_behind():
            for first in range(0, len(workers), _FORKS_BETWEEN_TICKS):
                with refusing_more_processes():
                    self.workers.update(map(LightWorker.fork, workers[first : first + _FORKS_BETWEEN_TICKS]))
                self.heed()
                tick()

    def start_hogs(self, count: int) -> None:
        for _ in range(count):
            self.hogs.add(fork_hog())

    def open_gate(self) -> None:
        os.write(self._gate, b"!")

    def wait(self, seconds: float) -> tuple[list[int], list[tuple[int, int]]]:
        """The workers' news, and the pid and wait status of each child that has stopped or ended."""
        wait_for_input([self._news, self.signalled], seconds)
        self.heed()
        changes = self._reap()  # before the news, so that whatever they said is heard
        return list(array("I", _drain(self._news))), changes

    def heed(self) -> None:
        _drain(self.signalled)
        if self._dismissed:
            raise Dismissed

    def tidy(self, unwanted: Iterable[int]) -> None:
        """End the hogs and these workers, and get ready for another run."""
        for group in self.hogs, self.workers.intersection(unwanted):
            end_children(list(group))
            self.workers -= group
        self.hogs.clear()
        for pipe in self._wires.gate, self._wires.tickets, self._news:
            _drain(pipe)

    def _reap(self) -> list[tuple[int, int]]:
        changes = []
        with suppress(ChildProcessError):
            while (change := os.waitpid(-1, os.WNOHANG | os.WUNTRACED))[0]:
                changes.append(change)
                if not os.WIFSTOPPED(change[1]):
                    self.workers.discard(change[0])
                    self.hogs.discard(change[0])
        return changes


def _drain(pipe: int) -> bytes:
    return os.read(pipe, _PIPE_BYTES) if wait_for_input([pipe], 0) else b""
