"""One real run, from the launcher's side: the start, the faults from outside, and what became of each."""

import os
import signal
import time
from collections.abc import Sequence

from shmcons.arguments import Progress
from shmcons.blocks.block import Block
from shmcons.blocks.owned import create_nameless
from shmcons.catalogue.setups import set_up
from shmcons.errors import IncompleteError
from shmcons.live import scoreboard as word
from shmcons.live.driver import NOTES_BYTES
from shmcons.live.job import Finished, Job
from shmcons.live.pool import Pool
from shmcons.live.worker import SIGNALS, SUCCEED, Ending
from shmcons.protocols.timeliness.asynchrony import asynchrony, words_needed
from shmcons.registers.layout import initial_words
from shmcons.registers.port import Port
from shmcons.traces.attempts import KILL, STOP, Attempt, Entrant, Outcome

_TICK = 0.05  # seconds between looks at the traces' size, and between reports of progress
_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM)  # a user may kill a worker too; anything else is a crash


class Referee:
    def __init__(self, pool: Pool, job: Job, entrants: Sequence[Entrant], progress: Progress) -> None:
        self.pool, self.job, self.entrants, self.progress = pool, job, entrants, progress
        self.setup = set_up(job.protocol.open()[0], job.procs, job.constants)
        self.head = pool.board.head
        self.records = [pool.board.record(index) for index in range(len(entrants))]
        self.deadline = time.monotonic() + job.timeout
        self.next_report = time.monotonic() + _TICK
        self.origin = 0
        self.is_light = False
        self.pids: list[int] = []
        self.started = list(range(job.procs))
        self.running = set(self.started)
        self.stopped: set[int] = set()
        self.struck: dict[int, str] = {}
        self.results: dict[int, Ending] = {}
        self.stuck: set[int] = set()
        self.hung: set[int] = set()
        self.waits: dict[int, tuple[int, int]] = {}

    def conduct(self) -> Finished:
        job = self.job
        settings = {"kind": "run", "procs": job.procs, "protocol": self.setup.name}
        words = self.setup.words + (words_needed(job.procs) if job.timeliness else 0)
        block = create_nameless(settings, max(words, 1))
        registers = Port(block.registers)
        for address, first in initial_words(self.setup.regions):
            registers.store(address, first)
        self.line_up(block)
        self.race()
        return self.sum_up(block)

    def line_up(self, block: Block) -> None:
        pool, count = self.pool, len(self.entrants)
        os.sched_setaffinity(0, self.job.cpus)
        for file, room in (pool.traces, self.job.trace_bytes()), (pool.notes, NOTES_BYTES):
            os.ftruncate(file, 0)
            os.ftruncate(file, count * room)
        stage = pool.set_stage(self.job, block.path)
        self.is_light = stage.is_light
        for record, entrant in zip(self.records, self.entrants, strict=True):
            record.reset(None if stage.is_light else entrant)
        ready = 0

        def tick() -> None:
            if time.monotonic() > self.deadline:
                raise IncompleteError(
                    f"the processes did not all start within the time-out of {self.job.timeout:g} s; raise it"
                )
            self.report("starting", min(len(pool.workers), count) + ready, 2 * count)

        if stage.is_light:
            pool.hire_light(self.entrants, stage, tick)
        else:
            pool.hire(count, stage, tick)
        while ready < count:
            tick()
            news, changes = pool.wait(_TICK)
            for index, done in (divmod(message, 2) for message in news):
                if done:
                    raise IncompleteError(f"a process could not start: {self.records[index].read().error}")
            if any(not os.WIFSTOPPED(status) for _, status in changes):
                raise IncompleteError(
                    "a process was killed before the start; the machine may be out of memory"
                )
            ready += len(news)
        self.pids = [record.words.load(word.PID) for record in self.records]

    def race(self) -> None:
        pool = self.pool
        index_of = {pid: index for index, pid in enumerate(self.pids)}
        delays = {
            at: each.fault_delay for at, each in enumerate(self.entrants) if each.fault_delay is not None
        }
        pool.start_hogs(self.job.hogs)
        self.origin = time.monotonic_ns()
        self.head.words.store(word.ORIGIN, self.origin)
        self.head.words.store(word.RUNNING, len(self.running))
        pool.open_gate()
        while self.running and (time_left := self.deadline - time.monotonic()) > 0:
            next_fault = max(min(delays.values(), default=time_left) - self.now() / 1e9, 1e-4)
            news, changes = pool.wait(min(_TICK, time_left, next_fault if delays else _TICK))
            for index in (message // 2 for message in news):
                bit = self.records[index].words.load(word.RETURNED) - 1
                self.results[index] = Ending(True, bit) if bit >= 0 else self.records[index].read()
                self.vacate(index)
            for pid, status in changes:
                if pid in index_of and index_of[pid] not in self.results:
                    self.notice(index_of[pid], status)
            for index in [index for index, delay in delays.items() if delay <= self.now() / 1e9]:
                if self.strike(index):
                    del delays[index]
            if not self.running or self.is_stalemate():
                self.break_stalemate()
            self.head.words.store(word.RUNNING, len(self.running))
            slack = (4096 + self.job.word_bytes()) * len(self.pids)
            if os.fstat(pool.traces).st_blocks * 512 > 8 * self.job.trace_limit + slack:
                self.head.words.store(word.TRACES_FULL, 1)
            self.report("agreeing", len(self.started) - len(self.running), len(self.started))
        # A priority cannot be raised again, so those who lowered theirs go too.
        is_spent = self.job.nice or self.is_light
        pool.tidy(pid for index, pid in enumerate(self.pids) if is_spent or index not in self.results)

    def notice(self, index: int, status: int) -> None:
        entrant, record = self.entrants[index], self.records[index].words
        planned = entrant.fault if record.load(word.STRUCK) else None
        if not os.WIFSTOPPED(status):
            if os.WIFSIGNALED(status) and os.WTERMSIG(status) in _FROM_OUTSIDE:
                self.struck[index] = planned if planned and planned != STOP else KILL
                record.store(word.STRUCK, record.load(word.STRUCK) or self.now())
            else:
                self.results[index] = Ending(
                    error=f"it ended with status {os.waitstatus_to_exitcode(status)}"
                )
            self.vacate(index)
        elif planned == STOP and self.head.words.load(word.RESUMED):  # it was about to stop itself, too
            os.kill(self.pids[index], signal.SIGCONT)
        elif planned == STOP:
            self.struck[index] = STOP
            self.running.discard(index)
            self.stopped.add(index)

    def vacate(self, index: int) -> None:
        """The holder is dead or has returned: only now may a successor take its seat."""
        self.running.discard(index)
        self.stopped.discard(index)
        heir = self.entrants[index].heir
        if heir is not None and self.pids[heir] in self.pool.workers:
            self.started.append(heir)
            self.running.add(heir)
            os.kill(self.pids[heir], SUCCEED)

    def strike(self, index: int) -> bool:
        """Send a victim its signal from outside. False if it has yet to enter the protocol."""
        record, fault = self.records[index].words, self.entrants[index].fault
        if not fault or index not in self.running or record.load(word.STRUCK):
            return True
        if not record.load(word.ENTERED):
            return False
        record.store(word.STRUCK, self.now())
        os.kill(self.pids[index], SIGNALS[fault])
        return True

    def is_stalemate(self) -> bool:
        """Whether each running process has made a whole futile try since all were first seen waiting."""
        waits = {}
        for index in self.running:
            load = self.records[index].words.load
            waits[index] = load(word.WAIT), load(word.FUTILE_TRIES)
            if not waits[index][1]:
                self.waits = {}
                return False
        if waits.keys() != self.waits.keys() or any(waits[at][0] != self.waits[at][0] for at in waits):
            self.waits = waits
        # The second try began after the first ended, so by the third everyone has seen the memory at rest.
        return all(waits[at][1] >= self.waits[at][1] + 3 for at in waits)

    def break_stalemate(self) -> None:
        """A fault may yet strike, a stopped process resume or a plain loop end; if not, it is a deadlock."""
        unstruck = (at for at in self.running if not self.records[at].words.load(word.STRUCK))
        looping = {at for at in self.running if self.records[at].words.load(word.LOOPING)}
        if victims := [at for at in unstruck if self.entrants[at].fault]:
            self.strike(victims[0])
        elif self.job.resume and self.stopped:
            self.resume()
        elif all(map(self.has_looped_in_vain, looping)):
            self.hung, self.stuck, self.running = looping, self.running - looping, set()
        else:
            return
        self.waits = {}

    def has_looped_in_vain(self, index: int) -> bool:
        """Whether it has used up its steps since the stalemate began."""
        tries = self.records[index].words.load(word.FUTILE_TRIES) - self.waits[index][1]
        return tries * word.SPIN_STEPS >= self.setup.algorithm.max_steps

    def resume(self) -> None:
        self.head.words.store(word.RESUMED, 1)
        for index in self.stopped:
            os.kill(self.pids[index], signal.SIGCONT)
        self.running, self.stopped = self.running | self.stopped, set()

    def sum_up(self, block: Block) -> Finished:
        job, ended = self.job, self.now()
        started = sorted(self.started)
        attempts = [self.attempt(index, ended) for index in started]
        cut = sum(each.steps for each in attempts) > job.trace_limit
        cut |= any(record.words.load(word.TRACE_CUT) for record in self.records)
        shortfall = None
        if self.running:
            shortfall = (
                f"{len(self.running)} of {len(started)} processes had not decided at the time-out of "
                f"{job.timeout:g} s; raise it, or use fewer processes"
            )
        elif not any(each.returned or each.stuck or each.hung for each in attempts):
            shortfall = "no process lived to decide"
        elif job.trace_limit and cut:
            shortfall = (
                "the run outgrew its trace, so the measures that need one are missing; run it untraced"
            )
        timing = None
        if job.timeliness:
            survivors = [each.seat for each in attempts if each.returned]
            timing = asynchrony(Port(block.registers[8 * self.setup.words :]), job.procs, survivors)
        memory = bytes(block.registers[: 8 * self.setup.words])
        seconds = max(each.left for each in attempts) / 1e9
        outcome = Outcome(attempts, None, memory, seconds, shortfall, timed_out=bool(self.running))
        notes = [self.records[index].words.load(word.NOTES) for index in started]
        return Finished(outcome, started, bool(job.trace_limit) and not cut, notes, timing)

    def attempt(self, index: int, ended: int) -> Attempt:
        entrant, load = self.entrants[index], self.records[index].words.load
        result, fault = self.results.get(index, Ending()), self.struck.get(index)
        entered, struck = load(word.ENTERED) or ended, load(word.STRUCK) if fault else 0
        return Attempt(
            seat=entrant.seat,
            input=entrant.input,
            fault=fault,
            decision=result.bit,
            steps=load(word.STEPS),
            fell_back=bool(load(word.FELL_BACK)),
            entered=entered,
            left=load(word.LEFT) or struck or ended,
            struck=struck,
            hung=result.hung or index in self.hung,
            error=result.error,
            returned=result.returned,
            cut_off=result.cut_off,
            stuck=index in self.stuck,
        )

    def now(self) -> int:
        return time.monotonic_ns() - self.origin

    def report(self, label: str, done: int, total: int) -> None:
        if time.monotonic() >= self.next_report:
            self.next_report = time.monotonic() + _TICK
            self.progress(label, done, total)
