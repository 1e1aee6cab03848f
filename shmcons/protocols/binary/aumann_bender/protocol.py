"""The whole protocol (Theorem 1): four clocked procedures, the exit stage, and Alternate behind them."""

from collections.abc import Callable

from shmcons.protocols.binary.aumann_bender.alternate import Alternate
from shmcons.protocols.binary.aumann_bender.convergence import Convergence
from shmcons.protocols.binary.aumann_bender.counting import Counting
from shmcons.protocols.binary.aumann_bender.exit_stage import ExitStage
from shmcons.protocols.binary.aumann_bender.transfer import Transfer
from shmcons.protocols.binary.aumann_bender.weak_coins import WeakCoins
from shmcons.protocols.binary.cells import OVER_BUDGET, UNDECIDED
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port, Proposer


class AumannBender(Proposer):
    def __init__(
        self, procs: int, layout: Layout, constants: dict[str, int], lay_out_race: Callable[[], Proposer]
    ) -> None:
        self.coins = WeakCoins(layout, constants)
        self.transfer = Transfer(layout, constants, self.coins)
        self.convergence = Convergence(layout, constants, self.transfer.start)
        self.counting = Counting(layout, constants, self.convergence.last_array)
        self.exit_stage = ExitStage(procs, layout, self.counting.outputs, self.counting.inputs.count)
        self.alternate = Alternate(self.exit_stage, lay_out_race())
        self.exit_probes = constants["exit_probes"]
        self.budget = constants["budget"]

    def decide(self, port: Port, bit: int, seat: int) -> int:
        deadline = port.steps + self.budget
        result = self.coins.run(port, self.exit_stage, bit, seat, deadline)
        if result == UNDECIDED:
            result = self.transfer.run(port, self.exit_stage, bit, seat, deadline)
        if result == UNDECIDED:
            result = self.convergence.run(port, self.exit_stage, bit, seat, deadline)
        if result == UNDECIDED:
            result = self.counting.run(port, self.exit_stage, bit, seat, deadline)
        probes = 0
        while result == UNDECIDED and probes < self.exit_probes and port.steps < deadline:
            result = self.exit_stage.probe(port, seat)
            probes += 1
        if result in (UNDECIDED, OVER_BUDGET):
            return self.alternate.decide(port, bit, seat)
        return result
