"""The unfolded phase clock (Fig. 12), which tells processes when a phase has had enough work.

Each round of work sets one random cell of the first array that does not look full. A process keeps a
private cursor and never returns to an array, so the clock cannot stall and no array is used for long
(Lemma 24). It can run ahead, which costs speed and never safety.

A process also leaves an array that others have left. Otherwise a scheduler could send in stragglers to
rewrite most of an array of votes after the others have read it.
"""

from shmcons.protocols.binary.roles import CLOCK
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
        self.start = layout.add(f"clock.{stage}", *shape, stage=stage, role=CLOCK).start

    def shape(self, constants: dict[str, int]) -> tuple[int, int, int]:
        return self.phases, constants["clock_arrays"], self.cells

    def read(self, port: Port, cursor: int) -> int:
        """The cursor, moved past every array that others have left or that looks full."""
        arrays, cells = self.phases * self.ticks_per_phase, self.cells
        while cursor < arrays:
            first = self.start + cursor * cells
            others_left = cursor + 1 < arrays and port.load_any(first + cells, cells) == 1
            if not others_left and not self.looks_full(port, first):
                break
            cursor += 1
        return cursor

    def update(self, port: Port, cursor: int) -> int:
        port.store(self.start + cursor * self.cells + port.below(self.cells), 1)
        return 0

    def looks_full(self, port: Port, first: int) -> int:
        cells, zeros_left = self.cells, self.zeros_allowed
        for _ in range(self.sample):
            zeros_left += port.load_any(first, cells) - 1
            if zeros_left < 0:
                return False
        return True
