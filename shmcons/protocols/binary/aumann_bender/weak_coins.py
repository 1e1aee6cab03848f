"""Weak random coins (Fig. 1): one butterfly of ORs for each phase of the convergence.

A butterfly gets a 1 among its inputs about half the time, and each phase carries it one level on. A
scheduler that cannot see which cells hold it cannot stop it (Lemma 4). So no branch or address here
depends on a cell's bit: only on whether the cell is empty, which the scheduler knows already.
"""

from shmcons.protocols.binary.aumann_bender.butterfly import Butterfly
from shmcons.protocols.binary.aumann_bender.procedure import Procedure
from shmcons.protocols.binary.cells import EMPTY, ONE, ZERO
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port


class WeakCoins(Procedure):
    def __init__(self, layout: Layout, constants: dict[str, int]) -> None:
        self.wiring = Butterfly(constants["coin_cells"], constants["radix"])
        levels = self.wiring.depth + 1
        super().__init__(layout, "coins", levels, constants)
        self.coins = constants["coins"]
        self.odds = constants["coin_odds"]
        self.input_fills = constants["coin_input_fills"]
        self.fills = constants["coin_fills"]
        self.level_size = self.coins * self.wiring.width
        self.start = layout.add("B", levels, self.coins, self.wiring.width, stage="coins").start
        self.outputs = self.start + self.wiring.depth * self.level_size

    def work(self, port: Port, phase: int, memo: int, seat: int) -> int:
        level = self.start + phase * self.level_size
        for _ in range(self.fills if phase else self.input_fills):
            cell = port.below(self.level_size)
            if port.load(level + cell) == EMPTY:
                bit = self.any_predecessor(port, phase, cell) if phase else port.below(self.odds) == 0
                port.store(level + cell, ZERO + bit)
        return 0

    def any_predecessor(self, port: Port, level: int, cell: int) -> int:
        # The coin's number is one more digit of `cell`, which no level changes.
        first = self.start + (level - 1) * self.level_size + self.wiring.first_predecessor(level, cell)
        bit = 0
        for digit in range(self.wiring.fan_in[level]):
            bit |= port.load(first + digit * self.wiring.stride[level]) == ONE
        return bit
