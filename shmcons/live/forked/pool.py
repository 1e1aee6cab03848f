"""Forks the launcher's workers and hogs, signals them, and waits for their news."""

import mmap
import os
import signal
from array import array
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from functools import partial
from multiprocessing.connection import wait as wait_for_input

from shmcons.arguments import MAX_PROCS
from shmcons.live.block import TMPFS, Block, stop_tracker
from shmcons.live.driver import NOTES_BYTES
from shmcons.live.forked.light import LightWorker
from shmcons.live.forked.worker import SIGNALS, SUCCEED, Channels, TraceFile, light_worker, serve
from shmcons.live.job import Extent, Job
from shmcons.live.lifetime import end_children, fork_child, fork_hog, refusing_more_processes
from shmcons.live.memory_file import memory_file
from shmcons.live.pool import Change, News, Pool
from shmcons.live.scoreboard import NOTES, ORIGIN, PID, RUN, Scoreboard, clock
from shmcons.live.serialisation import MOST_BYTES
from shmcons.live.worker import RunContext
from shmcons.traces.attempts import Entrant

_FORKS_BETWEEN_TICKS = 64
_PIPE_BYTES = 1 << 16
_FROM_OUTSIDE = (-signal.SIGKILL, -signal.SIGTERM)  # a user may kill a worker too; anything else is a crash


class Terminated(BaseException):
    """The launcher has been told to end."""


