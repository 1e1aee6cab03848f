"""The simulator: a stack for each seat, and a scheduler that picks who makes each access.

Python runs on a greenlet. It asks the scheduler itself and switches straight to the chosen one, so a step
costs one switch, or none if it is chosen again. A compiled protocol runs on a fiber, which is many times
quicker: it hands each request to the main loop. A seed gives the same run either way.
"""

import time
from bisect import bisect_left, insort
from collections.abc import Callable, Hashable, Sequence
from random import Random
from typing import Any

from greenlet import getcurrent, greenlet

from shmcons.algorithms.events import KILLED, Event
from shmcons.algorithms.places import describe_error
from shmcons.algorithms.setup import Setup
from shmcons.catalogue.setups import is_on_a_bit
from shmcons.errors import IncompleteError
from shmcons.registers.entries import ADDRESS_SHIFT, TIME_SHIFT
from shmcons.registers.layout import initial_words
from shmcons.registers.port import Port, Tap
from shmcons.registers.updates import Update
from shmcons.sim.driver import SimulatedDriver
from shmcons.sim.fiber import Fiber
from shmcons.sim.listening import Listening
from shmcons.sim.pickers import Picker
from shmcons.sim.scheduler import FENCE, LOAD, STORE, Scheduler, SeesValues, View
from shmcons.sim.schedules import Blind
from shmcons.sim.spare_stacks import borrow_stacks, return_stacks
from shmcons.traces.attempts import Attempt, Entrant, Hung, Outcome

BUFFER_CAPACITY = 56  # as on recent x86-64 cores
STEPS_BETWEEN_REPORTS = 1 << 16
LOADING, STORING, FENCING, ENDED = range(4)  # a fiber's requests

Journal = Callable[[int, str, int, Any], object]  # seat, event, address or bound, value


class Killed(BaseException):
    pass


class Stuck(BaseException):
    """Ends a process whose wait nobody can end."""


def _to_both(first: Journal, second: Journal | None) -> Journal:
    return first if second is None else lambda *event: (first(*event), second(*event))


