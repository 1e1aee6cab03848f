"""Treiber's lock-free stack, and the ABA problem."""

import shmcons
from shmcons import AlgorithmPort, Layout

NODES = 2  # they are known by their numbers, from 1, so that 0 is no node


class SequentialStack:
    def __init__(self) -> None:
        self.items = list(range(1, NODES + 1))

    def push(self, node: int) -> None:
        self.items.append(node)

    def pop(self) -> int:
        return self.items.pop() if self.items else 0


class TreiberStack(shmcons.Algorithm):
    """Treiber, 1986: a linked list, whose top changes by compare-and-swap. Here it is a pool of free nodes.

    A node that was popped may be pushed again, so TOP also counts the pops. Like any real count it wraps
    round, but not within one pass of every process.
    """

    spec = SequentialStack
    atomics = True
    survives = ("kill", "stop")

    def __init__(self, procs: int, layout: Layout) -> None:
        self.counts = NODES * procs
        self.top = layout.add("TOP", 1, initial=NODES)  # count * (NODES + 1) + node
        self.next = layout.add("NEXT", NODES + 1, initial=[0, *range(NODES)])

    def process(self, port: AlgorithmPort, seat: int) -> None:
        taken = [port.perform("pop") for _ in range(NODES)]
        for node in filter(None, taken):
            port.perform("push", node)

    def push(self, port: AlgorithmPort, seat: int, node: int) -> None:
        while True:
            top = port.load(self.top[0])
            count, first = divmod(top, NODES + 1)
            port.store(self.next[node], first)
            if port.compare_and_swap(self.top[0], top, count * (NODES + 1) + node) == top:
                return

    def pop(self, port: AlgorithmPort, seat: int) -> int:
        while True:
            top = port.load(self.top[0])
            count, first = divmod(top, NODES + 1)
            if not first:
                return 0
            rest = (count + 1) % self.counts * (NODES + 1) + port.load(self.next[first])
            if port.compare_and_swap(self.top[0], top, rest) == top:
                return first

    def describe_word(self, region: str, word: int) -> str:
        count, node = divmod(word, NODES + 1)
        return (f"node {node}" if node else "no node") + (f", count {count}" if count else "")


class TreiberStackWithoutCount(TreiberStack):
    """The top can go from A to B and back to A, so a slow pop succeeds and puts back a lost node."""

    def __init__(self, procs: int, layout: Layout) -> None:
        super().__init__(procs, layout)
        self.counts = 1
