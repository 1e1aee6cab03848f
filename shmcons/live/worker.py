"""A warm worker: it takes a ticket, gets ready, waits at the gate, proposes, and comes back for another."""

import mmap
import os
import select
import signal
import time
from typing import NamedTuple, NoReturn

from shmcons.blocks.block import attach
from shmcons.live.job import Job
from shmcons.live.scoreboard import PID, RUN, Scoreboard, Sheet
from shmcons.live.tracer import Tracer
from shmcons.measures.attempts import KILL, RESTART, STOP, Entrant, Hung, checked_decision, describe_error
from shmcons.registers.port import Port
from shmcons.timeliness.asynchrony import Pulse

SIGNALS = {KILL: signal.SIGKILL, RESTART: signal.SIGKILL, STOP: signal.SIGSTOP}
SUCCEED = signal.SIGUSR1  # tells a successor that its seat is free
MESSAGE_BYTES = 4  # a ticket is an entrant's index; news is twice that, plus 1 once it is done

_LONGEST_ERROR = 800  # bytes, to fit a record


class Wires(NamedTuple):
    """The descriptors that every worker shares, so that their number does not grow with the workers'."""

    tickets: int
    news: int
    gate: int
    traces: int


class Result(NamedTuple):
    decision: int | None = None
    hung: bool = False
    error: str | None = None


class Stage:
    """What all the workers of a run have in common. New ones inherit it, which saves each many pages."""

    def __init__(self, head: Sheet) -> None:
        self.run = head.words.load(RUN)
        self.job: Job
        self.job, block_path = head.read()
        self.instance = self.job.instance()
        self.trace_bytes = self.job.trace_bytes()
        registers, end = attach(block_path).registers, 8 * self.instance.words
        self.registers, self.pulses = registers[:end], registers[end:]


def serve(board: Scoreboard, wires: Wires, stage: Stage) -> NoReturn:
    while True:
        index = int.from_bytes(os.read(wires.tickets, MESSAGE_BYTES), "little")
        record = board.record(index)
        try:
            if stage.run != board.head.words.load(RUN):
                stage = Stage(board.head)
            result = Result(_take_part(stage, board.head, record, index, wires))
        except Hung:
            result = Result(hung=True)
        except Exception as error:
            text = describe_error(error).encode(errors="replace")[:_LONGEST_ERROR]
            result = Result(error=text.decode(errors="ignore"))
        record.write(result)
        _tell(wires, 2 * index + 1)


def _take_part(stage: Stage, head: Sheet, record: Sheet, index: int, wires: Wires) -> int:
    job, instance, room = stage.job, stage.instance, stage.trace_bytes
    entrant: Entrant = record.read()
    log = Port(mmap.mmap(wires.traces, room, offset=index * room) if room else bytearray())
    memory, dice = Port(stage.registers, entrant.seed), Port(bytearray(), ~entrant.seed)
    tracer = Tracer(memory, log, head.words, record.words, dice, instance.max_steps)
    port = Port(tap=tracer, size=instance.words)
    if entrant.fault:
        tracer.aim(SIGNALS[entrant.fault], entrant.fault_step)
    os.sched_setaffinity(0, job.cpus)
    if job.nice:
        os.nice(entrant.seed % 20)

    record.words.store(PID, os.getpid())
    gate = select.poll()  # every poller wakes at once, where readers would wake one another in turn
    gate.register(wires.gate, select.POLLIN)
    _tell(wires, 2 * index)
    if index < job.procs:
        gate.poll()
    else:
        signal.sigwait([SUCCEED])

    pulse = None
    if job.timeliness:
        pulse = Pulse(Port(stage.pulses), job.procs, entrant.seat, _microseconds())
    tracer.enter(job.yield_every, (lambda: pulse.beat(_microseconds())) if pulse else None)
    decision = checked_decision(instance.propose(port, entrant.input, entrant.seat))
    tracer.leave()
    if pulse:
        pulse.finish(_microseconds())
    return decision


def _tell(wires: Wires, news: int) -> None:
    os.write(wires.news, news.to_bytes(MESSAGE_BYTES, "little"))


def _microseconds() -> int:
    return time.monotonic_ns() // 1000
