"""Which parts of C11 a program uses, so that a state holds nothing for the others.

A program's requests are known only as the search meets them. If one needs what the states so far have left
out, the search starts again.
"""

from shmcons.checker.graph import Graph
from shmcons.checker.requests import ATOMIC, FENCE, LOAD, STORE, Request
from shmcons.registers.updates import ACQUIRING, COMPARE_AND_SWAP, PLAIN, RELAXED, SEQ_CST

ACQUIRE_FENCES, SEQ_CST_FENCES = "acquire fences", "seq_cst fences"
SEQ_CST_ACCESSES, WEAKER_ATOMICS = "seq_cst accesses", "weaker atomics"
SEQ_CST_LOAD = "seq_cst load"  # that stores nothing


class Usage:
    def __init__(self, graph: Graph) -> None:
        self.features: set[str] = set()
        self.special_orders: dict[int, set[str]] = {}
        """By address: which of PLAIN, SEQ_CST and SEQ_CST_LOAD some access to it is."""
        seen, unvisited = set(graph.roots.values()), list(graph.roots.values())
        while unvisited:
            node = unvisited.pop()
            self.admit(node.request)
            unvisited += set(node.next.values()) - seen
            seen.update(node.next.values())

    def admit(self, request: Request) -> bool:
        """Whether the states that were made without knowing of this request are still good."""
        features, orders = set(), _orders_of(request)
        is_good = True
        if request.kind == FENCE:
            features |= {ACQUIRE_FENCES} if orders & ACQUIRING else set()
            features |= {SEQ_CST_FENCES} if SEQ_CST in orders else set()
        elif orders:
            features |= {SEQ_CST_ACCESSES} if SEQ_CST in orders else set()
            features |= {WEAKER_ATOMICS} if orders - {PLAIN, SEQ_CST} else set()
            special = orders & {PLAIN, SEQ_CST}
            special |= {SEQ_CST_LOAD} if _order_of_a_bare_load(request) == SEQ_CST else set()
            known = self.special_orders.setdefault(request.operand, special)
            is_good = special <= known
            known |= special
        is_good = is_good and features <= self.features
        self.features |= features
        return is_good

    @property
    def has_plain_accesses(self) -> bool:
        return any(PLAIN in orders for orders in self.special_orders.values())

    @property
    def is_sequentially_consistent(self) -> bool:
        """RC11's DRF-SC theorem: then it has a race under sequential consistency, or no other behaviour."""
        return WEAKER_ATOMICS not in self.features

    def ranks_follow_the_run(self, threads: int) -> bool:
        """With two threads, a fence that causes another also happens before it."""
        return self.is_sequentially_consistent or (threads < 3 and SEQ_CST_ACCESSES not in self.features)


def _order_of_a_bare_load(request: Request) -> str | None:
    if request.kind == ATOMIC and request.value.instruction == COMPARE_AND_SWAP:
        return str(request.value.failure_order)
    return request.order if request.kind == LOAD else None


def _orders_of(request: Request) -> set[str]:
    if request.kind == ATOMIC:
        return {request.value.order, _order_of_a_bare_load(request) or request.value.order}
    if request.kind == FENCE:
        return {request.order or SEQ_CST}
    return {request.order or RELAXED} if request.kind in (LOAD, STORE) else set()
