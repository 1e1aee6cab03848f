"""Consensus from one read-modify-write: the baseline for the protocols that have none."""

from shmcons import AlgorithmPort, Layout


class CasConsensus:
    """Herlihy, 1991: the first compare-and-swap decides. It takes one step, with everyone on one register."""

    atomics = True
    typical_steps = 1

    def __init__(self, procs: int, layout: Layout) -> None:
        self.decided = layout.add("DECIDED", 1)

    def propose(self, port: AlgorithmPort, bit: int, seat: int) -> int:
        return (port.compare_and_swap(self.decided[0], 0, 1 + bit) or 1 + bit) - 1


class CasConsensusByLoadAndStore(CasConsensus):
    """The comparison and the swap are two steps, so two processes can both find the register empty."""

    def propose(self, port: AlgorithmPort, bit: int, seat: int) -> int:
        if found := port.load(self.decided[0]):
            return found - 1
        port.store(self.decided[0], 1 + bit)
        return bit
