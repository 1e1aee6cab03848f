"""Starts fresh interpreters as workers and hogs, gives them their attempts, and collects what they leave."""

import threading
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue

import psutil

from shmcons.errors import IncompleteError
from shmcons.live.block import Block, stop_tracker
from shmcons.live.job import Job
from shmcons.live.pool import TICK, Change, News, Pool, ended_before_the_start
from shmcons.live.portable import worker
from shmcons.live.portable.child import ENDED, Child
from shmcons.live.portable.family import Family
from shmcons.live.scoreboard import ORIGIN, clock
from shmcons.traces.attempts import STOP, Entrant

_CHANGES = {worker.READY: Change.READY, worker.DONE: Change.DONE}


class PortablePool(Pool):
    def __init__(self) -> None:
        self._family = Family()
        self._children: list[Child] = []
        self._workers: list[Child] = []  # of this run, by attempt
        self._hogs: list[Child] = []
        self._blocks: list[Block] = []
        self._heard: SimpleQueue[tuple[Child, bytes]] = SimpleQueue()
        self._stops: list[News] = []
        self._owning = threading.Lock()  # another thread may close the pool, so this guards what that ends

    def prepare(
        self, job: Job, entrants: Sequence[Entrant], words: int, tick: Callable[[int], object]
    ) -> memoryview:
        self._job, self._entrants, count = job, entrants, len(entrants)
        self._start_children(count + job.hogs, lambda started: tick(started * count // (count + job.hogs)))
        self._workers, self._hogs = self._children[:count], self._children[count : count + job.hogs]
        self._layout = layout = worker.Instruments.of(job, count)
        with self._owning:  # only now, so that the names last for as short a time as they can
            self._blocks = [registers := Block(8 * words)]
            self._blocks.append(instruments := Block(layout.nbytes))
        self._instruments = instruments.memory
        self.board = layout.board(self._instruments)
        for index, (child, entrant) in enumerate(zip(self._workers, entrants, strict=True)):
            child.attempt, child.is_struck, child.notes, child.logs = index, False, [], []
            child.adjust(job.cpus, job.niceness(entrant))
            child.tell(worker.Assignment(job, registers.address, instruments.address, layout, index, entrant))
        return registers.memory

    def _start_children(self, count: int, tick: Callable[[int], object]) -> None:
        self.wait(0)
        self._end([child for child in self._children if child.status is not None])
        while (started := sum(child.has_started for child in self._children)) < count:
            tick(started)
            if is_short := len(self._children) < count:
                self._start_child()
            for news in self.wait(0 if is_short else TICK):
                if news.change in (Change.KILLED, Change.CRASHED):
                    raise ended_before_the_start(news.status)

    def _start_child(self) -> None:
        try:
            with self._owning:
                self._children.append(Child(self._family.id, lambda *message: self._heard.put(message)))
        except (OSError, psutil.Error, RuntimeError) as error:  # the last is for its thread
            raise IncompleteError(
                f"the machine refused another process ({error}); use fewer, or raise that limit (ulimit -a)"
            ) from None

    def open_barrier(self) -> None:
        with self._owning:
            self._unlink()
        for child in self._workers[: self._job.procs]:
            child.tell(worker.GO)
        for child in self._hogs:
            child.adjust(self._job.cpus, 0)
            child.tell(worker.HOG)
        self.board.head.words.store(ORIGIN, clock())

    def admit(self, index: int) -> bool:
        is_alive = self._workers[index].status is None
        self._workers[index].tell(worker.GO)
        return is_alive

    def strike(self, index: int) -> None:
        child = self._workers[index]
        if child.is_struck:  # it reached the step of its fault just as that came from outside
            return
        child.is_struck = True
        if self._entrants[index].fault == STOP:
            child.stop()
            self._stops.append(News(Change.STOPPED, index))
        else:
            child.kill()

    def resume(self, index: int) -> None:
        self._workers[index].resume()

    def wait(self, seconds: float) -> list[News]:
        news = []
        with suppress(Empty):
            while True:
                child, kind = self._heard.get(timeout=0 if self._stops else seconds)
                seconds = 0
                if child.is_dismissed:
                    continue
                if kind == worker.STARTED:
                    child.has_started = True
                elif kind == ENDED:
                    change = Change.KILLED if child.was_killed else Change.CRASHED
                    news.append(News(change, child.attempt, child.status or 0))
                elif child.attempt is not None and kind == worker.AT_FAULT:
                    self.strike(child.attempt)
                elif kind in _CHANGES:
                    news.append(News(_CHANGES[kind], child.attempt))
        stops, self._stops = self._stops, []
        return stops + news

    def traced_steps(self) -> int:
        return sum(len(child.logs) for child in self._workers) * worker.LOG_BYTES // 8

    def end_run(self, done: Collection[int]) -> None:
        kept = () if self._job.nice else done  # a priority cannot be raised again
        self._end(self._hogs)
        self._end([child for child in self._workers if child.attempt not in kept or child.is_down])
        for child in self._workers:
            child.attempt = None

    def notes(self, index: int) -> bytes:
        return b"".join(self._workers[index].notes)

    def trace(self, index: int, steps: int) -> bytes:
        """A log is filled again only once it has been sent whole, so it holds whatever is missing."""
        logs = self._workers[index].logs
        rest = self._layout.log(self._instruments, index)[: 8 * steps - len(logs) * worker.LOG_BYTES]
        entries = b"".join([*logs, rest])
        logs.clear()
        return entries

    def kept_words(self, index: int) -> memoryview:
        return self._layout.kept_words(self._instruments, index)

    def close(self) -> None:
        """From any thread, just before the process exits. Whoever uses the pool after this blocks."""
        self._owning.acquire()
        _end_all(self._children)
        self._family.end()
        self._unlink()
        stop_tracker()

    def _unlink(self) -> None:
        for block in self._blocks:
            block.unlink()

    def _end(self, children: list[Child]) -> None:
        with self._owning:
            _end_all(children)
            self._children = [child for child in self._children if not child.is_dismissed]


def _end_all(children: list[Child]) -> None:
    for child in children:
        child.dismiss()
    for child in children:
        child.await_end()
