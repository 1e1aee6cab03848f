"""Estimate counting (Fig. 8): a butterfly adds up copies of the final votes, as +1 and -1.

An output counts each input at most once, and an input never shows two values. So however the phases
overlap, no two outputs can exceed half the width with opposite signs (Lemma 18).
"""

from shmcons.protocols.aumann_bender.butterfly import Butterfly
from shmcons.protocols.aumann_bender.procedure import Procedure
from shmcons.protocols.aumann_bender.write_once import WriteOnceArray
from shmcons.protocols.cells import BIAS, EMPTY, ZERO
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port


class Counting(Procedure):
    def __init__(self, layout: Layout, constants: dict[str, int], votes: int) -> None:
        self.wiring = Butterfly(constants["counting_cells"], constants["radix"])
        depth, width = self.wiring.depth, self.wiring.width
        super().__init__(layout, "counting", depth + 1, constants)
        self.votes = votes
        self.vote_cells = constants["vote_cells"]
        self.fills = constants["counting_fills"]
        self.inputs = WriteOnceArray(layout, "W.in", width)
        self.middle = layout.add("W.mid", depth - 1, width, stage="counting").start
        self.outputs = WriteOnceArray(layout, "W.out", width)

    def work(self, port: Port, phase: int, memo: int, seat: int) -> int:
        for _ in range(self.fills):
            self.fill(port, phase, port.below(self.wiring.width), seat)
        return 0

    def fill(self, port: Port, level: int, cell: int, seat: int) -> int:
        """Fill one cell, unless someone has."""
        if level == 0:
            if not self.inputs.is_claimed(port, cell):
                vote = port.load(self.votes + port.below(self.vote_cells))
                if vote != EMPTY:
                    self.inputs.write(port, cell, 2 * (vote - ZERO) - 1, seat)
        elif level < self.wiring.depth:
            address = self.middle + (level - 1) * self.wiring.width + cell
            if port.load(address) == EMPTY:
                port.store(address, BIAS + self.sum_predecessors(port, level, cell))
        elif not self.outputs.is_claimed(port, cell):
            self.outputs.write(port, cell, self.sum_predecessors(port, level, cell), seat)
        return 0

    def sum_predecessors(self, port: Port, level: int, cell: int) -> int:
        """Empty and garbage count as 0."""
        first = self.wiring.first_predecessor(level, cell)
        total = 0
        for digit in range(self.wiring.fan_in[level]):
            predecessor = first + digit * self.wiring.stride[level]
            if level == 1:
                total += self.inputs.value_of(self.inputs.read(port, predecessor))
            else:
                word = port.load(self.middle + (level - 2) * self.wiring.width + predecessor)
                total += (word != EMPTY) * (word - BIAS)
        return total
