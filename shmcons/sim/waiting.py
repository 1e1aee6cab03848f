"""Detects that a simulated process is busy-waiting.

A *lap* is some steps that change nothing, and that the process would repeat until a word that they read
changes. It is a failed try of `wait_until`, or one turn of a plain loop.
"""

from shmcons.sim.memory import Memory
from shmcons.sim.spinning import Landmark

# How many steps a process makes without changing anything before we look for a loop; and before even a loop
# that counts is a wait, so that a scheduler which would pick it for ever lets the others move.
QUIET_STEPS = 64
LONGEST_SPIN = 1 << 14
QUIET_STEPS_ON_A_MACHINE = 4  # there the wait for a miss is filled with hits, and each would be a step
NEVER = 1 << 62


class Waiter:
    def __init__(self, memory: Memory, seat: int, first_lap_at: int) -> None:
        self.memory, self.seat, self.first_lap_at = memory, seat, first_lap_at
        self.is_trying = False
        """Whether it is inside `wait_until`."""
        self.is_in_lap = False
        self.steps: list[tuple[str, int]] = []
        self.words: dict[int, int] = {}
        """What the lap has read, by address."""
        self.landmark: Landmark
        """Where a plain loop's lap began."""
        self.seems_to_spin = False
        self.quiet_steps, self.next_lap_at = 0, first_lap_at

    def begin_lap(self) -> None:
        self.steps, self.words, self.is_in_lap = [], {}, True

    def changed_nothing(self, kind: str, address: int, word: int) -> None:
        self.quiet_steps += 1
        if self.is_in_lap:
            self.steps.append((kind, address))
            if self.words.setdefault(address, word) != word:
                self.moved_on()

    def moved_on(self) -> None:
        """It has changed something, or learnt something, so its next steps may differ from its last."""
        self.is_in_lap = False
        self.quiet_steps, self.next_lap_at = 0, self.first_lap_at

    def is_spinning(self, kind: str, address: int) -> bool:
        """Asked before each access: whether this one begins a plain loop's lap again.

        Each lap that is begun has twice as long to come round as the last, so a loop of any length is found.
        """
        if self.is_trying:
            return False
        if self.is_in_lap and self.steps[0] == (kind, address) and self.landmark.is_reached():
            self.is_in_lap, self.seems_to_spin = False, self.landmark.is_unchanged()
            return self.seems_to_spin or self.quiet_steps >= LONGEST_SPIN
        if self.quiet_steps >= self.next_lap_at:
            self.begin_lap()
            self.landmark, self.next_lap_at = Landmark(), 2 * self.quiet_steps
        return False

    def is_outdated(self) -> bool:
        for address, word in self.words.items():  # noqa: SIM110 - Cython has no closure here
            if self.memory.load(self.seat, address) != word:
                return True
        return False
