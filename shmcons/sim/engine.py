"""The simulator: a stack for each seat, and a scheduler that picks who makes each access.

Python runs on a greenlet. It asks the scheduler itself and switches straight to the chosen one, so a step
costs one switch, or none if it is chosen again. A compiled protocol runs on a fiber, which is many times
quicker: it hands each request to the main loop. A seed gives the same run either way.

A process that waits (waiting.py) is *blocked* until a word that it reads changes: no scheduler can pick it.
On a machine (cores.py) a spin costs time, so there it is blocked only while nobody could tell.
"""

import time
from bisect import bisect_left, insort
from collections.abc import Callable, Hashable, Sequence
from random import Random
from typing import Any

from greenlet import getcurrent, greenlet

from shmcons.algorithms.events import DEFERRED, KILLED, Event
from shmcons.algorithms.places import describe_error, is_from_handler
from shmcons.algorithms.setup import Setup
from shmcons.catalogue.setups import is_on_a_bit
from shmcons.errors import IncompleteError
from shmcons.registers.entries import ADDRESS_SHIFT, TIME_SHIFT
from shmcons.registers.port import Port, Tap
from shmcons.registers.updates import Update
from shmcons.sim.cores import Cores
from shmcons.sim.fiber import Fiber
from shmcons.sim.listening import Listening
from shmcons.sim.machines import Machine
from shmcons.sim.memory import Memory
from shmcons.sim.pickers import Picker
from shmcons.sim.scheduler import ATOMIC, EVENT, FENCE, LOAD, STORE, Scheduler, SeesValues, View
from shmcons.sim.schedules import Blind
from shmcons.sim.spare_stacks import FIBERS_ARE_SAFE, borrow_stacks, return_stacks
from shmcons.sim.waiting import NEVER, PATIENCE, PATIENCE_ON_A_MACHINE, Waiter
from shmcons.traces.attempts import Attempt, Entrant, Hung, Outcome, Timing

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
        memory: str,
        trace: bool,
        journal: Journal | None = None,
        on_steps: Callable[[int], object] | None = None,
    ) -> None:
        procs = setup.procs
        self.setup, self.entrants, self.scheduler = setup, entrants, scheduler
        self.trace, self.journal, self.on_steps = trace, journal, on_steps
        self.on_a_bit = is_on_a_bit(setup)
        self.memory = Memory(memory, setup.regions, procs)
        self.now = self.next_report = 0
        self.processes: list[Process] = []
        self.events: list[Event] = []
        self.blocked: dict[int, Process] = {}
        self.spinners: set[int] = set()
        """On a machine: the seats that have made a lap in vain since memory last changed."""
        self.patience = PATIENCE_ON_A_MACHINE if isinstance(scheduler, Machine) else PATIENCE
        if self.on_a_bit:  # consensus must be wait-free
            self.patience = NEVER

        # Each seat's pending step, which the scheduler sees.
        self.kind: list[str | None] = [None] * procs
        self.address = [0] * procs
        self.word = [0] * procs
        self.runnable = list(range(procs))
        self.pick = scheduler.pick
        self.picker: Picker | None = None
        self.cores: Cores | None = None
        self.shows_addresses = True
        self.brief_scheduler(seed)
        if self.journal is not None:
            self.memory.on_landing = self.tell_of_landing

        self.main = getcurrent()
        self.booting = True
        # The process that runs was picked while it was blocked, for the step that it will ask for.
        self.granted = False
        on_fibers = FIBERS_ARE_SAFE and setup.compiled is not None and self.journal is None
        self.stacks = borrow_stacks(procs) if on_fibers else None
        self.threads = [greenlet(self.occupy) for _ in range(0 if self.stacks else procs)]
        self.resume = [thread.switch for thread in self.threads]
        self.seated: list[Any] = [None] * procs  # on fibers: each seat's present process

    def brief_scheduler(self, seed: int) -> None:
        """Show it what its class may know."""
        scheduler, memory = self.scheduler, self.memory
        inputs = [entrant.input for entrant in self.entrants[: self.setup.procs]]
        random = Random(f"schedule {seed}")
        scheduler.view = View(
            inputs, self.setup.regions, random, self.runnable, self.kind, self.address, memory.buffered
        )
        if isinstance(scheduler, Machine) and memory.capacity:
            raise ValueError("a machine's cores wait for each store, so with one, memory must be 'sc'")
        if isinstance(scheduler, Listening):
            is_plain = not memory.capacity and not any(entrant.fault for entrant in self.entrants)
            self.journal = _to_both(scheduler.listen((self.setup.name, inputs), is_plain), self.journal)
            self.patience = NEVER  # it follows every step
        if isinstance(scheduler, SeesValues):
            scheduler.word, scheduler.memory = self.word, memoryview(memory.raw).toreadonly().cast("Q")

    def run(self) -> Outcome:
        began = time.perf_counter()
        try:
            self.boot()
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
        for seat in list(self.memory.buffered):
            self.memory.flush(seat)
        attempts = [process.attempt for process in self.processes]
        traces = [process.trace() for process in self.processes] if self.trace else None
        self.processes.clear()  # they refer to us, and a cycle would wait for the collector
        self.seated.clear()
        if self.stacks is not None:
            return_stacks(self.stacks)
        seconds, warning = time.perf_counter() - began, self.scheduler.warning
        words, timing = bytes(self.memory.raw), self.timing(attempts)
        return Outcome(attempts, traces, words, seconds, warning=warning, events=self.events, timing=timing)

    def timing(self, attempts: list[Attempt]) -> Timing | None:
        if self.cores is None:
            return None
        latencies: list[int | None] = [None] * self.setup.procs
        last_return = 0
        for attempt in attempts:
            if attempt.returned:
                seat = attempt.seat
                latencies[seat] = self.cores.clock[seat] - self.cores.arrivals[seat]
                last_return = max(last_return, self.cores.clock[seat])
        return Timing(last_return, latencies, self.cores.misses if self.cores.has_caches else None)

    def boot(self) -> None:
        """Run each process up to its first step, and then start the scheduler."""
        for seat in range(self.setup.procs):
            if self.stacks is None:
                self.threads[seat].switch(seat)
            else:
                self.seat_fiber(seat, seat)
        self.booting = False
        self.scheduler.start()
        if isinstance(self.scheduler, Blind):
            self.picker = self.scheduler.picker
            self.shows_addresses = self.picker.sees_addresses
            self.cores = self.picker if isinstance(self.picker, Cores) else None

    def choose(self) -> int:
        """Land the stores that the scheduler wants landed, and give the seat that it picks."""
        while self.memory.buffered:
            drained = self.scheduler.drain()
            if drained is None:
                break
            if drained not in self.memory.buffered:
                raise ValueError(f"the scheduler drained seat {drained!r}, which has no buffered store")
            self.memory.land(drained)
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

    def vacate(self, seat: int) -> None:
        self.kind[seat], self.granted = None, False
        del self.runnable[bisect_left(self.runnable, seat)]

    # On fibers

    def seat_fiber(self, seat: int, index: int | None) -> None:
        if index is None or self.stacks is None:
            self.vacate(seat)
            return
        process = self.seated[seat] = Process(self, self.entrants[index])
        words, has_buffers = self.memory.words.size, self.memory.capacity > 0
        process.fiber = Fiber(self.stacks, self.setup.compiled, words, process.entrant, has_buffers)
        self.processes.append(process)
        process.fiber.resume()
        self.post(process)

    def drive(self) -> None:
        """The whole run on fibers. A return between two switches would cost more than the rest of a step."""
        while self.runnable:
            process = self.seated[self.choose()]
            fiber = process.fiber
            if fiber.request == LOADING:
                process.count(fiber.address, 0)
                fiber.word = self.memory.load(process.seat, fiber.address)
            elif fiber.request == STORING:
                process.count(fiber.address, 1)
                self.memory.store(process.seat, fiber.address, fiber.word)
            else:
                self.memory.flush(process.seat)
            fiber.resume()
            self.post(process)

    def post(self, process: "Process") -> int:
        """Show the scheduler a fiber's new request, unless its process ends here."""
        fiber, seat = process.fiber, process.seat
        while fiber.request == FENCING and not process.buffer:
            fiber.resume()
        if fiber.request == FENCING:
            self.kind[seat], self.address[seat] = FENCE, process.buffer[-1][0]
        elif fiber.request == ENDED or process.steps >= process.last_step:
            self.retire(process)
        else:
            kind = LOAD if fiber.request == LOADING else STORE
            if self.kind[seat] is not kind:
                self.kind[seat] = kind
            if self.shows_addresses:
                self.address[seat] = fiber.address
            elif self.cores is not None:
                self.cores.address[seat] = fiber.address
            if self.shows_addresses and fiber.request == STORING:
                bits = fiber.word
                self.word[seat] = bits
        return 0

    def retire(self, process: "Process") -> None:
        fiber = process.fiber
        returned = fiber.request == ENDED and fiber.error is None
        if fiber.request != ENDED:
            process.end = Killed if process.entrant.fault else Hung
        process.fell_back = fiber.fell_back
        fiber.close()
        process.conclude(returned, fiber.word if returned else None, fiber.error)
        self.seat_fiber(process.seat, process.entrant.heir if process.entrant.fault else None)

    # On greenlets

    def occupy(self, seat: int) -> None:
        """A seat's whole life: its first process, and any successor."""
        index: int | None = seat
        while index is not None:
            process = Process(self, self.entrants[index])
            self.processes.append(process)
            process.take_part()
            index = process.entrant.heir if process.entrant.fault else None
        self.vacate(seat)

    def await_turn(self, seat: int, kind: str, address: int) -> None:
        if self.granted:
            self.granted = False
            return
        self.show_step(seat, kind, address)
        if self.booting:
            self.main.switch()
            return
        try:
            chosen = self.choose()
        except (Exception, SystemExit) as error:  # the scheduler's fault, not this process's
            self.abort(error)
            return
        if chosen != seat:
            self.resume[chosen]()

    def show_step(self, seat: int, kind: str, address: int) -> None:
        self.kind[seat] = kind
        self.address[seat] = address
        if self.cores is not None:
            self.cores.address[seat] = address

    def abort(self, error: BaseException) -> None:
        """End the whole run with an error that is no process's own."""
        if getcurrent() is self.main:
            raise error
        self.main.throw(type(error), error, error.__traceback__)

    # Waiting

    def must_spin(self, process: "Process") -> bool:
        """On a machine, a lap that misses delays others. It is made again, unless all of them wait too."""
        if self.cores is None:
            return False
        self.spinners.add(process.seat)
        return not self.all_spin() and not self.cores.only_hits(process.seat, process.waiter.steps)

    def all_spin(self) -> bool:
        return len(self.spinners) >= len(self.runnable) and self.spinners.issuperset(self.runnable)

    def block(self, process: "Process") -> None:
        """Returns once the process has been woken and then picked."""
        self.blocked[process.seat] = process
        for address in process.waiter.words:
            self.memory.watchers.setdefault(address, {})[process.seat] = process.wake_if_outdated
        if self.cores is not None:
            # Once all spin, they would only rouse each other for ever.
            self.cores.watch(
                process.seat, () if self.all_spin() else process.waiter.words, process.wake_to_spin
            )
        self.vacate(process.seat)
        self.main.switch()
        self.granted = True

    def wake(self, process: "Process") -> None:
        seat, waiter = process.seat, process.waiter
        del self.blocked[seat]
        for address in waiter.words:
            del self.memory.watchers[address][seat]
        kind, address = waiter.steps[0] if waiter.steps else (EVENT, 0)
        self.show_step(seat, kind, address)
        insort(self.runnable, seat)
        self.scheduler.wake(seat)

    def break_stalemate(self) -> None:
        """Nobody can step. Unless a store lands, a fault strikes or a plain loop ends, it is a deadlock."""
        if self.memory.buffered:
            self.memory.land(self.memory.buffered[0])
            return
        victims, looping, futile_steps = [], [], 0
        for process in self.blocked.values():
            waiter = process.waiter
            if process.entrant.fault and (waiter.is_trying or waiter.seems_to_spin):
                victims.append(process)
            elif not waiter.is_trying:
                looping.append(process)
                futile_steps += waiter.quiet_steps if waiter.seems_to_spin else 0
        if victims:
            self.release(victims[:1], Killed)
        elif not looping:
            self.release(list(self.blocked.values()), Stuck)
        elif futile_steps < self.setup.algorithm.max_steps:
            self.release(looping, None)
        else:
            self.release(looping, Hung)

    def release(self, processes: list["Process"], end: type[BaseException] | None) -> None:
        for process in processes:
            process.end = end
            self.wake(process)

    # The journal

    def note(self, seat: int, event: str, operand: int, value: int) -> None:
        """As `tell`, for a word, which costs nothing if nobody listens."""
        if self.journal is not None:
            self.tell(seat, event, operand, value)

    def tell_of_landing(self, seat: int, address: int, word: int) -> None:
        self.tell(seat, "drain", address, word)

    def tell(self, seat: int, event: str, operand: int, value: Any) -> None:
        if self.journal is not None:
            try:
                self.journal(seat, event, operand, value)
            except Exception as error:  # a full disk is not this process's fault
                self.abort(error)


