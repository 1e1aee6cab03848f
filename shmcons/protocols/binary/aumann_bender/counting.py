"""Estimate counting (Fig. 8): a butterfly adds up copies of the final votes, as +1 and -1.

An output counts each input at most once, and an input never shows two values. So however the phases
overlap, no two outputs can exceed half the number of inputs with opposite signs (Lemma 18).

A scheduler can spoil a few inputs for each process (Lemma 16), so level 0 has several to a cell.
"""

from shmcons.protocols.binary.aumann_bender.butterfly import Butterfly
from shmcons.protocols.binary.aumann_bender.procedure import Procedure
from shmcons.protocols.binary.aumann_bender.write_once import WriteOnceArray
from shmcons.protocols.binary.cells import BIAS, EMPTY, ONE, ZERO, damaged
from shmcons.protocols.binary.roles import SUMS
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port


class Counting(Procedure):
    def __init__(self, layout: Layout, constants: dict[str, int], votes: int) -> None:
        self.wiring = Butterfly(constants["counting_cells"], constants["radix"])
        depth, width = self.wiring.depth, self.wiring.width
        super().__init__(layout, "counting", depth + 1, constants)
        self.votes = votes
        self.vote_cells = constants["vote_cells"]
        self.input_fills = constants["counting_input_fills"]
        self.fills = constants["counting_fills"]
        self.inputs_per_cell = constants["counting_inputs"]
        self.inputs = WriteOnceArray(layout, "W.in", width * self.inputs_per_cell)
        self.middle = layout.add("W.mid", depth - 1, width, stage="counting", role=SUMS).start
        self.outputs = WriteOnceArray(layout, "W.out", width)

    def work(self, port: Port, phase: int, memo: int, seat: int) -> int:
        """Fill a few random cells, unless someone has begun to."""
        cells, fills = self.wiring.width, self.fills
        if phase == 0:
            first, words, cells, fills = self.inputs.start, 3, self.inputs.count, self.input_fills
        elif phase < self.wiring.depth:
            first, words = self.middle + (phase - 1) * cells, 1
        else:
            first, words = self.outputs.start, 3
        for _ in range(fills):
            cell = port.below(cells)
            if port.load(first + words * cell) == EMPTY:
                self.fill(port, phase, cell, seat)
        return 0

    def fill(self, port: Port, level: int, cell: int, seat: int) -> int:
        if level == 0:
            vote = port.load_any(self.votes, self.vote_cells)
            if vote not in (EMPTY, ZERO, ONE):
                raise damaged("C")
            if vote != EMPTY:
                self.inputs.write(port, cell, 2 * (vote - ZERO) - 1, seat)
            return 0
        total = self.sum_predecessors(port, level, cell)
        if not -self.inputs.count <= total <= self.inputs.count:
            raise damaged("W.in or W.mid")
        if level < self.wiring.depth:
            port.store(self.middle + (level - 1) * self.wiring.width + cell, BIAS + total)
        else:
            self.outputs.write(port, cell, total, seat)
        return 0

    def sum_predecessors(self, port: Port, level: int, cell: int) -> int:
        """Empty and garbage count as 0."""
        first, fan_in = self.wiring.first_predecessor(level, cell), self.wiring.fan_in[level]
        if level == 1:  # these predecessors are neighbours
            return self.inputs.total(port, first * self.inputs_per_cell, fan_in * self.inputs_per_cell)
        first += self.middle + (level - 2) * self.wiring.width
        total = 0
        for digit in range(fan_in):
            word = port.load(first + digit * self.wiring.stride[level])
            total += (word != EMPTY) * (word - BIAS)
        return total
