"""The unfolded phase clock (Fig. 12), which tells processes when a phase has had enough work.

Each round of work sets one random cell of the first array that does not look full. A process keeps a
private cursor and never returns to an array, so the clock cannot stall and no array is used for long
(Lemma 24). It can run ahead, which costs speed and never safety.
"""

from shmcons.protocols.cells import EMPTY
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port


class Clock:
    def __init__(self, layout: Layout, stage: str, phases: int, constants: dict[str, int]) -> None:
        self.phases = phases
        self.cells = constants["clock_cells"]
        self.sample = constants["clock_sample"]
        self.zeros_allowed = constants["clock_zeros"]
        shape = self.shape(constants)
        self.ticks_per_phase = shape[1]
        self.start = layout.add(f"clock.{stage}", *shape, stage=stage).start

    def shape(self, constants: dict[str, int]) -> tuple[int, int, int]:
        return self.phases, constants["clock_arrays"], self.cells

    def read(self, port: Port, cursor: int) -> int:
        """The cursor, moved past every array that looks full."""
        while cursor < self.phases * self.ticks_per_phase and self.looks_full(port, cursor):
            cursor += 1
        return cursor

    def update(self, port: Port, cursor: int) -> int:
        port.store(self.start + cursor * self.cells + port.below(self.cells), 1)
        return 0

    def looks_full(self, port: Port, array: int) -> int:
        first, cells = self.start + array * self.cells, self.cells
        ones_wanted, zeros_left = self.sample - self.zeros_allowed, self.zeros_allowed
        while ones_wanted > 0 and zeros_left >= 0:
            empty = port.load(first + port.below(cells)) == EMPTY
            zeros_left -= empty
            ones_wanted -= 1 - empty
        return zeros_left >= 0
