"""Convergence (Fig. 6): each phase samples the last array of votes, and fills the next.

The phase's coin puts the threshold at 1/3 or 2/3. The scheduler can hold the votes near only one of them,
so each phase has a fair chance to make them unanimous (Lemma 10), and then they stay so.
Every vote is some process's input (Lemma 12).

A vote goes to several cells, but only to empty ones. So, as in the paper, a voter that was held can change
one cell of an array that others have begun to read.
"""

from shmcons.protocols.binary.aumann_bender.procedure import Procedure
from shmcons.protocols.binary.cells import EMPTY, ZERO
from shmcons.protocols.binary.roles import VOTES
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port


class Convergence(Procedure):
    def __init__(self, layout: Layout, constants: dict[str, int], coin_arrays: int) -> None:
        coins = constants["coins"]
        super().__init__(layout, "convergence", coins + 1, constants)
        self.coin_arrays = coin_arrays
        self.coin_cells = constants["transfer_cells"]
        self.coin_sample = constants["coin_sample"]
        self.cells = constants["vote_cells"]
        self.sample = constants["vote_sample"]
        self.writes = constants["vote_writes"]
        self.skips = constants["vote_skips"]
        self.start = layout.add("C", coins + 1, self.cells, stage="convergence", role=VOTES).start
        self.last_array = self.start + coins * self.cells

    def enter(self, port: Port, phase: int, bit: int) -> int:
        """The input in phase 0; after that the phase's coin, for which a tie is 0."""
        if phase == 0:
            return bit
        array = self.coin_arrays + (phase - 1) * self.coin_cells
        lead = 0
        for _ in range(self.coin_sample):
            cell = port.load_any(array, self.coin_cells)
            lead += (cell >> 1) - (cell & 1)  # +1 for ONE and -1 for ZERO, with no branch
        return lead > 0

    def work(self, port: Port, phase: int, memo: int, seat: int) -> int:
        array = self.start + phase * self.cells
        vote = self.vote(port, array - self.cells, memo) if phase else ZERO + memo
        if vote != EMPTY:
            for _ in range(self.writes):
                cell = array + port.below(self.cells)
                if not self.skips or port.load(cell) == EMPTY:
                    port.store(cell, vote)
        return 0

    def vote(self, port: Port, previous: int, coin: int) -> int:
        """The bit to write next, or EMPTY: a bit made up from no data would break validity."""
        cells = self.cells
        total = ones = 0
        for _ in range(self.sample):
            cell = port.load_any(previous, cells)
            total += cell
            ones += cell >> 1
        filled = total - ones  # ZERO is 1 and ONE is 2
        if filled == 0:
            return EMPTY
        return ZERO + (3 * ones > (1 + coin) * filled)  # no branch: the scheduler must not learn the coin
