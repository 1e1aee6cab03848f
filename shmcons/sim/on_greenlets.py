"""Runs processes that are written in Python, each on a greenlet, as the tap and driver behind their ports."""

from collections.abc import Callable, Hashable
from typing import Any

from greenlet import greenlet

from shmcons.algorithms.events import DEFERRED, Event
from shmcons.algorithms.places import is_from_handler
from shmcons.registers.port import Port
from shmcons.registers.updates import Update
from shmcons.sim.blocking import Blockable, Blocking
from shmcons.sim.listening import Listening
from shmcons.sim.machines import Machine
from shmcons.sim.process import Killed, Process, Stuck
from shmcons.sim.scheduler import ATOMIC, EVENT, FENCE, LOAD, STORE
from shmcons.sim.state import RunState
from shmcons.sim.turns import Turns
from shmcons.sim.waiting import NEVER, QUIET_STEPS, QUIET_STEPS_ON_A_MACHINE, Waiter
from shmcons.traces.attempts import Entrant, Hung


class OnGreenlets:
    def __init__(self, state: RunState) -> None:
        self.state = state
        self.turns = Turns(state)
        self.blocking = Blocking(state, self.turns)
        self.processes: list[Process] = []
        self.first_lap_at = QUIET_STEPS_ON_A_MACHINE if isinstance(state.scheduler, Machine) else QUIET_STEPS
        if self.state.on_a_bit or isinstance(state.scheduler, Listening):
            self.first_lap_at = NEVER  # consensus must be wait-free, and a listener follows every step

    def run(self) -> list[Process]:
        threads = [greenlet(self.occupy) for _ in range(self.state.setup.procs)]
        self.turns.resume = [thread.switch for thread in threads]
        try:
            for seat, thread in enumerate(threads):
                thread.switch(seat)
            self.turns.is_scheduling = True
            self.state.start_scheduler()
            while self.state.runnable or self.blocking.blocked:
                if self.state.runnable:
                    self.turns.resume[self.state.choose()]()
                else:
                    self.blocking.break_stalemate()
        finally:
            self.turns.is_scheduling = False  # so that a process's `finally` asks no scheduler
            for thread in threads:
                thread.throw()
        return self.processes

    def occupy(self, seat: int) -> None:
        """A seat's whole life: its first process, and any successor."""
        entrant: Entrant | None = self.state.entrants[seat]
        while entrant is not None:
            process = GreenletProcess(self.blocking, entrant, self.first_lap_at)
            self.processes.append(process)
            process.take_part()
            entrant = process.successor()
        self.turns.leave(seat)


class GreenletProcess(Blockable):
    def __init__(self, blocking: Blocking, entrant: Entrant, first_lap_at: int) -> None:
        self.blocking = blocking
        Process.__init__(self, self.blocking.state, entrant)
        self.turns, self.memory = self.blocking.turns, self.state.memory
        self.dice = Port(bytearray(), entrant.seed)
        self.waiter = Waiter(self.memory, self.seat, first_lap_at)

    def take_part(self) -> None:
        self.state.tell(self.seat, "start", 0, self.entrant.input)
        try:
            port = Port(tap=self, size=self.memory.words.size)
            result = self.state.setup.play(port, self, self.seat, self.entrant.input)
        except (Killed, Hung, Stuck):
            self.conclude(False, None, None)
        except (Exception, SystemExit) as error:
            if is_from_handler(error):
                raise
            self.conclude(False, None, error)
        else:
            self.conclude(True, result, None)

    def step(self, kind: str, address: int, is_store: int) -> None:
        """Returns when it is this access's turn."""
        if self.steps >= self.last_step:
            self.end = self.end or (Killed if self.entrant.fault else Hung)
            raise self.end
        # A machine lets everyone move, and there a loop that counts may be a delay.
        if self.waiter.is_spinning(kind, address) and (self.waiter.seems_to_spin or self.state.cores is None):
            self.blocking.sleep(self)
        self.turns.await_turn(self.seat, kind, address)
        self.count(address, is_store)

    def changes_memory(self) -> None:
        self.waiter.moved_on()
        if self.blocking.spinners:
            self.blocking.spinners.clear()

    # As a tap

    def load(self, address: int) -> int:
        self.step(LOAD, address, 0)
        word = self.memory.load(self.seat, address)
        self.waiter.changed_nothing(LOAD, address, word)
        self.state.note(self.seat, LOAD, address, word)
        return word

    def store(self, address: int, word: int) -> int:
        bits = word
        self.state.word[self.seat] = bits
        self.step(STORE, address, 1)
        is_direct = not self.waiter.is_trying and not self.memory.is_buffering(self.seat)
        if is_direct and self.memory.load(self.seat, address) == bits:
            self.waiter.changed_nothing(STORE, address, bits)
        else:
            self.changes_memory()
        self.state.note(self.seat, STORE, address, bits)
        return self.memory.store(self.seat, address, bits)

    def fence(self) -> int:
        if self.memory.is_buffering(self.seat):
            self.waiter.moved_on()
            self.turns.await_turn(self.seat, FENCE, self.memory.last_buffered(self.seat))
            self.memory.flush(self.seat)
        self.state.note(self.seat, FENCE, 0, 0)
        return 0

    def below(self, bound: int) -> int:
        draw = self.dice.below(bound)
        self.waiter.moved_on()
        self.state.note(self.seat, "draw", bound, draw)
        return draw

    def note_fallback(self) -> int:
        self.fell_back = True
        self.state.note(self.seat, "fallback", 0, 0)
        return 0

    # As a driver

    def flip(self, numerator: int, denominator: int) -> bool:
        return self.below(denominator) < numerator

    def checkpoint(self) -> None:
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
        self.state.tell(self.seat, ATOMIC, address, (update, old))
        self.memory.write(address, new)
        return old

    def announce(self, kind: str, detail: Hashable) -> None:
        if kind in DEFERRED:
            self.turns.await_turn(self.seat, EVENT, 0)
        self.waiter.moved_on()
        self.state.events.append(Event(self.state.now, self.seat, kind, detail))
        self.state.tell(self.seat, EVENT, 0, (kind, detail))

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
                    self.blocking.sleep(self)
        finally:
            waiter.is_trying = was_trying
            waiter.moved_on()
