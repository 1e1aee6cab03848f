"""Supervises one real run in the launcher: its start, its faults, and what became of each attempt."""

import time
from collections.abc import Sequence

from shmcons.arguments import Progress
from shmcons.catalogue.setups import set_up
from shmcons.errors import IncompleteError
from shmcons.live import scoreboard as word
from shmcons.live.job import Finished, Job
from shmcons.live.pool import TICK, Change, News, Pool, ended_before_the_start
from shmcons.live.stalemate import StalemateDetector
from shmcons.live.worker import Ending
from shmcons.protocols.timeliness.asynchrony import asynchrony, words_needed
from shmcons.registers.layout import initial_words
from shmcons.registers.port import Port
from shmcons.traces import kept_words
from shmcons.traces.attempts import KILL, STOP, Attempt, Entrant, Outcome


class Supervisor:
    def __init__(self, pool: Pool, job: Job, entrants: Sequence[Entrant], progress: Progress) -> None:
        self.pool, self.job, self.entrants, self.progress = pool, job, entrants, progress
        self.setup = set_up(job.protocol.open()[0], job.procs, job.constants)
        self.deadline = time.monotonic() + job.timeout
        self.next_report = time.monotonic() + TICK
        self.will_resume = job.resume and any(each.fault == STOP for each in entrants)
        self.started = list(range(job.procs))
        self.running = set(self.started)
        self.arrived: dict[int, int] = {}  # successors only: the others all arrive at the start
        self.stopped: set[int] = set()
        self.struck: dict[int, str] = {}
        self.endings: dict[int, Ending] = {}
        self.stuck: set[int] = set()
        self.hung: set[int] = set()

    def run(self) -> Finished:
        words = self.setup.words + (words_needed(self.job.procs) if self.job.timeliness else 0)
        block = self.pool.prepare(self.job, self.entrants, max(words, 1), self.report_start)
        self.head = self.pool.board.head.words
        self.records = [self.pool.board.record(index) for index in range(len(self.entrants))]
        self.stalemate = StalemateDetector(self.records, self.setup.algorithm.max_steps)
        registers = Port(block)
        for address, first in initial_words(self.setup.regions):
            registers.store(address, first)
        self.await_workers()
        self.supervise()
        self.pool.end_run(self.endings)
        return self.summarise(block)

    def await_workers(self) -> None:
        ready, count = 0, len(self.entrants)
        while ready < count:
            self.report_start(count + ready)
            for change, index, status in self.pool.wait(TICK):
                if change is Change.DONE and index is not None:
                    raise IncompleteError(f"a process could not start: {self.records[index].read().error}")
                if change in (Change.KILLED, Change.CRASHED):
                    raise ended_before_the_start(status)
                ready += change is Change.READY

    def supervise(self) -> None:
        delays = {
            at: each.fault_delay for at, each in enumerate(self.entrants) if each.fault_delay is not None
        }
        self.head.store(word.WILL_RESUME, int(self.will_resume))
        self.head.store(word.RUNNING, len(self.running))
        self.pool.open_barrier()
        while self.running and (time_left := self.deadline - time.monotonic()) > 0:
            next_fault = max(min(delays.values()) - self.now() / 1e9, 1e-4) if delays else TICK
            for news in self.pool.wait(min(TICK, time_left, next_fault)):
                self.notice(news)
            for index in [index for index, delay in delays.items() if delay <= self.now() / 1e9]:
                if self.strike(index):
                    del delays[index]
            if self.stalemate.is_stalemate(self.running) or (
                self.will_resume and self.stalemate.are_out_of_steps(self.running)
            ):
                self.break_stalemate()
            self.head.store(word.RUNNING, len(self.running))
            if self.pool.traced_steps() > self.job.trace_limit:
                self.head.store(word.TRACES_FULL, 1)
            self.report("agreeing", len(self.started) - len(self.running), len(self.started))

    def notice(self, news: News) -> None:
        change, index, status = news
        if index is None or index in self.endings:
            return
        record = self.records[index]
        planned = self.entrants[index].fault if record.words.load(word.STRUCK) else None
        if change is Change.STOPPED:
            if planned == STOP and self.head.load(word.RESUMED):  # it was about to stop itself, too
                self.pool.resume(index)
            elif planned == STOP:
                self.struck[index] = STOP
                self.running.discard(index)
                self.stopped.add(index)
            return
        if change is Change.DONE:
            bit = record.words.load(word.RETURNED) - 1
            self.endings[index] = Ending(True, bit) if bit >= 0 else record.read()
        elif change is Change.KILLED:
            self.struck[index] = planned if planned and planned != STOP else KILL
            record.words.store(word.STRUCK, record.words.load(word.STRUCK) or self.now())
        else:
            self.endings[index] = Ending(error=f"it ended with status {status}")
        self.vacate(index)

    def vacate(self, index: int) -> None:
        """The holder is dead or has returned: only now may a successor take its seat."""
        self.running.discard(index)
        self.stopped.discard(index)
        heir, now = self.entrants[index].heir, self.now()
        if heir is not None and self.pool.admit(heir):
            self.started.append(heir)
            self.arrived[heir] = now
            self.running.add(heir)

    def strike(self, index: int) -> bool:
        """Give a victim its fault from outside. False if it has yet to enter the protocol."""
        record = self.records[index].words
        if index not in self.running or record.load(word.STRUCK):
            return True
        if not record.load(word.ENTERED):
            return False
        record.store(word.STRUCK, self.now())
        self.pool.strike(index)
        return True

    def break_stalemate(self) -> None:
        """A fault may yet strike, a stopped process resume or a plain loop end; if not, it is a deadlock."""
        looping = set(filter(self.stalemate.is_looping, self.running))
        # Until we have seen a fault take effect, it is still to come, even if its signal has been sent.
        if victims := [at for at in self.running if self.entrants[at].fault and at not in self.struck]:
            self.strike(victims[0])
        elif self.will_resume:
            self.resume()
        elif all(map(self.stalemate.has_looped_in_vain, looping)):
            self.hung, self.stuck, self.running = looping, self.running - looping, set()
        else:
            return
        self.stalemate.reset()

    def resume(self) -> None:
        self.will_resume = False
        self.head.store(word.RESUMED, 1)
        for index in self.stopped:
            self.pool.resume(index)
        self.running, self.stopped = self.running | self.stopped, set()

    def summarise(self, block: memoryview) -> Finished:
        job, pool, ended = self.job, self.pool, self.now()
        attempts = {index: self.attempt(index, ended) for index in sorted(self.started)}
        work = sum(each.steps for each in attempts.values())
        is_cut = work > job.trace_limit or any(each.words.load(word.TRACE_CUT) for each in self.records)
        traces = words = timing = None
        if job.trace_limit and not is_cut:
            traces = [pool.trace(index, each.steps) for index, each in attempts.items()]
            if job.keeps_words and work <= kept_words.MOST_STEPS:
                words = [kept_words.read(pool.kept_words(at), each.steps) for at, each in attempts.items()]
        if job.timeliness:
            survivors = [each.seat for each in attempts.values() if each.returned]
            timing = asynchrony(Port(block[8 * self.setup.words :]), job.procs, survivors)
        made = list(attempts.values())
        memory, seconds = bytes(block[: 8 * self.setup.words]), max(each.left for each in made) / 1e9
        outcome = Outcome(made, None, memory, seconds, self.shortfall(made, is_cut), bool(self.running))
        return Finished(outcome, list(map(pool.notes, attempts)), traces, words, timing)

    def shortfall(self, attempts: Sequence[Attempt], is_cut: bool) -> str | None:
        if self.running:
            return (
                f"{len(self.running)} of {len(attempts)} processes had not decided at the time-out of "
                f"{self.job.timeout:g} s; raise it, or use fewer processes"
            )
        if not any(each.returned or each.stuck or each.hung for each in attempts):
            return "no process lived to decide"
        if self.job.trace_limit and is_cut:
            return "the run outgrew its trace, so the measures that need one are missing; run it untraced"
        return None

    def attempt(self, index: int, ended: int) -> Attempt:
        entrant, load = self.entrants[index], self.records[index].words.load
        ending, fault = self.endings.get(index, Ending()), self.struck.get(index)
        entered, struck = load(word.ENTERED) or ended, load(word.STRUCK) if fault else 0
        return Attempt(
            seat=entrant.seat,
            input=entrant.input,
            fault=fault,
            decision=ending.bit,
            steps=load(word.STEPS),
            fell_back=bool(load(word.FELL_BACK)),
            entered=entered,
            left=load(word.LEFT) or struck or ended,
            struck=struck,
            hung=ending.hung or index in self.hung,
            error=ending.error,
            returned=ending.returned,
            cut_off=ending.cut_off,
            stuck=index in self.stuck,
            arrived=self.arrived.get(index, 0),
        )

    def now(self) -> int:
        return word.clock() - self.head.load(word.ORIGIN)

    def report_start(self, done: int) -> None:
        """Each worker counts twice: when it has started, and when it is ready."""
        if time.monotonic() > self.deadline:
            raise IncompleteError(
                f"the processes did not all start within the time-out of {self.job.timeout:g} s; raise it"
            )
        self.report("starting", done, 2 * len(self.entrants))

    def report(self, label: str, done: int, total: int) -> None:
        if time.monotonic() >= self.next_report:
            self.next_report = time.monotonic() + TICK
            self.progress(label, done, total)
