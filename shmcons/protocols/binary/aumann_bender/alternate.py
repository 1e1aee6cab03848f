"""Alternate (Fig. 10): close the exit, then race with the bit that anyone may have left on.

After the erase nobody can exit. Whoever exited before it had already written V, so everyone starts the
race with that bit (Lemma 21), and the race can decide no other.
"""

from shmcons.protocols.binary.aumann_bender.exit_stage import ExitStage
from shmcons.protocols.binary.cells import EMPTY, ONE, ZERO, damaged
from shmcons.registers.port import Port, Proposer


class Alternate(Proposer):
    def __init__(self, exit_stage: ExitStage, race: Proposer) -> None:
        self.exit_stage = exit_stage
        self.race = race

    def decide(self, port: Port, bit: int, seat: int) -> int:
        port.note_fallback()
        return self.race.decide(port, self.starting_bit(port, bit), seat)

    def starting_bit(self, port: Port, bit: int) -> int:
        for index in range(self.exit_stage.outputs.count):
            self.exit_stage.outputs.erase(port, index)  # garbage too: it may be a write in progress
        port.fence()  # the erase before the loads of V; mutant alternate-no-fence
        for seat in range(self.exit_stage.procs):
            candidate = port.load(self.exit_stage.candidates + seat)
            if candidate in (ZERO, ONE):
                return candidate - ZERO  # only a candidate: its writer may not have exited
            if candidate != EMPTY:
                raise damaged("V")
        return bit
