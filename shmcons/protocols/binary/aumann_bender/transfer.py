"""Transfer (Fig. 3): copy each coin's few outputs into a wide array, which all can sample in peace."""

from shmcons.protocols.binary.aumann_bender.procedure import Procedure
from shmcons.protocols.binary.aumann_bender.weak_coins import WeakCoins
from shmcons.protocols.binary.roles import COINS
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port


class Transfer(Procedure):
    def __init__(self, layout: Layout, constants: dict[str, int], coins: WeakCoins) -> None:
        super().__init__(layout, "transfer", 1, constants)
        self.coins = coins.coins
        self.outputs = coins.outputs
        self.width = coins.wiring.width
        self.cells = constants["transfer_cells"]
        self.start = layout.add("R", self.coins, self.cells, stage="transfer", role=COINS).start

    def work(self, port: Port, phase: int, memo: int, seat: int) -> int:
        for coin in range(self.coins):
            output = port.load_any(self.outputs + coin * self.width, self.width)
            port.store(self.start + coin * self.cells + port.below(self.cells), output)
        return 0
