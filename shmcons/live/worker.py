"""One attempt as a worker makes it, whichever kind of worker that is."""

from collections.abc import Callable
from typing import NamedTuple

from shmcons.algorithms.base import Judged
from shmcons.algorithms.places import describe_error
from shmcons.algorithms.watchdog import workers_watchdog
from shmcons.catalogue.setups import set_up
from shmcons.errors import IncompleteError
from shmcons.live.driver import RESULT, RealDriver
from shmcons.live.job import Job
from shmcons.live.scoreboard import Record, clock
from shmcons.live.tracer import Tracer
from shmcons.protocols.timeliness.asynchrony import InlineMonitor
from shmcons.registers.port import Port
from shmcons.traces.attempts import Entrant, Hung

FAILURES = (Exception, SystemExit, Hung)  # these end an attempt, and leave its worker fit for another

_LONGEST_ERROR = 750  # bytes, to fit a record


class Ending(NamedTuple):
    returned: bool = False
    bit: int | None = None
    """What it returned, if that is 0 or 1. Anything else is among its notes."""
    hung: bool = False
    error: str | None = None
    cut_off: bool = False


class RunContext:
    """What all the workers of a run have in common."""

    def __init__(self, job: Job, block: memoryview, head: Record) -> None:
        self.job, self.head = job, head.words
        protocol, self.classes = job.protocol.open()
        self.setup = set_up(protocol, job.procs, job.constants)
        end = 8 * self.setup.words
        self.registers, self.heartbeats = block[:end], block[end:]

    def new_tracer(self, entrant: Entrant, record: Record, log: Port) -> Tracer:
        memory, dice = Port(self.registers, entrant.seed), Port(bytearray(), ~entrant.seed)
        return Tracer(memory, log, self.head, record.words, dice, self.setup.algorithm.max_steps)

    def take_part(
        self,
        entrant: Entrant,
        tracer: Tracer,
        publish: Callable[[bytes], object],
        await_start: Callable[[], object],
    ) -> Ending:
        """`publish` hands a note to the launcher, whole or not at all."""
        job, setup = self.job, self.setup
        port = Port(tap=tracer, size=setup.words)
        driver = RealDriver(tracer, self.registers, publish, self.classes)
        await_start()

        monitor = None
        if job.timeliness:
            monitor = InlineMonitor(Port(self.heartbeats), job.procs, entrant.seat, _microseconds())
            tracer.heartbeat = lambda: monitor.beat(_microseconds())
        tracer.detect_spins(not isinstance(setup.algorithm, Judged))  # those are held to their bound on steps
        tracer.enter(job.yield_every)
        with workers_watchdog(lambda: tracer.steps, job.timeout):
            result = setup.play(port, driver, entrant.seat, entrant.input)
        tracer.leave()
        if monitor:
            monitor.finish(_microseconds())
        if result is None or (type(result) is int and result in (0, 1)):  # the usual case needs no note
            return Ending(True, result)
        driver.announce(RESULT, result)
        return Ending(True)


def failure(error: BaseException) -> Ending:
    if isinstance(error, Hung):
        return Ending(hung=True)
    text = describe_error(error).encode(errors="replace")[:_LONGEST_ERROR]
    return Ending(error=text.decode(errors="ignore"), cut_off=isinstance(error, IncompleteError))


def _microseconds() -> int:
    return clock() // 1000