class Simulation:
    def __init__(
        self,
        setup: Setup,
        entrants: Sequence[Entrant],
        scheduler: Scheduler,
        seed: int,
        tso: bool,
        trace: bool,
        journal: Journal | None = None,
        on_steps: Callable[[int], object] | None = None,
    ) -> None:
        procs = setup.procs
        self.setup, self.entrants, self.scheduler = setup, entrants, scheduler
        self.tso, self.trace, self.journal, self.on_steps = tso, trace, journal, on_steps
        self.raw = bytearray(8 * setup.words)
        self.memory = Port(self.raw)
        for address, word in initial_words(setup.regions):
            memoryview(self.raw).cast("Q")[address] = word
        self.now = self.next_report = 0
        self.kind: list[str | None] = [None] * procs
        self.address = [0] * procs
        self.word = [0] * procs
        self.buffers: list[list[tuple[int, int]]] = [[] for _ in range(procs)]
        self.buffered: list[int] = []
        self.holders: list[Holder] = []
        self.events: list[Event] = []
        self.blocked: dict[int, Holder] = {}
        self.watchers: dict[int, dict[Holder, None]] = {}  # by address: the blocked who have read it
        self.main = getcurrent()
        self.booting = True
        self.granted = (
            False  # the process that runs was picked while blocked, for the step that it will ask for
        )
        self.pick = scheduler.pick
        self.picker: Picker | None = None
        self.on_a_bit = is_on_a_bit(setup)
        inputs = [entrant.input for entrant in entrants[:procs]]
        random = Random(f"schedule {seed}")
        scheduler.view = View(
            inputs, setup.regions, random, list(range(procs)), self.kind, self.address, self.buffered
        )
        if isinstance(scheduler, Listening):
            is_plain = not tso and not any(entrant.fault for entrant in entrants)
            self.journal = _to_both(scheduler.listen((setup.name, inputs), is_plain), journal)
        if isinstance(scheduler, SeesValues):
            scheduler.word, scheduler.memory = self.word, memoryview(self.raw).toreadonly().cast("Q")
        self.runnable = scheduler.view.runnable
        self.stacks = borrow_stacks(procs) if setup.compiled is not None and self.journal is None else None
        self.threads = [greenlet(self.occupy) for _ in range(0 if self.stacks else procs)]
        self.resume = [thread.switch for thread in self.threads]
        self.seated: list[Any] = [None] * procs  # on fibers: each seat's present holder

    def run(self) -> Outcome:
        began = time.perf_counter()
        try:
            for seat in range(self.setup.procs):
                if self.stacks is None:
                    self.threads[seat].switch(seat)
                else:
                    self.seat_fiber(seat, seat)
            self.booting = False
            self.scheduler.start()
            if isinstance(self.scheduler, Blind):
                self.picker = self.scheduler.picker
            while self.runnable or self.blocked:
                if self.stacks is not None:
                    self.drive()
                elif self.runnable:
                    self.resume[self.choose()]()
                else:
                    self.break_stalemate()
        finally:
            self.booting = True  # so that a process's `finally` asks no scheduler
            for thread in self.threads:
                thread.throw()
        for seat in list(self.buffered):
            self.flush(seat)
        attempts = [holder.attempt for holder in self.holders]
        traces = [holder.trace() for holder in self.holders] if self.trace else None
        self.holders.clear()  # they refer to us, and a cycle would wait for the collector
        self.seated.clear()
        if self.stacks is not None:
            return_stacks(self.stacks)
        seconds, warning = time.perf_counter() - began, self.scheduler.warning
        return Outcome(attempts, traces, bytes(self.raw), seconds, warning=warning, events=self.events)

    def occupy(self, seat: int) -> None:
        """A seat's whole life: its first holder, and any successor."""
        index: int | None = seat
        while index is not None:
            holder = Holder(self, self.entrants[index])
            self.holders.append(holder)
            holder.take_part()
            index = holder.entrant.heir if holder.entrant.fault else None
        self.vacate(seat)

    def seat_fiber(self, seat: int, index: int | None) -> None:
        if index is None or self.stacks is None:
            self.vacate(seat)
            return
        holder = self.seated[seat] = Holder(self, self.entrants[index])
        holder.fiber = Fiber(self.stacks, self.setup.compiled, self.memory.size, holder.entrant, self.tso)
        self.holders.append(holder)
        holder.fiber.resume()
        self.post(holder)

    def drive(self) -> None:
        """The whole run on fibers. A return between two switches would cost more than the rest of a step."""
        while self.runnable:
            holder = self.seated[self.choose()]
            fiber = holder.fiber
            if fiber.request == LOADING:
                holder.count(fiber.address, 0)
                fiber.word = holder.view(fiber.address) if self.tso else self.memory.load(fiber.address)
            elif fiber.request == STORING:
                holder.count(fiber.address, 1)
                holder.commit(fiber.address, fiber.word)
            else:
                self.flush(holder.seat)
            fiber.resume()
            self.post(holder)

    def post(self, holder: "Holder") -> int:
        """Show the scheduler a fiber's new request, unless its process ends here."""
        fiber, seat = holder.fiber, holder.seat
        while fiber.request == FENCING and not holder.buffer:
            fiber.resume()
        if fiber.request == FENCING:
            self.kind[seat], self.address[seat] = FENCE, holder.buffer[-1][0]
        elif fiber.request == ENDED or holder.steps >= holder.last_step:
            self.retire(holder)
        else:
            kind = LOAD if fiber.request == LOADING else STORE
            if self.kind[seat] is not kind:
                self.kind[seat] = kind
            if self.picker is None:
                self.address[seat] = fiber.address
                if fiber.request == STORING:
                    bits = fiber.word
                    self.word[seat] = bits
        return 0

    def retire(self, holder: "Holder") -> None:
        fiber = holder.fiber
        returned = fiber.request == ENDED and fiber.error is None
        if fiber.request != ENDED:
            holder.end = Killed if holder.entrant.fault else Hung
        holder.fell_back = fiber.fell_back
        fiber.close()
        holder.conclude(returned, fiber.word if returned else None, fiber.error)
        self.seat_fiber(holder.seat, holder.entrant.heir if holder.entrant.fault else None)

    def vacate(self, seat: int) -> None:
        self.kind[seat], self.granted = None, False
        del self.runnable[bisect_left(self.runnable, seat)]

    def await_turn(self, seat: int, kind: str, address: int) -> None:
        if self.granted:
            self.granted = False
            return
        self.kind[seat] = kind
        self.address[seat] = address
        if self.booting:
            self.main.switch()
            return
        try:
            chosen = self.choose()
        except (Exception, SystemExit) as error:  # the scheduler's fault, not this process's
            self.main.throw(type(error), error, error.__traceback__)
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
        if self.picker is not None:
            seat = self.picker.pick()
        else:
            picked = self.pick()
            seat = -1 if picked is None else picked
            if seat < 0 or seat >= len(self.kind) or self.kind[seat] is None:
                raise ValueError(f"the scheduler picked seat {picked}, which is not runnable")
        if self.now >= self.next_report and self.on_steps is not None:  # Python then also heeds Ctrl-C
            self.next_report = self.now + STEPS_BETWEEN_REPORTS
            self.on_steps(self.now)
        return seat

    def write(self, address: int, word: int) -> None:
        self.memory.store(address, word)
        if self.watchers and address in self.watchers:
            for holder in list(self.watchers[address]):
                if holder.is_outdated():
                    self.wake(holder)

    def block(self, holder: "Holder") -> None:
        self.blocked[holder.seat] = holder
        for address in holder.seen or ():
            self.watchers.setdefault(address, {})[holder] = None
        self.vacate(holder.seat)
        self.main.switch()
        self.granted = True

    def wake(self, holder: "Holder") -> None:
        del self.blocked[holder.seat]
        for address in holder.seen or ():
            del self.watchers[address][holder]
        self.kind[holder.seat], self.address[holder.seat] = holder.first_step or ("event", 0)
        insort(self.runnable, holder.seat)
        self.scheduler.wake(holder.seat)

    def break_stalemate(self) -> None:
        """Nobody can step. A store may yet land, or a fault strike; if not, it is a deadlock."""
        if self.buffered:
            self.land(self.buffered[0])
            return
        holders = list(self.blocked.values())
        victims = []
        for holder in holders:
            if holder.entrant.fault:
                victims.append(holder)
        for holder in victims[:1] or holders:
            holder.end = Killed if victims else Stuck
            self.wake(holder)

    def land(self, seat: int) -> None:
        address, word = self.buffers[seat].pop(0)
        if not self.buffers[seat]:
            self.buffered.remove(seat)
        self.note(seat, "drain", address, word)
        self.write(address, word)

    def flush(self, seat: int) -> None:
        while self.buffers[seat]:
            self.land(seat)

    def note(self, seat: int, event: str, operand: int, value: int) -> None:
        if self.journal is not None:
            self.tell(seat, event, operand, value)

    def tell(self, seat: int, event: str, operand: int, value: Any) -> None:
        if self.journal is not None:
            try:
                self.journal(seat, event, operand, value)
            except Exception as error:  # a full disk is not this process's fault
                if getcurrent() is self.main:
                    raise
                self.main.throw(type(error), error, error.__traceback__)


