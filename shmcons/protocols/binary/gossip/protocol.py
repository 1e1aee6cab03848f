"""The whole protocol, in the shape of Aspnes's modular consensus (PODC 2010). It is measured, not proved.

Whoever commits a bit leaves everyone else in that round with the same bit, so later rounds and the race
can decide no other. Nothing before the race depends on who a process is, so a successor is one more process.
"""

from collections.abc import Callable

from shmcons.protocols.binary.cells import COMMITTED
from shmcons.protocols.binary.gossip.quorum_tree import QuorumTree
from shmcons.protocols.binary.gossip.rumours import Rumours
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port, Proposer


class Gossip(Proposer):
    def __init__(
        self, layout: Layout, constants: dict[str, int], lay_out_race: Callable[[], Proposer]
    ) -> None:
        self.rounds = constants["gossip_rounds"]
        self.rumours = Rumours(layout, constants)
        self.tree = QuorumTree(layout, constants)
        self.race = lay_out_race()

    def decide(self, port: Port, bit: int, seat: int) -> int:
        for round in range(self.rounds):
            heard = self.rumours.conciliate(port, round, bit)
            verdict = self.tree.verdict(port, self.tree.tiers, round, heard)
            bit = verdict & 1
            if verdict & COMMITTED:
                return bit
        port.note_fallback()
        return self.race.decide(port, bit, seat)
