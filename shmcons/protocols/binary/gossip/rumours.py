"""Gossip's conciliator, which most often gives all callers one value: the strongest rumour wins.

A rumour is one word, a random priority over a value. Level 0 holds fresh rumours, and a cell of each later
level holds the strongest of a few below it, so the strongest of all soon fills the levels. No branch or
address depends on a priority or a value, so a scheduler cannot tell which cells to starve.

A process walks down until it finds work, and up as cells turn out to be filled: the data is its own clock.
It fills only empty cells, so a second wave of rumours can pass only through stores that the scheduler holds.
Safety needs only that every rumour bears some caller's value, so there is no fence.
"""

from shmcons.protocols.binary.cells import EMPTY, damaged, span_of
from shmcons.protocols.binary.gossip.addresses import Addresses
from shmcons.protocols.binary.roles import CHOICE
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port


class Rumours:
    def __init__(self, layout: Layout, constants: dict[str, int]) -> None:
        self.levels = constants["gossip_levels"]
        self.cells = constants["gossip_cells"]
        self.sample = constants["gossip_sample"]
        self.priorities = constants["gossip_priorities"]
        self.values = constants["gossip_values"]
        self.span = span_of(self.values)
        shape = constants["gossip_rounds"], self.levels, self.cells
        interleaved = bool(constants["gossip_interleaved"])
        region = layout.add("RUMOUR", *shape, stage="rumours", role=CHOICE, interleaved=interleaved)
        self.addresses, self.step = Addresses([region]), region.step

    def origin_of(self, round: int) -> int:
        """The address of the round's first cell. The others follow it, `step` apart, level by level."""
        return self.addresses.at(0, round * self.levels * self.cells)

    def conciliate(self, port: Port, round: int, value: int) -> int:
        """Some caller's value, and most often the same for all."""
        origin = self.origin_of(round)
        rumour = self.listen(port, origin)
        while rumour == EMPTY:
            level = self.levels - 1
            while level < self.levels:
                level = self.visit(port, origin, level, value)
            rumour = self.listen(port, origin)
        return rumour & self.span - 1

    def listen(self, port: Port, origin: int) -> int:
        """Nothing corrects this last sample, so it is one larger."""
        return self.strongest(port, origin, self.levels - 1, self.sample + 1)

    def visit(self, port: Port, origin: int, level: int, value: int) -> int:
        """Fill a random cell if it is empty and we can. Returns the level to visit next."""
        cell = origin + self.step * (level * self.cells + port.below(self.cells))
        if port.load(cell) == EMPTY:
            if level == 0:
                rumour = self.span * (1 + port.below(self.priorities)) + value
            else:
                rumour = self.strongest(port, origin, level - 1, self.sample)
            if rumour == EMPTY:
                return level - 1
            port.store(cell, rumour)
        return level + 1

    def strongest(self, port: Port, origin: int, level: int, sample: int) -> int:
        """The strongest of a sample of the level, or EMPTY at the first empty cell."""
        first = origin + self.step * level * self.cells
        best = EMPTY
        for _ in range(sample):
            rumour = port.load(first + self.step * port.below(self.cells))
            if rumour == EMPTY:
                return EMPTY
            if not self.is_rumour(rumour):
                raise damaged("RUMOUR")
            best = max(best, rumour)
        return best

    def is_rumour(self, word: int) -> int:
        return self.span <= word < self.span * (1 + self.priorities) and word & self.span - 1 < self.values
