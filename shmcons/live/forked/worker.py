"""A forked worker's loop: it takes an entrant, waits at the start barrier, takes part, and comes back."""

import mmap
import os
import select
import signal
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, NoReturn

from shmcons.live.block import attach
from shmcons.live.driver import NOTES_BYTES
from shmcons.live.forked.light import LightWorker
from shmcons.live.job import Job
from shmcons.live.scoreboard import NOTES, PID, RUN, Record, Scoreboard
from shmcons.live.tracer import Tracer
from shmcons.live.worker import FAILURES, Ending, RunContext, failure
from shmcons.registers.port import Port
from shmcons.traces.attempts import KILL, RESTART, STOP, Entrant
from shmcons.traces.kept_words import ROOM_BYTES

SIGNALS = {KILL: signal.SIGKILL, RESTART: signal.SIGKILL, STOP: signal.SIGSTOP}
SUCCEED = signal.SIGUSR1  # tells a successor that its seat is free

_MESSAGE_BYTES = 4
_LONGEST_TRACE = 1 << 25  # steps; each worker maps this much address space


class Channels(NamedTuple):
    """The descriptors that every worker shares, so that their number does not grow with the workers'."""

    entrants: int
    """A pipe of indexes, each of which one worker takes."""
    news: int
    """A pipe of twice an index when that attempt is ready, and one more when it is done."""
    barrier: int
    traces: int
    notes: int


class TraceFile(NamedTuple):
    """The layout of the sparse file of traces: for each attempt its entries, and then its kept words."""

    entry_bytes: int
    word_bytes: int

    @classmethod
    def of(cls, job: Job) -> "TraceFile":
        pages = -(-8 * min(job.trace_limit, _LONGEST_TRACE) // mmap.PAGESIZE)
        return cls(pages * mmap.PAGESIZE, ROOM_BYTES * job.keeps_words)

    def entries_at(self, index: int) -> int:
        return index * (self.entry_bytes + self.word_bytes)

    def words_at(self, index: int) -> int:
        return self.entries_at(index) + self.entry_bytes


def serve(board: Scoreboard, channels: Channels, context: RunContext, run: int) -> NoReturn:
    """It inherits the context of its first run, which saves it many pages."""
    while True:
        index = int.from_bytes(os.read(channels.entrants, _MESSAGE_BYTES), "little")
        record = board.record(index)
        try:
            if run != board.head.words.load(RUN):
                job, address = board.head.read()
                context, run = RunContext(job, attach(address), board.head), board.head.words.load(RUN)
            ending = _take_part(context, record, index, channels)
        except FAILURES as error:
            ending = failure(error)
        record.write(ending)
        _tell(channels, 2 * index + 1)


def light_worker(
    board: Scoreboard, channels: Channels, context: RunContext, file: TraceFile, index: int, entrant: Entrant
) -> LightWorker:
    rooms = []

    def reserve(offset: int, length: int) -> Port:
        rooms.append((port := Port(bytearray(8)), offset, length))
        return port

    def on_error(index: int, error: BaseException) -> None:
        board.record(index).write(failure(error))

    tracer = _new_tracer(context, board.record(index), file, index, entrant, reserve)
    return LightWorker(index, entrant, context.job, channels, context.setup.compiled, tracer, rooms, on_error)


def _new_tracer(
    context: RunContext,
    record: Record,
    file: TraceFile,
    index: int,
    entrant: Entrant,
    map_traces: Callable[[int, int], Port],
) -> Tracer:
    """`map_traces` takes an offset and a length."""
    log = map_traces(file.entries_at(index), file.entry_bytes) if file.entry_bytes else Port(bytearray())
    tracer = context.new_tracer(entrant, record, log)
    if file.word_bytes:
        tracer.keep_words(map_traces(file.words_at(index), file.word_bytes))
    if entrant.fault:
        tracer.aim(partial(signal.raise_signal, SIGNALS[entrant.fault]), entrant.fault_step)
    return tracer


def _take_part(context: RunContext, record: Record, index: int, channels: Channels) -> Ending:
    job, entrant = context.job, record.read()
    notes = None

    def map_traces(offset: int, length: int) -> Port:
        return Port(mmap.mmap(channels.traces, length, offset=offset))

    def publish(note: bytes) -> None:
        """One store does it, so a kill leaves the note whole or absent."""
        nonlocal notes
        if notes is None:
            notes = mmap.mmap(channels.notes, NOTES_BYTES, offset=index * NOTES_BYTES)
        notes.write(note)
        record.words.store(NOTES, notes.tell())

    def await_start() -> None:
        record.words.store(PID, os.getpid())
        barrier = select.poll()  # every poller wakes at once, where readers would wake one another in turn
        barrier.register(channels.barrier, select.POLLIN)
        _tell(channels, 2 * index)
        if index < job.procs:
            barrier.poll()
        else:
            signal.sigwait([SUCCEED])

    os.sched_setaffinity(0, job.cpus)
    os.nice(job.niceness(entrant))
    tracer = _new_tracer(context, record, TraceFile.of(job), index, entrant, map_traces)
    return context.take_part(entrant, tracer, publish, await_start)


def _tell(channels: Channels, news: int) -> None:
    os.write(channels.news, news.to_bytes(_MESSAGE_BYTES, "little"))