class Process(Tap):
    """One attempt: the tap behind its port, and its driver."""

    def __init__(self, simulation: Simulation, entrant: Entrant) -> None:
        self.simulation = simulation
        self.memory = self.simulation.memory
        self.entrant, self.seat = entrant, entrant.seat
        self.dice: Port
        self.fiber: Fiber
        self.buffer = self.memory.buffers[entrant.seat]
        algorithm = self.simulation.setup.algorithm
        if self.simulation.trace:
            self.entries = bytearray(8 * min(algorithm.typical_steps, 1 << 16))
            self.log = Port(self.entries)
        self.steps = self.entered = 0
        self.last_step = entrant.fault_step if entrant.fault else algorithm.max_steps
        self.fell_back = False
        self.end: type[BaseException] | None = None
        self.waiter: Waiter

    def take_part(self) -> None:
        simulation, entrant = self.simulation, self.entrant
        self.dice = Port(bytearray(), entrant.seed)
        self.waiter = Waiter(self.memory, self.seat, simulation.patience)
        simulation.tell(self.seat, "start", 0, entrant.input)
        try:
            port = Port(tap=self, size=self.memory.words.size)
            result = simulation.setup.play(port, self, self.seat, entrant.input)
        except (Killed, Hung, Stuck):
            self.conclude(False, None, None)
        except (Exception, SystemExit) as error:
            if is_from_handler(error):
                raise
            self.conclude(False, None, error)
        else:
            self.conclude(True, result, None)

    def conclude(self, returned: bool, result: Any, error: BaseException | None) -> None:
        simulation, entrant, cut_off = self.simulation, self.entrant, isinstance(error, IncompleteError)
        if error is not None:
            simulation.tell(self.seat, "cut" if cut_off else "raise", 0, None if cut_off else error)
        if entrant.fault:
            returned, result = False, None
            self.memory.flush(self.seat)  # the kernel's exit path is a fence
            simulation.events.append(Event(simulation.now, self.seat, KILLED, None))
            simulation.note(self.seat, "kill", 0, 0)
        elif returned:
            simulation.tell(self.seat, "decide" if simulation.on_a_bit else "return", 0, result)
        self.attempt = Attempt(
            seat=self.seat,
            input=entrant.input,
            fault=entrant.fault,
            decision=result,
            steps=self.steps,
            fell_back=self.fell_back,
            entered=self.entered if self.steps else simulation.now,
            left=simulation.now,
            struck=simulation.now,
            hung=self.end is Hung,
            error=None if error is None else describe_error(error),
            returned=returned,
            cut_off=cut_off,
            stuck=self.end is Stuck,
        )

    def step(self, kind: str, address: int, is_store: int) -> None:
        """Returns when it is this access's turn."""
        if self.steps >= self.last_step:
            self.end = self.end or (Killed if self.entrant.fault else Hung)
            raise self.end
        # A machine lets everyone move, and there a loop that counts may be a delay.
        if self.waiter.is_spinning(kind, address) and (
            self.waiter.seems_to_spin or self.simulation.cores is None
        ):
            self.sleep()
        self.simulation.await_turn(self.seat, kind, address)
        self.count(address, is_store)

    def count(self, address: int, is_store: int) -> int:
        simulation = self.simulation
        if self.steps == 0:  # until now it was a process that had not started
            self.entered = simulation.now
        simulation.now += 1
        if simulation.trace:
            if self.steps == self.log.size:
                self.grow_trace()
            self.log.store(self.steps, simulation.now << TIME_SHIFT | address << ADDRESS_SHIFT | is_store)
        self.steps += 1
        return 0

    def grow_trace(self) -> None:
        more_steps = 128 + self.log.size // 2
        self.entries = self.entries + bytes(8 * more_steps)
        self.log = Port(self.entries)

    def trace(self) -> memoryview:
        return memoryview(self.entries)[: 8 * self.steps]

    def changes_memory(self) -> None:
        self.waiter.moved_on()
        if self.simulation.spinners:
            self.simulation.spinners.clear()

    # As a tap

    def load(self, address: int) -> int:
        self.step(LOAD, address, 0)
        word = self.memory.load(self.seat, address)
        self.waiter.changed_nothing(LOAD, address, word)
        self.simulation.note(self.seat, LOAD, address, word)
        return word

    def store(self, address: int, word: int) -> int:
        bits = word
        self.simulation.word[self.seat] = bits
        self.step(STORE, address, 1)
        if not self.waiter.is_trying and not self.buffer and self.memory.load(self.seat, address) == bits:
            self.waiter.changed_nothing(STORE, address, bits)
        else:
            self.changes_memory()
        self.simulation.note(self.seat, STORE, address, bits)
        return self.memory.store(self.seat, address, bits)

    def fence(self) -> int:
        if self.buffer:
            self.waiter.moved_on()
            self.simulation.await_turn(self.seat, FENCE, self.buffer[-1][0])
            self.memory.flush(self.seat)
        self.simulation.note(self.seat, FENCE, 0, 0)
        return 0

    def below(self, bound: int) -> int:
        draw = self.dice.below(bound)
        self.waiter.moved_on()
        self.simulation.note(self.seat, "draw", bound, draw)
        return draw

    def note_fallback(self) -> int:
        self.fell_back = True
        self.simulation.note(self.seat, "fallback", 0, 0)
        return 0

    # As a driver

    def flip(self, numerator: int, denominator: int) -> bool:
        return self.below(denominator) < numerator

    def checkpoint(self, state: tuple[Hashable, ...]) -> None:
        pass

    def update(self, address: int, update: Update) -> int:
        self.step(ATOMIC, address, 1)
        self.memory.flush(self.seat)
        old = self.memory.load(self.seat, address)
        new = update.apply(old)
        if new == old:
            self.waiter.changed_nothing(ATOMIC, address, old)
        else:
            self.changes_memory()
        self.simulation.tell(self.seat, ATOMIC, address, (update, old))
        self.memory.write(address, new)
        return old

    def announce(self, kind: str, detail: Hashable) -> None:
        simulation = self.simulation
        if kind in DEFERRED:
            simulation.await_turn(self.seat, EVENT, 0)
        self.waiter.moved_on()
        simulation.events.append(Event(simulation.now, self.seat, kind, detail))
        simulation.tell(self.seat, EVENT, 0, (kind, detail))

    def wait_until(self, condition: Callable[[], Any]) -> Any:
        waiter = self.waiter
        was_trying, waiter.is_trying = waiter.is_trying, True
        try:
            while True:
                waiter.begin_lap()
                if answer := condition():
                    return answer
                if waiter.is_in_lap:
                    if not self.entrant.fault:
                        self.last_step += len(waiter.steps)  # waiting is not hanging
                    self.sleep()
        finally:
            waiter.is_trying = was_trying
            waiter.moved_on()

    def sleep(self) -> None:
        """Until a word that its lap read has changed, or nobody else can step."""
        if self.waiter.is_outdated():
            self.waiter.moved_on()
        elif self.simulation.must_spin(self):
            self.spin_on()
        else:
            self.simulation.block(self)
        if self.end is not None:
            if self.end is Stuck:
                self.simulation.note(self.seat, "stuck", 0, 0)
            self.last_step, self.simulation.granted = 0, False
            raise self.end

    def spin_on(self) -> None:
        if not self.waiter.is_trying and not self.entrant.fault:
            self.last_step += self.waiter.quiet_steps  # waiting is not hanging
        self.waiter.moved_on()

    def wake_to_spin(self) -> None:
        self.spin_on()
        self.simulation.wake(self)

    def wake_if_outdated(self) -> None:
        if self.waiter.is_outdated():
            self.waiter.moved_on()
            self.simulation.wake(self)