class Holder(Tap):
    """One attempt: the tap behind its port."""

    def __init__(self, simulation: Simulation, entrant: Entrant) -> None:
        self.simulation = simulation
        self.entrant = entrant
        self.seat = entrant.seat
        self.dice: Port
        self.fiber: Fiber
        self.buffer = self.simulation.buffers[entrant.seat]
        if self.simulation.trace:
            self.entries = bytearray(8 * min(self.simulation.setup.algorithm.typical_steps, 1 << 16))
            self.log = Port(self.entries)
        self.steps = self.entered = self.tried_at = 0
        self.last_step = entrant.fault_step if entrant.fault else self.simulation.setup.algorithm.max_steps
        self.fell_back = False
        self.end: type[BaseException] | None = None
        self.seen: dict[int, int] | None = None  # what a try of a wait has read, until it changes something
        self.first_step: tuple[str, int] | None = None

    def take_part(self) -> None:
        simulation, entrant = self.simulation, self.entrant
        self.dice = Port(bytearray(), entrant.seed)
        simulation.tell(self.seat, "start", 0, entrant.input)
        try:
            port = Port(tap=self, size=simulation.memory.size)
            result = simulation.setup.play(port, SimulatedDriver(self, port), self.seat, entrant.input)
        except (Killed, Hung, Stuck):
            self.conclude(False, None, None)
        except (Exception, SystemExit) as error:
            self.conclude(False, None, error)
        else:
            self.conclude(True, result, None)

    def conclude(self, returned: bool, result: Any, error: BaseException | None) -> None:
        simulation, entrant, cut_off = self.simulation, self.entrant, isinstance(error, IncompleteError)
        if error is not None:
            simulation.tell(self.seat, "cut" if cut_off else "raise", 0, None if cut_off else error)
        if entrant.fault:
            returned, result = False, None
            simulation.flush(self.seat)  # the kernel's exit path is a fence
            simulation.events.append(Event(simulation.now, self.seat, KILLED, None))
            simulation.note(self.seat, "kill", 0, 0)
        elif returned:
            simulation.tell(self.seat, "decide" if simulation.on_a_bit else "return", 0, result)
        now, entered = simulation.now, self.entered if self.steps else simulation.now
        failure = None if error is None else describe_error(error)
        self.attempt = Attempt(
            self.seat, entrant.input, entrant.fault, result, self.steps, self.fell_back, entered, now, now,
            self.end is Hung, failure, returned, cut_off, self.end is Stuck,
        )  # fmt: skip

    def step(self, kind: str, address: int, is_store: int) -> None:
        if self.steps >= self.last_step:
            self.end = self.end or (Killed if self.entrant.fault else Hung)
            raise self.end
        if self.seen is not None and self.first_step is None:
            self.first_step = kind, address
        self.simulation.await_turn(self.seat, kind, address)
        self.count(address, is_store)

    def count(self, address: int, is_store: int) -> int:
        simulation = self.simulation
        if self.steps == 0:  # until now it was a process that had not started
            self.entered = simulation.now
        simulation.now += 1
        if simulation.trace:
            if self.steps == self.log.size:
                self.entries = self.entries + bytes(1024 + len(self.entries) // 16 * 8)
                self.log = Port(self.entries)
            self.log.store(self.steps, simulation.now << TIME_SHIFT | address << ADDRESS_SHIFT | is_store)
        self.steps += 1
        return 0

    def trace(self) -> memoryview:
        return memoryview(self.entries)[: 8 * self.steps]

    def view(self, address: int) -> int:
        if self.simulation.tso:
            for pending_address, pending_word in reversed(self.buffer):
                if pending_address == address:
                    return pending_word
        return self.simulation.memory.load(address)

    def load(self, address: int) -> int:
        self.step(LOAD, address, 0)
        word = self.view(address)
        if self.seen is not None and self.seen.setdefault(address, word) != word:
            self.seen = None
        self.simulation.note(self.seat, LOAD, address, word)
        return word

    def store(self, address: int, word: int) -> int:
        simulation, bits = self.simulation, word
        simulation.word[self.seat] = bits
        self.seen = None
        self.step(STORE, address, 1)
        simulation.note(self.seat, STORE, address, bits)
        return self.commit(address, bits)

    def commit(self, address: int, bits: int) -> int:
        simulation = self.simulation
        if not simulation.tso:
            simulation.write(address, bits)
            return 0
        if not self.buffer:
            simulation.buffered.append(self.seat)
        self.buffer.append((address, bits))
        if len(self.buffer) > BUFFER_CAPACITY:
            simulation.land(self.seat)
        return 0

    def fence(self) -> int:
        if self.buffer:
            self.seen = None
            self.simulation.await_turn(self.seat, FENCE, self.buffer[-1][0])
            self.simulation.flush(self.seat)
        self.simulation.note(self.seat, FENCE, 0, 0)
        return 0

    def below(self, bound: int) -> int:
        draw = self.dice.below(bound)
        self.seen = None
        self.simulation.note(self.seat, "draw", bound, draw)
        return draw

    def note_fallback(self) -> int:
        self.fell_back = True
        self.simulation.note(self.seat, "fallback", 0, 0)
        return 0

    def update(self, address: int, update: Update) -> int:
        simulation = self.simulation
        self.step("atomic", address, 1)
        simulation.flush(self.seat)
        old = self.view(address)
        if self.seen is not None and not self.seen.setdefault(address, old) == old == update.apply(old):
            self.seen = None
        simulation.tell(self.seat, "atomic", address, (update, old))
        simulation.write(address, update.apply(old))
        return old

    def announce(self, kind: str, detail: Hashable, is_deferred: bool) -> None:
        simulation = self.simulation
        if is_deferred:
            simulation.await_turn(self.seat, "event", 0)
        self.seen = None
        simulation.events.append(Event(simulation.now, self.seat, kind, detail))
        simulation.tell(self.seat, "event", 0, (kind, detail))

    def begin_try(self) -> None:
        self.seen, self.first_step, self.tried_at = {}, None, self.steps

    def end_try(self, succeeded: bool) -> None:
        if not succeeded and self.seen is not None:
            if not self.entrant.fault:
                self.last_step += self.steps - self.tried_at  # waiting is not hanging
            if not self.is_outdated():
                self.simulation.block(self)
            if self.end is not None:
                if self.end is Stuck:
                    self.simulation.note(self.seat, "stuck", 0, 0)
                self.last_step, self.simulation.granted = 0, False
                raise self.end
        self.seen = None

    def is_outdated(self) -> bool:
        for address, word in (self.seen or {}).items():  # noqa: SIM110 - Cython has no closure here
            if self.view(address) != word:
                return True
        return False
