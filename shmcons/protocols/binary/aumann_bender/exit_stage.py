"""The exit stage (Fig. 9): leave on a witness, an output beyond half the number of inputs.

All witnesses have one sign (Corollary 19). A process puts that bit in V before it reads the witness again,
so if the witness is still there, whoever erases it later will find the bit (Lemma 21).
"""

from shmcons.protocols.binary.aumann_bender.write_once import WriteOnceArray
from shmcons.protocols.binary.cells import UNDECIDED, ZERO
from shmcons.protocols.binary.roles import CANDIDATES
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port


class ExitStage:
    def __init__(self, procs: int, layout: Layout, outputs: WriteOnceArray, inputs: int) -> None:
        self.procs = procs
        self.inputs = inputs
        self.outputs = outputs
        self.candidates = layout.add("V", procs, stage="exit", role=CANDIDATES).start

    def probe(self, port: Port, seat: int) -> int:
        """The decision if a random output proves it, and otherwise UNDECIDED."""
        index = port.below(self.outputs.count)
        tag = self.outputs.read(port, index)
        estimate = self.outputs.value_of(tag)
        if 2 * max(estimate, -estimate) <= self.inputs:
            return UNDECIDED
        bit = 1 if estimate > 0 else 0
        port.store(self.candidates + seat, ZERO + bit)
        port.fence()  # V[seat] before the second read of the witness; mutant exit-no-fence
        return bit if self.outputs.read(port, index) == tag else UNDECIDED
