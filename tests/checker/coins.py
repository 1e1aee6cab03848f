"""Shared coins whose odds are known."""

import shmcons


class Coin(shmcons.Algorithm):
    def __init__(self, procs, layout):
        self.words = layout.add("WORD", procs)

    def process(self, port, seat):
        port.store(self.words[seat], 1 + port.below(2))
        return 1 not in [port.load(address) for address in self.words]

    def holds(self, results):
        return len(set(results)) == 1


class Walk(shmcons.Algorithm):
    """Aspnes and Herlihy's random walk, on one counter."""

    atomics = True

    def __init__(self, procs, layout, k=2):
        self.counter, self.barrier = layout.add("COUNTER", 1), k * procs

    def process(self, port, seat):
        while True:
            port.fetch_add(self.counter[0], 1 if port.flip(1, 2) else -1)
            position = (port.load(self.counter[0]) + 2**63) % 2**64 - 2**63
            if abs(position) >= self.barrier:
                return position > 0
