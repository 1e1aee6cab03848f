"""The simulator: a greenlet per seat, and a scheduler that picks who makes each access.

A process asks the scheduler itself and switches straight to the chosen one, so a step costs one switch,
or none if it is chosen again.
"""

import time
from collections.abc import Callable, Sequence
from random import Random

from greenlet import getcurrent, greenlet

from shmcons.measures.attempts import Attempt, Entrant, Hung, Outcome, checked_decision, describe_error
from shmcons.protocols.binary.registry import Instance
from shmcons.registers.entries import ADDRESS_SHIFT, TIME_SHIFT
from shmcons.registers.port import Port, Tap
from shmcons.sim.scheduler import FENCE, LOAD, STORE, Scheduler, SeesValues, View

BUFFER_CAPACITY = 56  # as on recent x86-64 cores
STEPS_BETWEEN_REPORTS = 1 << 16

Journal = Callable[[int, str, int, int], object]  # seat, event, address or bound, value


class Killed(BaseException):
    pass


class Simulation:
    def __init__(
        self,
        instance: Instance,
        entrants: Sequence[Entrant],
        scheduler: Scheduler,
        seed: int,
        tso: bool,
        trace: bool,
        journal: Journal | None = None,
        on_steps: Callable[[int], object] | None = None,
    ) -> None:
        procs = instance.procs
        self.instance, self.entrants, self.scheduler = instance, entrants, scheduler
        self.tso, self.trace, self.journal, self.on_steps = tso, trace, journal, on_steps
        self.raw = bytearray(8 * instance.words)
        self.memory = Port(self.raw)
        self.now = 0
        self.kind: list[str | None] = [None] * procs
        self.address = [0] * procs
        self.word = [0] * procs
        self.buffers: list[list[tuple[int, int]]] = [[] for _ in range(procs)]
        self.buffered: list[int] = []
        self.holders: list[Holder] = []
        self.threads = [greenlet(self.occupy) for _ in range(procs)]
        self.resume = [thread.switch for thread in self.threads]
        self.main = getcurrent()
        self.booting = True
        self.pick = scheduler.pick
        inputs = [entrant.input for entrant in entrants[:procs]]
        random = Random(f"schedule {seed}")
        scheduler.view = View(
            inputs, instance.regions, random, list(range(procs)), self.kind, self.address, self.buffered
        )
        if isinstance(scheduler, SeesValues):
            scheduler.word, scheduler.memory = self.word, memoryview(self.raw).toreadonly().cast("Q")

    def run(self) -> Outcome:
        began = time.perf_counter()
        try:
            for seat, thread in enumerate(self.threads):
                thread.switch(seat)
            self.booting = False
            self.scheduler.start()
            while self.scheduler.view.runnable:
                self.resume[self.choose()]()
        finally:
            for thread in self.threads:
                thread.throw()
        for seat in list(self.buffered):
            self.flush(seat)
        attempts = [holder.attempt for holder in self.holders]
        traces = [holder.trace() for holder in self.holders] if self.trace else None
        return Outcome(
            attempts, traces, bytes(self.raw), time.perf_counter() - began, warning=self.scheduler.warning
        )

    def occupy(self, seat: int) -> None:
        """A seat's whole life: its first holder, and any successor."""
        index: int | None = seat
        while index is not None:
            holder = Holder(self, self.entrants[index])
            self.holders.append(holder)
            holder.take_part()
            index = self.entrants[index].heir if holder.attempt.fault else None
        self.kind[seat] = None
        self.scheduler.view.runnable.remove(seat)

    def await_turn(self, seat: int, kind: str, address: int) -> None:
        self.kind[seat] = kind
        self.address[seat] = address
        if self.booting:
            self.main.switch()
            return
        try:
            chosen = self.choose()
        except Exception as error:  # the scheduler's fault, not this process's
            self.main.throw(error)
            return
        if chosen != seat:
            self.resume[chosen]()

    def choose(self) -> int:
        while self.buffered:
            drained = self.scheduler.drain()
            if drained is None:
                break
            if drained not in self.buffered:
                raise ValueError(f"the scheduler drained seat {drained!r}, which has no buffered store")
            self.land(drained)
        picked = self.pick()
        seat = -1 if picked is None else picked
        if seat < 0 or seat >= len(self.kind) or self.kind[seat] is None:
            raise ValueError(f"the scheduler picked seat {picked}, which is not runnable")
        if self.on_steps is not None and self.now % STEPS_BETWEEN_REPORTS == 0:
            self.on_steps(self.now)
        return seat

    def land(self, seat: int) -> None:
        address, word = self.buffers[seat].pop(0)
        if not self.buffers[seat]:
            self.buffered.remove(seat)
        self.memory.store(address, word)
        self.note(seat, "drain", address, word)

    def flush(self, seat: int) -> None:
        while self.buffers[seat]:
            self.land(seat)

    def note(self, seat: int, event: str, operand: int, value: int) -> None:
        if self.journal is not None:
            self.journal(seat, event, operand, value)


