"""Aspnes's consensus from adopt-commit objects and one-register conciliators (PODC 2010).

In each round, adopt-commit detects agreement and the conciliator tries to create it. Whoever commits a
bit leaves everyone else in that round with the same bit, so the race that follows the last round can
decide no other. Nothing depends on who a process is, so a successor is just one more process.
"""

from shmcons.protocols.binary.adopt_commit import AdoptCommit
from shmcons.protocols.binary.cells import COMMITTED, EMPTY, ONE, ZERO, damaged
from shmcons.protocols.binary.roles import CHOICE
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port, Proposer


class Conciliator(Proposer):
    def __init__(self, procs: int, layout: Layout, rounds: int, backup: Proposer) -> None:
        self.procs = procs
        self.rounds = rounds
        self.flags = layout.add("FLAG", rounds, 2, stage="rounds").start
        self.proposals = layout.add("PROPOSAL", rounds, stage="rounds").start
        self.choices = layout.add("CHOICE", rounds, stage="rounds", role=CHOICE).start
        self.adopt_commit = AdoptCommit()
        self.backup = backup

    def decide(self, port: Port, bit: int, seat: int) -> int:
        for round in range(self.rounds):
            verdict = self.adopt_commit.verdict(port, self.flags + 2 * round, self.proposals + round, bit)
            if verdict & COMMITTED:
                return verdict & 1
            bit = self.conciliate(port, self.choices + round, verdict)
        port.note_fallback()
        return self.backup.decide(port, bit, seat)

    def conciliate(self, port: Port, register: int, bit: int) -> int:
        """Write with a probability that doubles each time, so that often just one process does.

        Either bit is safe to return, and a lone writer reads its own bit anyway, so there is no fence.
        """
        eagerness = 1
        choice = port.load(register)
        while choice == EMPTY and eagerness < 4 * self.procs:  # the last pass is sure to store
            if port.below(2 * self.procs) < eagerness:
                port.store(register, ZERO + bit)
            eagerness *= 2
            choice = port.load(register)
        if choice not in (ZERO, ONE):
            raise damaged("CHOICE")
        return choice - ZERO
