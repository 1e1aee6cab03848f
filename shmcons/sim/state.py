"""The state of a simulated run: the memory, each seat's pending step, and the scheduler that picks one."""

from bisect import bisect_left, insort
from collections.abc import Callable, Sequence
from random import Random
from typing import Any

from greenlet import getcurrent

from shmcons.algorithms.events import Event
from shmcons.algorithms.setup import Setup
from shmcons.catalogue.setups import is_on_a_bit
from shmcons.sim.cores import Cores
from shmcons.sim.listening import Listening
from shmcons.sim.machines import Machine
from shmcons.sim.memory import Memory
from shmcons.sim.pickers import Picker
from shmcons.sim.scheduler import Scheduler, SeesValues, View
from shmcons.sim.schedules import Blind
from shmcons.traces.attempts import Entrant

STEPS_BETWEEN_REPORTS = 1 << 16

Journal = Callable[[int, str, int, Any], object]
"""It is told every event of a run: the seat, the kind, an address or a bound, and a value."""
ARRIVE = "arrive"  # a kind of event, if the schedule staggers arrivals


def _to_both(first: Journal, second: Journal | None) -> Journal:
    return first if second is None else lambda *event: (first(*event), second(*event))


class RunState:
    def __init__(
        self,
        setup: Setup,
        entrants: Sequence[Entrant],
        scheduler: Scheduler,
        seed: int,
        memory: str,
        trace: bool,
        journal: Journal | None,
        on_steps: Callable[[int], object] | None,
    ) -> None:
        procs = setup.procs
        self.setup, self.entrants, self.scheduler = setup, entrants, scheduler
        self.trace, self.journal, self.on_steps = trace, journal, on_steps
        self.on_a_bit = is_on_a_bit(setup)
        self.memory = Memory(memory, setup.regions, procs)
        self.now = self.next_report = 0
        self.events: list[Event] = []
        self.arrivals = [0] * procs
        """By seat: the steps that had been made when its present process arrived."""
        self.main = getcurrent()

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

    # The scheduler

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
        if isinstance(scheduler, SeesValues):
            scheduler.word, scheduler.memory = self.word, memoryview(memory.raw).toreadonly().cast("Q")

    def start_scheduler(self) -> None:
        """Every process must have run up to its first step."""
        self.scheduler.start()
        if isinstance(self.scheduler, Blind):
            self.picker = self.scheduler.picker
            self.shows_addresses = self.picker.sees_addresses
            self.cores = self.picker if isinstance(self.picker, Cores) else None

    def choose(self) -> int:
        """Land the stores that the scheduler wants landed, and give the seat that it picks."""
        if self.memory.buffered:
            self.drain()
        if self.picker is None:
            seat = self.ask_scheduler()
        else:
            seat = self.picker.pick()
            if self.picker.newcomers:
                self.admit(self.picker.newcomers)
        if self.now >= self.next_report:
            self.report_progress()
        return seat

    def drain(self) -> None:
        while self.memory.buffered:
            drained = self.scheduler.drain()
            if drained is None:
                break
            if drained not in self.memory.buffered:
                raise ValueError(f"the scheduler drained seat {drained!r}, which has no buffered store")
            self.memory.land(drained)

    def ask_scheduler(self) -> int:
        picked = self.pick()
        seat = -1 if picked is None else picked
        if seat < 0 or seat >= len(self.kind) or self.kind[seat] is None:
            raise ValueError(f"the scheduler picked seat {picked}, which is not runnable")
        return seat

    def report_progress(self) -> None:
        self.next_report = self.now + STEPS_BETWEEN_REPORTS
        if self.on_steps is not None:  # Python then also heeds Ctrl-C
            self.on_steps(self.now)

    # Pending steps

    def admit(self, newcomers: list[int]) -> None:
        """These seats' first steps are pending from now on."""
        for seat in newcomers:
            self.arrivals[seat] = self.now
            self.note(seat, ARRIVE, 0, 0)
        newcomers.clear()

    def show_step(self, seat: int, kind: str, address: int) -> None:
        self.kind[seat] = kind
        self.address[seat] = address
        if self.cores is not None:
            self.cores.address[seat] = address

    def vacate(self, seat: int) -> None:
        """The seat has ended or is blocked."""
        self.kind[seat] = None
        del self.runnable[bisect_left(self.runnable, seat)]

    def wake(self, seat: int, kind: str, address: int) -> None:
        self.show_step(seat, kind, address)
        insort(self.runnable, seat)
        self.scheduler.wake(seat)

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

    def abort(self, error: BaseException) -> None:
        """End the whole run with an error that is no process's own."""
        if getcurrent() is self.main:
            raise error
        self.main.throw(type(error), error, error.__traceback__)
