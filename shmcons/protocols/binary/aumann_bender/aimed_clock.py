"""The unfolded clock, except that a round sets the unset cell at which its reading stopped.

Fig. 12 sets a random cell, so the last cells of an array take most of its rounds, and a scheduler that holds
their stores makes a phase several times as long. Here a round is wasted only on a cell whose store is held.
Each set cell still stands for a finished round. The cursor is that cell's place among all the clock's cells.
"""

from shmcons.protocols.binary.aumann_bender.clock import Clock
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port


class AimedClock(Clock):
    def __init__(self, layout: Layout, stage: str, phases: int, constants: dict[str, int]) -> None:
        super().__init__(layout, stage, phases, constants)
        self.ticks_per_phase *= self.cells

    def read(self, port: Port, cursor: int) -> int:
        cells, end = self.cells, self.phases * self.ticks_per_phase
        first = cursor - cursor % cells
        while first < end:
            others_left = first + cells < end and port.load_any(self.start + first + cells, cells) == 1
            if not others_left:
                cell = self.find_unset(port, self.start + first)
                if cell < cells:
                    return first + cell
            first += cells
        return end

    def update(self, port: Port, cursor: int) -> int:
        port.store(self.start + cursor, 1)
        return 0

    def find_unset(self, port: Port, first: int) -> int:
        """The place of an unset cell in this array, or `cells` if it looks full."""
        zeros_left = self.zeros_allowed
        for _ in range(self.sample):
            cell = port.below(self.cells)
            if port.load(first + cell) == 0:
                zeros_left -= 1
                if zeros_left < 0:
                    return cell
        return self.cells