class ForkedPool(Pool):
    def __init__(self, traces: int) -> None:
        memory = mmap.mmap(-1, Scoreboard.nbytes(2 * MAX_PROCS, MOST_BYTES + (1 << 18)))
        self.board = Scoreboard(memoryview(memory), 2 * MAX_PROCS)
        self._workers: set[int] = set()
        self._hogs: set[int] = set()
        self._block: Block | None = None
        self._runs = 0
        entrants, self._to_workers = os.pipe()
        self._news, news = os.pipe()
        barrier, self._barrier = os.pipe()
        self._channels = Channels(entrants, news, barrier, traces, memory_file("shmcons notes"))
        self.signalled, wake = os.pipe2(os.O_NONBLOCK)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        # A handler that raised could lose a pid between a fork and its note, so these only wake the loop.
        self._terminated = False
        signal.pthread_sigmask(signal.SIG_BLOCK, [SUCCEED])  # inherited: a successor waits for it
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "_terminated", True))

    def prepare(
        self, job: Job, entrants: Sequence[Entrant], words: int, tick: Callable[[int], object]
    ) -> memoryview:
        self._job, self._entrants, self._file = job, entrants, TraceFile.of(job)
        self._pids: dict[int, int] = {}
        self._indexes: dict[int, int] = {}
        os.sched_setaffinity(0, job.cpus)
        count, files = len(entrants), self._channels
        for file, size in (files.traces, self._file.entries_at(count)), (files.notes, count * NOTES_BYTES):
            os.ftruncate(file, 0)
            os.ftruncate(file, size)
        self._reap()
        if os.path.isdir(TMPFS):
            self._block = Block(8 * words)
            memory, address = self._block.memory, self._block.address
        else:  # nothing can have a name here, so only new workers, who inherit it, can serve
            self._end(self._workers)
            memory, address = memoryview(mmap.mmap(-1, 8 * words)), None
        self._runs += 1
        self.board.head.reset((job, address))
        self.board.head.words.store(RUN, self._runs)
        context = RunContext(job, memory, self.board.head)
        self._is_light = context.setup.compiled is not None and not job.timeliness
        if self._is_light or not self._workers:  # all will inherit it
            self._unlink()
        for index, entrant in enumerate(entrants):
            self.board.record(index).reset(None if self._is_light else entrant)
        (self._fork_light if self._is_light else self._fork_warm)(context, tick)
        return memory

    def _fork_warm(self, context: RunContext, tick: Callable[[int], object]) -> None:
        work = partial(serve, self.board, self._channels, context, self._runs)
        while len(self._workers) < len(self._entrants):
            self._workers.add(fork_child(work))
            self.check_signals()
            tick(len(self._workers))
        os.write(self._to_workers, array("I", range(len(self._entrants))))

    def _fork_light(self, context: RunContext, tick: Callable[[int], object]) -> None:
        """All are prepared before the first fork, since each page that we change after it is copied."""
        prepare = partial(light_worker, self.board, self._channels, context, self._file)
        workers = [prepare(*each) for each in enumerate(self._entrants)]
        for first in range(0, len(workers), _FORKS_BETWEEN_TICKS):
            with refusing_more_processes():
                self._workers.update(map(LightWorker.fork, workers[first : first + _FORKS_BETWEEN_TICKS]))
            self.check_signals()
            tick(min(first + _FORKS_BETWEEN_TICKS, len(workers)))

    def open_barrier(self) -> None:
        self._unlink()
        for _ in range(self._job.hogs):
            self._hogs.add(fork_hog())
        self.board.head.words.store(ORIGIN, clock())
        os.write(self._barrier, b"!")

    def admit(self, index: int) -> bool:
        return self._signal(index, SUCCEED)

    def strike(self, index: int) -> None:
        self._signal(index, SIGNALS[str(self._entrants[index].fault)])

    def resume(self, index: int) -> None:
        self._signal(index, signal.SIGCONT)

    def _signal(self, index: int, number: int) -> bool:
        if is_ours := self._pids[index] in self._workers:  # once reaped, its pid may be another's
            os.kill(self._pids[index], number)
        return is_ours

    def wait(self, seconds: float) -> list[News]:
        wait_for_input([self._news, self.signalled], seconds)
        self.check_signals()
        statuses = self._reap()  # before the pipe, so that whatever they said is heard
        news = []
        for message in array("I", _drain(self._news)):
            index, is_done = divmod(message, 2)
            if not is_done:
                self._pids[index] = pid = self.board.record(index).words.load(PID)
                self._indexes[pid] = index
            news.append(News(Change.DONE if is_done else Change.READY, index))
        for pid, status in statuses:
            if os.WIFSTOPPED(status):
                news.append(News(Change.STOPPED, self._indexes.get(pid)))
            else:
                code = os.waitstatus_to_exitcode(status)
                change = Change.KILLED if code in _FROM_OUTSIDE else Change.CRASHED
                news.append(News(change, self._indexes.get(pid), code))
        return news

    def check_signals(self) -> None:
        _drain(self.signalled)
        if self._terminated:
            raise Terminated

    def traced_steps(self) -> int:
        slack = (mmap.PAGESIZE + self._file.word_bytes) * len(self._entrants)
        return (os.fstat(self._channels.traces).st_blocks * 512 - slack) // 8

    def end_run(self, done: Collection[int]) -> None:
        is_spent = self._is_light or self._job.nice  # a priority cannot be raised again
        self._end(pid for index, pid in self._pids.items() if is_spent or index not in done)
        for pipe in self._channels.barrier, self._channels.entrants, self._news:
            _drain(pipe)

    def notes(self, index: int) -> bytes:
        length = self.board.record(index).words.load(NOTES)
        return os.pread(self._channels.notes, length, index * NOTES_BYTES) if length else b""

    def trace(self, index: int, steps: int) -> Extent:
        return Extent(8 * steps, self._file.entries_at(index))

    def kept_words(self, index: int) -> memoryview:
        file = self._file
        return memoryview(mmap.mmap(self._channels.traces, file.word_bytes, offset=file.words_at(index)))

    def close(self) -> None:
        self._end(self._workers)
        self._unlink()
        stop_tracker()

    def _unlink(self) -> None:
        if self._block:
            self._block.unlink()

    def _end(self, workers: Iterable[int]) -> None:
        """The hogs go first, or the workers would wait for the CPU even to die."""
        for group in self._hogs, self._workers.intersection(workers):
            end_children(list(group))
            self._workers -= group
        self._hogs.clear()

    def _reap(self) -> list[tuple[int, int]]:
        """The pid and wait status of each child that has stopped or ended."""
        changes = []
        with suppress(ChildProcessError):
            while (change := os.waitpid(-1, os.WNOHANG | os.WUNTRACED))[0]:
                changes.append(change)
                if not os.WIFSTOPPED(change[1]):
                    self._workers.discard(change[0])
                    self._hogs.discard(change[0])
        return changes


def _drain(pipe: int) -> bytes:
    return os.read(pipe, _PIPE_BYTES) if wait_for_input([pipe], 0) else b""
