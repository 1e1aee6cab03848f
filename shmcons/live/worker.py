"""A warm worker: it takes a ticket, gets ready, waits at the gate, takes part, and comes back for another."""

import mmap
import os
import select
import signal
import time
from collections.abc import Callable
from typing import NamedTuple, NoReturn

from shmcons.algorithms.base import Judged
from shmcons.algorithms.places import describe_error
from shmcons.blocks.block import attach
from shmcons.catalogue.setups import set_up
from shmcons.errors import IncompleteError
from shmcons.live.driver import NOTES_BYTES, RESULT, RealDriver
from shmcons.live.job import Job
from shmcons.live.light import LightWorker
from shmcons.live.scoreboard import PID, RUN, Scoreboard, Sheet
from shmcons.live.tracer import Tracer
from shmcons.protocols.timeliness.asynchrony import InlineMonitor
from shmcons.registers.port import Port
from shmcons.traces.attempts import KILL, RESTART, STOP, Entrant, Hung

SIGNALS = {KILL: signal.SIGKILL, RESTART: signal.SIGKILL, STOP: signal.SIGSTOP}
SUCCEED = signal.SIGUSR1  # tells a successor that its seat is free
MESSAGE_BYTES = 4  # a ticket is an entrant's index; news is twice that, plus 1 once it is done

_LONGEST_ERROR = 750  # bytes, to fit a record


class Wires(NamedTuple):
    """The descriptors that every worker shares, so that their number does not grow with the workers'."""

    tickets: int
    news: int
    gate: int
    traces: int
    notes: int


class Ending(NamedTuple):
    returned: bool = False
    bit: int | None = None
    """What it returned, if that is 0 or 1. Anything else is among its notes."""
    hung: bool = False
    error: str | None = None
    cut_off: bool = False


class Stage:
    """What all the workers of a run have in common. New ones inherit it, which saves each many pages."""

    def __init__(self, head: Sheet) -> None:
        self.run = head.words.load(RUN)
        self.job: Job
        self.job, block_path = head.read()
        protocol, self.classes = self.job.protocol.open()
        self.setup = set_up(protocol, self.job.procs, self.job.constants)
        self.trace_bytes = self.job.trace_bytes()
        self.is_light = self.setup.compiled is not None and not self.job.timeliness
        registers, end = attach(block_path).registers, 8 * self.setup.words
        self.registers, self.pulses = registers[:end], registers[end:]


def serve(board: Scoreboard, wires: Wires, stage: Stage) -> NoReturn:
    while True:
        index = int.from_bytes(os.read(wires.tickets, MESSAGE_BYTES), "little")
        record = board.record(index)
        try:
            if stage.run != board.head.words.load(RUN):
                stage = Stage(board.head)
            result = Ending(True, _take_part(stage, board.head, record, index, wires))
        except (Exception, SystemExit, Hung) as error:
            result = _failure(error)
        record.write(result)
        _tell(wires, 2 * index + 1)


def light_worker(board: Scoreboard, wires: Wires, stage: Stage, index: int, entrant: Entrant) -> LightWorker:
    rooms = []

    def reserve(offset: int, length: int) -> Port:
        rooms.append((port := Port(bytearray(8)), offset, length))
        return port

    def on_error(index: int, error: BaseException) -> None:
        board.record(index).write(_failure(error))

    tracer = _equip(stage, board.head, board.record(index), index, entrant, reserve)
    return LightWorker(index, entrant, stage.job, wires, stage.setup.compiled, tracer, rooms, on_error)


def _failure(error: BaseException) -> Ending:
    if isinstance(error, Hung):
        return Ending(hung=True)
    text = describe_error(error).encode(errors="replace")[:_LONGEST_ERROR]
    return Ending(error=text.decode(errors="ignore"), cut_off=isinstance(error, IncompleteError))


def _equip(
    stage: Stage,
    head: Sheet,
    record: Sheet,
    index: int,
    entrant: Entrant,
    map_traces: Callable[[int, int], Port],
) -> Tracer:
    """`map_traces` takes an offset and a length."""
    job, room, words = stage.job, stage.trace_bytes, stage.job.word_bytes()
    log = map_traces(index * room, room - words) if room else Port(bytearray())
    memory, dice = Port(stage.registers, entrant.seed), Port(bytearray(), ~entrant.seed)
    tracer = Tracer(memory, log, head.words, record.words, dice, stage.setup.algorithm.max_steps)
    if words:
        tracer.keep_words(map_traces(job.words_offset(index), words))
    if entrant.fault:
        tracer.aim(SIGNALS[entrant.fault], entrant.fault_step)
    return tracer


def _take_part(stage: Stage, head: Sheet, record: Sheet, index: int, wires: Wires) -> int | None:
    job, setup, entrant = stage.job, stage.setup, record.read()
    tracer = _equip(
        stage,
        head,
        record,
        index,
        entrant,
        lambda offset, length: Port(mmap.mmap(wires.traces, length, offset=offset)),
    )
    port = Port(tap=tracer, size=setup.words)
    driver = RealDriver(
        tracer, stage.registers, record.words, (wires.notes, index * NOTES_BYTES), stage.classes
    )
    os.sched_setaffinity(0, job.cpus)
    os.nice(job.niceness(entrant))

    record.words.store(PID, os.getpid())
    gate = select.poll()  # every poller wakes at once, where readers would wake one another in turn
    gate.register(wires.gate, select.POLLIN)
    _tell(wires, 2 * index)
    if index < job.procs:
        gate.poll()
    else:
        signal.sigwait([SUCCEED])

    pulse = (
        InlineMonitor(Port(stage.pulses), job.procs, entrant.seat, _microseconds())
        if job.timeliness
        else None
    )
    tracer.beat = (lambda: pulse.beat(_microseconds())) if pulse else None
    tracer.watch_for_spins(not isinstance(setup.algorithm, Judged))  # those are held to their bound on steps
    tracer.enter(job.yield_every)
    result = setup.play(port, driver, entrant.seat, entrant.input)
    tracer.leave()
    if pulse:
        pulse.finish(_microseconds())
    if result is None or (type(result) is int and result in (0, 1)):  # the usual case touches no further page
        return result
    driver.announce(RESULT, result)
    return None


def _tell(wires: Wires, news: int) -> None:
    os.write(wires.news, news.to_bytes(MESSAGE_BYTES, "little"))


def _microseconds() -> int:
    return time.monotonic_ns() // 1000
