"""A portable worker's loop: it attaches to a run's blocks by name, takes part, and comes back for another."""

import os
import time
from contextlib import suppress
from typing import NamedTuple, NoReturn

from shmcons.live.block import Address, attach
from shmcons.live.interpreter import Link
from shmcons.live.job import Job
from shmcons.live.portable import family
from shmcons.live.scoreboard import ORIGIN, RESUMED, Scoreboard
from shmcons.live.worker import FAILURES, Ending, RunContext, failure
from shmcons.registers.port import Port
from shmcons.traces.attempts import Entrant
from shmcons.traces.kept_words import ROOM_BYTES

# The first byte of what a worker says. A note and a full log of trace entries follow theirs.
STARTED, READY, NOTE, LOG, AT_FAULT, DONE = (bytes([each]) for each in b"SRNLFD")
HOG, GO = "hog", "go"  # what it is told, other than an Assignment

LOG_BYTES = 8 << 14


class Instruments(NamedTuple):
    """The layout of a run's second block: the scoreboard, and each attempt's log and kept words.

    Not every system has sparse files, so a log is short, and its worker sends it off whenever it is full.
    """

    attempts: int
    log_bytes: int
    word_bytes: int

    @classmethod
    def of(cls, job: Job, attempts: int) -> "Instruments":
        return cls(attempts, LOG_BYTES if job.trace_limit else 0, ROOM_BYTES * job.keeps_words)

    @property
    def nbytes(self) -> int:
        return self._start(self.attempts)

    def board(self, memory: memoryview) -> Scoreboard:
        return Scoreboard(memory[: self._start(0)], self.attempts)

    def log(self, memory: memoryview, index: int) -> memoryview:
        return memory[self._start(index) :][: self.log_bytes]

    def kept_words(self, memory: memoryview, index: int) -> memoryview:
        return memory[self._start(index) + self.log_bytes : self._start(index + 1)]

    def _start(self, index: int) -> int:
        return Scoreboard.nbytes(self.attempts) + index * (self.log_bytes + self.word_bytes)


class Assignment(NamedTuple):
    job: Job
    registers: Address
    instruments: Address
    layout: Instruments
    index: int  # type: ignore[assignment]
    entrant: Entrant


def main(launcher: Link, family_id: int) -> NoReturn:
    if hasattr(os, "register_at_fork"):  # the launcher learns of our end from the end of the link
        os.register_at_fork(after_in_child=launcher.close)
    with suppress(EOFError, ConnectionError, PermissionError, FileNotFoundError):  # the launcher has ended
        family.join(family_id)
        launcher.send_bytes(STARTED)
        while (order := launcher.recv()) != HOG:
            _serve(launcher, order)
        while True:
            pass
    os._exit(1)


def _serve(launcher: Link, order: Assignment) -> None:
    instruments = attach(order.instruments)
    try:
        ending = _take_part(launcher, order, instruments)
    except FAILURES as error:
        ending = failure(error)
    order.layout.board(instruments).record(order.index).write(ending)
    launcher.send_bytes(DONE)


def _take_part(launcher: Link, order: Assignment, instruments: memoryview) -> Ending:
    layout, index, entrant = order.layout, order.index, order.entrant
    board, log = layout.board(instruments), layout.log(instruments, index)
    context = RunContext(order.job, attach(order.registers), board.head)
    tracer = context.new_tracer(entrant, board.record(index), Port(log))

    def await_start() -> None:
        """Workers are woken one by one, and then wait on the CPU for one store, so all start together."""
        launcher.send_bytes(READY)
        launcher.recv()
        while not board.head.words.load(ORIGIN):
            tracer.yield_cpu()

    def meet_fault() -> None:
        """The launcher delivers it. Windows counts suspensions, so a second, by the worker, would last."""
        launcher.send_bytes(AT_FAULT)
        while not board.head.words.load(RESUMED):
            time.sleep(0.001)

    if log:
        tracer.spill_with(lambda: launcher.send_bytes(LOG + log))
    if layout.word_bytes:
        tracer.keep_words(Port(layout.kept_words(instruments, index)))
    if entrant.fault:
        tracer.aim(meet_fault, entrant.fault_step)
    return context.take_part(entrant, tracer, lambda note: launcher.send_bytes(NOTE + note), await_start)