class Holder(Tap):
    """One attempt: the tap behind its port."""

    def __init__(self, simulation: Simulation, entrant: Entrant) -> None:
        self.simulation = simulation
        self.entrant = entrant
        self.seat = entrant.seat
        self.dice = Port(bytearray(), entrant.seed)
        self.buffer = self.simulation.buffers[entrant.seat]
        self.entries = bytearray()
        self.log = Port(self.entries)
        self.steps = self.entered = 0
        self.last_step = entrant.fault_step if entrant.fault else self.simulation.instance.max_steps
        self.fell_back = False

    def take_part(self) -> None:
        simulation, entrant = self.simulation, self.entrant
        decision, error, hung = None, None, False
        simulation.note(self.seat, "start", 0, entrant.input)
        try:
            port = Port(tap=self, size=simulation.memory.size)
            decision = checked_decision(simulation.instance.propose(port, entrant.input, self.seat))
        except Killed:
            pass
        except Hung:
            hung = True
        except Exception as raised:
            error = describe_error(raised)
        if entrant.fault:
            decision = None
            simulation.flush(self.seat)  # the kernel's exit path is a fence
            simulation.note(self.seat, "kill", 0, 0)
        elif decision is not None:
            simulation.note(self.seat, "decide", 0, decision)
        now = simulation.now
        self.attempt = Attempt(
            self.seat,
            entrant.input,
            entrant.fault,
            decision,
            self.steps,
            self.fell_back,
            self.entered if self.steps else now,
            now,
            now,
            hung,
            error,
        )

    def step(self, kind: str, address: int, is_store: int) -> None:
        if self.steps >= self.last_step:
            raise Killed if self.entrant.fault else Hung
        simulation = self.simulation
        simulation.await_turn(self.seat, kind, address)
        if self.steps == 0:  # until now it was a process that had not started
            self.entered = simulation.now
        simulation.now += 1
        if simulation.trace:
            if self.steps == self.log.size:
                self.entries = self.entries + bytes(1024 + len(self.entries) // 16 * 8)
                self.log = Port(self.entries)
            self.log.store(self.steps, simulation.now << TIME_SHIFT | address << ADDRESS_SHIFT | is_store)
        self.steps += 1

    def trace(self) -> memoryview:
        return memoryview(self.entries)[: 8 * self.steps]

    def load(self, address: int) -> int:
        self.step(LOAD, address, 0)
        word = self.simulation.memory.load(address)
        for pending_address, pending_word in self.buffer:
            if pending_address == address:
                word = pending_word
        self.simulation.note(self.seat, LOAD, address, word)
        return word

    def store(self, address: int, word: int) -> int:
        simulation = self.simulation
        simulation.word[self.seat] = word
        self.step(STORE, address, 1)
        simulation.note(self.seat, STORE, address, word)
        if not simulation.tso:
            simulation.memory.store(address, word)
            return 0
        if not self.buffer:
            simulation.buffered.append(self.seat)
        self.buffer.append((address, word))
        if len(self.buffer) > BUFFER_CAPACITY:
            simulation.land(self.seat)
        return 0

    def fence(self) -> int:
        if self.buffer:
            self.simulation.await_turn(self.seat, FENCE, self.buffer[-1][0])
            self.simulation.flush(self.seat)
        self.simulation.note(self.seat, FENCE, 0, 0)
        return 0

    def below(self, bound: int) -> int:
        draw = self.dice.below(bound)
        self.simulation.note(self.seat, "draw", bound, draw)
        return draw

    def note_fallback(self) -> int:
        self.fell_back = True
        self.simulation.note(self.seat, "fallback", 0, 0)
        return 0
