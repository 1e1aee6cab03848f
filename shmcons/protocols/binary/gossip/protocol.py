"""The rounds of gossip, in the shape of Aspnes's modular consensus (PODC 2010). Its bounds are measured.

Whoever commits a value leaves everyone else in that round with the same value, so later rounds and the race
can decide no other. Nothing before the race depends on who a process is, so a successor is one more process.
"""

from collections.abc import Callable

from shmcons.protocols.binary.gossip.bit_by_bit import BitByBit
from shmcons.protocols.binary.gossip.quorum_tree import QuorumTree
from shmcons.protocols.binary.gossip.rumours import Rumours
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port, Proposer


class Gossip(Proposer):
    """`lay_out_race` is given the ending of the race's names."""

    def __init__(
        self, layout: Layout, constants: dict[str, int], lay_out_race: Callable[[str], Proposer]
    ) -> None:
        self.rounds = constants["gossip_rounds"]
        self.rumours = Rumours(layout, constants)
        self.tree = QuorumTree(layout, constants)
        values = constants["gossip_values"]
        if values == 2:
            self.race = lay_out_race("")
        else:
            entered = layout.add("ENTERED", values, stage="race").start
            races = [lay_out_race(f".{place}") for place in range((values - 1).bit_length())]
            self.race = BitByBit(entered, values, races)

    def decide(self, port: Port, value: int, seat: int) -> int:
        for round in range(self.rounds):
            heard = self.rumours.conciliate(port, round, value)
            verdict = self.tree.verdict(port, self.tree.tiers, round, heard)
            value = verdict & self.tree.committed - 1
            if verdict & self.tree.committed:
                return value
        port.note_fallback()
        return self.race.decide(port, value, seat)
