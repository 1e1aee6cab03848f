"""The conciliator and lean consensus, and their hand-over to the race."""

from collections.abc import Hashable

from shmcons.algorithms.port import AlgorithmPort
from shmcons.harnesses.race import BeforeTheRace
from shmcons.protocols.binary.conciliator import Conciliator
from shmcons.protocols.binary.lean import Lean
from shmcons.registers.layout import Layout
from shmcons.registers.port import Proposer


class Rounds(BeforeTheRace):
    protocol: Proposer

    def process(self, port: AlgorithmPort, seat: int) -> Hashable:
        return self.follow(port.raw, self.protocol.propose(port.raw, port.input, seat), seat)


class ConciliatorRounds(Rounds):
    def __init__(self, procs: int, layout: Layout, rounds: int, race_rounds: int = 0) -> None:
        super().__init__(procs, layout, race_rounds)
        # Its first argument sets only the odds of a write. At 1, a process writes by its second look.
        self.protocol = Conciliator(1, layout, rounds, self.backup)


class LeanRounds(Rounds):
    def __init__(self, procs: int, layout: Layout, rounds: int, race_rounds: int = 0) -> None:
        super().__init__(procs, layout, race_rounds)
        self.protocol = Lean(layout, rounds, self.backup)
