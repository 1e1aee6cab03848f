"""Aumann and Rabin's clock (Fig. 11): three arrays drive each other in a circle, through every phase.

It is here to be measured beside the unfolded clock. Three corrections let it run: a value i is answered
with i + 1 (the figure has j + 1); a cell of array j holds its value less j, so that it starts as zero;
and a reading that is undefined, or earlier than the last, leaves the process in the phase it was in.
"""

from shmcons.protocols.binary.aumann_bender.clock import Clock
from shmcons.protocols.binary.cells import damaged
from shmcons.registers.port import Port


class FoldedClock(Clock):
    def shape(self, constants: dict[str, int]) -> tuple[int, int, int]:
        return 1, 3, self.cells

    def read(self, port: Port, cursor: int) -> int:
        return max(cursor, self.common_value(port, 0, 70) - 1)

    def update(self, port: Port, cursor: int) -> int:
        for array in range(3):
            successor = self.common_value(port, array, 80)
            if successor:
                driven = (array + 1) % 3
                port.store(self.start + driven * self.cells + port.below(self.cells), successor - driven)
        return 0

    def common_value(self, port: Port, array: int, percent: int) -> int:
        """One more than the first sampled value if `percent` of the sample shares it, and otherwise 0."""
        first = self.start + array * self.cells
        candidate = port.load_any(first, self.cells)
        if candidate >> 60 != 0:
            raise damaged("a clock")
        matches = 1
        for _ in range(self.sample - 1):
            matches += port.load_any(first, self.cells) == candidate
        return candidate + array + 1 if 100 * matches >= percent * self.sample else 0
