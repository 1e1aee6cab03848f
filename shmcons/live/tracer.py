"""The tap behind a real worker's port: it counts and traces each step, yields, and lets a fault strike.

When it yields or strikes depends on the seed and the time, never on a value.
"""

from collections.abc import Callable
from typing import Any

from shmcons.live.scoreboard import (
    ENTERED,
    FELL_BACK,
    FUTILE_TRIES,
    LEFT,
    LOOPING,
    ORIGIN,
    RESUMED,
    RUNNING,
    SPIN_STEPS,
    STEPS,
    STRUCK,
    TRACE_CUT,
    TRACES_FULL,
    WAIT,
    WILL_RESUME,
)
from shmcons.registers.entries import ADDRESS_SHIFT, TIME_LIMIT, TIME_SHIFT
from shmcons.registers.port import Port, Tap
from shmcons.registers.updates import Update
from shmcons.traces.attempts import Hung
from shmcons.traces.kept_words import MOST_STEPS, UNFINISHED, of_update

NEVER = 1 << 62
STEPS_BETWEEN_HEARTBEATS = 64
LONGEST_GAP = 1 << 24


class Tracer(Tap):
    def __init__(self, memory: Port, log: Port, head: Port, record: Port, dice: Port, max_steps: int) -> None:
        """An empty `log` means no trace. Yields draw from `dice`, so they move no draw of a protocol."""
        self.memory, self.log, self.head, self.record, self.dice = memory, log, head, record, dice
        self.tracing = log.size > 0
        self.max_steps = self.allowance = max_steps
        self.is_excused = False
        self.steps = self.next_chore = 0
        self.changes = 0  # stores, draws and the like: whatever may make a wait's next try differ
        self.origin = self.latest = self.resumed = 0
        self.futile_tries = self.changes_before_spin = 0
        self.fault_at = self.yield_at = self.spin_ends_at = self.spill_at = NEVER
        self.may_spin = False
        self.spilled = self.yield_every = self.gap = 0
        self.meet_fault: Callable[[], object] | None = None
        self.heartbeat: Callable[[], object] | None = None
        self.steps_kept = 0

    def keep_words(self, room: Port) -> None:
        self.kept, self.steps_kept = room, MOST_STEPS

    def spill_with(self, spill: Callable[[], object]) -> None:
        """Whenever the log is full, `spill` takes its entries away, and it is filled again."""
        self.spill, self.spill_at = spill, self.log.size

    def aim(self, meet_fault: Callable[[], object], step: int) -> None:
        """`meet_fault` returns only if the fault is a stop, once that is over."""
        self.meet_fault, self.fault_at = meet_fault, step

    def detect_spins(self, is_wanted: bool) -> None:
        """From here on a plain loop is taken for a wait, or it is not."""
        self.may_spin, self.changes_before_spin = is_wanted, self.changes
        self.spin_ends_at = self.steps + SPIN_STEPS if is_wanted else NEVER
        self.next_chore = min(self.next_chore, self.spin_ends_at)

    def tried_in_vain(self, is_looping: bool) -> None:
        """The supervisor tells a deadlock from these counts."""
        self.futile_tries += 1
        self.record.store(LOOPING, is_looping)
        self.record.store(FUTILE_TRIES, self.futile_tries)

    def moved_on(self) -> None:
        if self.futile_tries:
            self.futile_tries = 0
            self.record.store(FUTILE_TRIES, 0)
            self.record.store(WAIT, self.record.load(WAIT) + 1)

    def enter(self, yield_every: int) -> int:
        self.origin = self.head.load(ORIGIN)
        self.latest = self.resumed = self.now()
        self.record.store(ENTERED, self.latest)
        self.is_excused = self.may_spin and self.head.load(WILL_RESUME) != 0
        self.yield_every = self.gap = yield_every
        if yield_every:
            self.yield_at = 1 + self.dice.below(yield_every)
        return 0

    def leave(self) -> int:
        """A victim that was too quick for its fault is struck here, before it can tell anyone."""
        self.strike()
        self.record.store(LEFT, self.now())
        return 0

    def load(self, address: int) -> int:
        self.step(address, 0)
        return self.keep(self.memory.load(address))

    def store(self, address: int, word: int) -> int:
        self.step(address, 1)
        self.memory.store(address, word)
        self.keep(word)
        self.changes += 1
        return 0

    def fence(self) -> int:
        self.memory.fence()
        return 0

    def below(self, bound: int) -> int:
        self.changes += 1
        return self.memory.below(bound)

    def note_fallback(self) -> int:
        self.record.store(FELL_BACK, 1)
        return 0

    def draw(self, bound: int) -> int:
        return self.below(bound)

    def count_store(self, address: int) -> None:
        self.step(address, 1)
        if self.steps <= self.steps_kept:
            self.kept.store(MOST_STEPS + 2 * self.steps - 2, UNFINISHED)

    def keep_update(self, update: Update, old: int) -> None:
        if self.steps <= self.steps_kept:
            kept: Any = self.kept  # its checked calls, which take unsigned words
            word, instruction = of_update(update, old)
            kept.store(self.steps - 1, word)
            kept.store(MOST_STEPS + 2 * self.steps - 1, old)
            kept.store(MOST_STEPS + 2 * self.steps - 2, instruction)

    def keep(self, word: int) -> int:
        if self.steps <= self.steps_kept:
            self.kept.store(self.steps - 1, word)
        return word

    def stamp(self) -> int:
        self.latest = self.now()
        return self.latest

    def pause(self) -> None:
        if self.yield_every:
            self.yield_cpu()

    def yield_cpu(self) -> None:
        self.memory.yield_cpu()

    def now(self) -> int:
        return max(self.memory.nanoseconds() - self.origin, self.latest + 1)

    def step(self, address: int, is_store: int) -> int:
        if self.steps >= self.next_chore:
            self.do_chores()
        if self.tracing:
            self.latest = self.now()
            entry = self.steps - self.spilled
            if entry == self.log.size or self.latest >= TIME_LIMIT or self.head.load(TRACES_FULL):
                self.tracing = False
                self.record.store(TRACE_CUT, 1)
            else:
                self.log.store(entry, self.latest << TIME_SHIFT | address << ADDRESS_SHIFT | is_store)
        self.steps += 1
        self.record.store(STEPS, self.steps)
        return 0

    def do_chores(self) -> int:
        if self.steps >= self.fault_at:
            self.strike()
        if self.steps >= self.spin_ends_at:
            self.look_for_spin()
        if self.steps >= self.max_steps:
            self.run_out_of_steps()
        if self.steps >= self.spill_at:
            self.spill_log()
        if self.steps >= self.yield_at:
            self.give_way()
        self.next_chore = min(self.fault_at, self.max_steps, self.yield_at, self.spin_ends_at, self.spill_at)
        if self.heartbeat is not None:
            self.heartbeat()
            self.next_chore = min(self.next_chore, self.steps + STEPS_BETWEEN_HEARTBEATS)
        return 0

    def spill_log(self) -> None:
        if self.tracing:
            self.spill()
        self.spilled, self.spill_at = self.steps, self.steps + self.log.size

    def run_out_of_steps(self) -> None:
        """It may be waiting for a stopped process, so only steps that follow the resumption make a hang."""
        if not self.is_excused:
            raise Hung
        self.is_excused = not self.head.load(RESUMED)
        self.max_steps = self.steps + self.allowance

    def look_for_spin(self) -> None:
        if self.changes == self.changes_before_spin:
            self.tried_in_vain(True)
            self.max_steps += SPIN_STEPS  # waiting is not hanging
        else:
            self.moved_on()
        self.detect_spins(True)

    def strike(self) -> int:
        self.fault_at = NEVER
        if self.meet_fault is not None and not self.head.load(RESUMED):
            self.record.store(STRUCK, self.now())
            self.meet_fault()
        return 0

    def give_way(self) -> int:
        """Yield. A busy outsider keeps the CPU for a whole time slice, so yield less while one is about."""
        before = self.now()
        self.memory.yield_cpu()
        turn, self.resumed = before - self.resumed, self.now()
        explained = 300_000 + self.head.load(RUNNING) * (20_000 + min(2 * turn, 100_000))
        if self.resumed - before > explained:
            self.gap = min(4 * self.gap, LONGEST_GAP)
        else:
            self.gap = max(self.gap - self.gap // 4 - 1, self.yield_every)
        self.yield_at = self.steps + 1 + self.dice.below(2 * self.gap - 1)
        return 0
