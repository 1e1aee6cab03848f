"""An adopt-commit object of two flags and a proposal, for any number of callers.

Each caller gets a verdict: some caller's bit, and whether it is committed. If one commits a bit, all get
that bit. If all bring one bit, all commit it.
"""

from shmcons.protocols.binary.cells import COMMITTED, EMPTY, ONE, ZERO, damaged
from shmcons.registers.port import Port


class AdoptCommit:
    def verdict(self, port: Port, flags: int, proposal: int, bit: int) -> int:
        port.store(flags + bit, 1)
        port.fence()  # the flag before the load of the proposal; mutant adopt-commit-no-flag-fence
        proposed = port.load(proposal)
        if proposed == EMPTY:
            port.store(proposal, ZERO + bit)
            port.fence()  # the proposal before the other flag; mutant adopt-commit-no-proposal-fence
        elif proposed in (ZERO, ONE):
            bit = proposed - ZERO
        else:
            raise damaged("a proposal")
        return bit + COMMITTED * (port.load(flags + 1 - bit) == EMPTY)
