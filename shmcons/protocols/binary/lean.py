"""Aspnes's lean consensus (PODC 2000): a race with no coin, which counts on a noisy scheduler.

A process that marks round r and finds the other side's round r - 1 unmarked decides. Nobody will then
mark the other side's round r, so all who finish the last round take the decided bit into the backup.
"""

from shmcons.protocols.binary.cells import EMPTY, damaged
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port, Proposer


class Lean(Proposer):
    def __init__(self, layout: Layout, rounds: int, backup: Proposer) -> None:
        self.rounds = rounds
        self.marks = layout.add("MARK", rounds, 2, stage="rounds").start
        self.backup = backup

    def decide(self, port: Port, bit: int, seat: int) -> int:
        for round in range(self.rounds):
            marks = self.marks + 2 * round
            zero_marked = port.load(marks)
            one_marked = port.load(marks + 1)
            if (zero_marked | one_marked) >> 1 != 0:
                raise damaged("MARK")
            if zero_marked != one_marked:
                bit = one_marked
            port.store(marks + bit, 1)
            port.fence()  # our mark before the load of the other side's; mutant lean-no-fence
            if round > 0 and port.load(marks - 2 + 1 - bit) == EMPTY:
                return bit
        port.note_fallback()
        return self.backup.decide(port, bit, seat)
