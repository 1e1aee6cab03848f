"""x86-TSO: a store waits in its process's first-in, first-out buffer, and the oldest may land at any time.

A load gets the newest buffered store to its address. A fence and an atomic wait for the buffer to empty.
C11's orders cost what compilers emit for x86: a `seq_cst` store is an `xchg`, and a weaker fence is nothing.
"""

from functools import partial

from shmcons.checker.graph import Graph, Node
from shmcons.checker.models.base import REPEATS, Buffer, Effect, MemoryModel, Offer
from shmcons.checker.models.sc import load, store, update
from shmcons.checker.requests import ATOMIC, BUFFER, DRAIN, FENCE, LOAD, STORE
from shmcons.checker.system import System
from shmcons.registers.store_buffer import forwarded, next_to_land, with_store
from shmcons.registers.updates import SEQ_CST


class TotalStoreOrder(MemoryModel):
    def __init__(self, system: System, graph: Graph) -> None:
        super().__init__(system, graph)
        self._full: dict[tuple[Node, Buffer], bool] = {}  # the graph grows, and the answer must not change

    def take_privately(self, node: Node, buffer: Buffer) -> Effect | None:
        if _is_buffered(node) and not self.is_full(node, buffer):
            return Effect((BUFFER, node.operand, node.value), with_store(buffer, node.operand, node.value))
        if node.kind == FENCE and (node.request.order or not buffer):
            return Effect((FENCE, None, node.request.order), buffer)
        return None

    def offers(self, seat: int, node: Node, buffer: Buffer) -> list[Offer]:
        offers = []
        if node.kind == LOAD and (word := forwarded(buffer, node.operand)) is not None:
            offers.append(Offer(None, lambda _: load(node, buffer, word)))
        elif node.kind == LOAD:
            offers.append(Offer(node.operand, partial(load, node, buffer)))
        elif node.kind == ATOMIC and not buffer:
            offers.append(Offer(node.operand, partial(update, node)))
        elif node.kind == STORE and not (_is_buffered(node) or buffer):
            offers.append(Offer(None, partial(store, node)))
        if buffer:
            offers.append(Offer(None, partial(_drain, buffer), is_drain=True))
        return offers

    def is_full(self, node: Node, buffer: Buffer) -> bool:
        if not _is_buffered(node) or buffer.count((node.operand, node.value)) < REPEATS:
            return False
        if (node, buffer) not in self._full:
            self._full[node, buffer] = self.graph.is_in_a_loop(node)
        return self._full[node, buffer]


def _is_buffered(node: Node) -> bool:
    return node.kind == STORE and node.request.order != SEQ_CST


def _drain(buffer: Buffer, _: None) -> list[Effect]:
    oldest, rest = next_to_land(buffer)
    return [Effect((DRAIN, *oldest), rest, writes=oldest)]
