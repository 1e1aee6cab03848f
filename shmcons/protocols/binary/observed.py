"""Lets processes that take no part see a binary decision.

V and the witnesses are candidates, not decisions, so each decider publishes its own. The protocol never
reads these registers: that would make them hot.
"""

from shmcons.protocols.binary.cells import EMPTY, ONE, ZERO, damaged
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port


class Decided:
    def __init__(self, procs: int, layout: Layout) -> None:
        self.region = layout.add("DECIDED", procs)

    def publish(self, port: Port, bit: int, seat: int) -> None:
        port.store(self.region.start + seat, ZERO + bit)
        port.fence()  # visible before the decider returns; mutant decided-no-fence

    def peek(self, port: Port) -> int | None:
        for address in range(self.region.start, self.region.stop):
            if (cell := port.load(address)) != EMPTY:
                if cell not in (ZERO, ONE):
                    raise damaged("DECIDED")
                return cell - ZERO
        return None
