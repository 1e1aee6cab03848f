"""x86-TSO: a store waits in its process's first-in, first-out buffer, and the oldest may land at any time.

A load gets the newest buffered store to its address. A fence and an atomic wait for the buffer to empty.
"""

from functools import partial

from shmcons.checker.graph import Graph, Node
from shmcons.checker.models.base import REPEATS, Buffer, Effect, MemoryModel, Offer
from shmcons.checker.models.sc import load, update
from shmcons.checker.requests import ATOMIC, BUFFER, DRAIN, FENCE, LOAD, STORE
from shmcons.checker.system import System


class TotalStoreOrder(MemoryModel):
    def __init__(self, system: System, graph: Graph) -> None:
        super().__init__(system, graph)
        self._full: dict[tuple[Node, Buffer], bool] = {}  # the graph grows, and the answer must not change

    def take_privately(self, node: Node, buffer: Buffer) -> Effect | None:
        if node.kind == STORE and not self.is_full(node, buffer):
            return Effect((BUFFER, node.operand, node.value), (*buffer, (node.operand, node.value)))
        return Effect((FENCE, None, None)) if node.kind == FENCE and not buffer else None

    def offers(self, seat: int, node: Node, buffer: Buffer) -> list[Offer]:
        offers = []
        if node.kind == LOAD and node.operand in (buffered := dict(buffer)):
            offers.append(Offer(None, lambda _: load(node, buffer, buffered[node.operand])))
        elif node.kind == LOAD:
            offers.append(Offer(node.operand, partial(load, node, buffer)))
        elif node.kind == ATOMIC and not buffer:
            offers.append(Offer(node.operand, partial(update, node)))
        if buffer:
            offers.append(Offer(None, partial(_drain, buffer), is_drain=True))
        return offers

    def is_full(self, node: Node, buffer: Buffer) -> bool:
        if node.kind != STORE or buffer.count((node.operand, node.value)) < REPEATS:
            return False
        if (node, buffer) not in self._full:
            self._full[node, buffer] = self.graph.is_in_a_loop(node)
        return self._full[node, buffer]


def _drain(buffer: Buffer, _: None) -> list[Effect]:
    address, word = buffer[0]
    return [Effect((DRAIN, address, word), buffer[1:], writes=(address, word))]
