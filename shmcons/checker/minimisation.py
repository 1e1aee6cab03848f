"""Merges the points of a program that have the same future, which can shrink a search a thousandfold.

Compiled code has no frames, so within it a node stands for a history, and most of a history is soon
forgotten. To learn what is, we unfold each program against every word that any program can store at each
address it loads, and merge equal subgraphs. Those words include all that a real run can load, so the
minimised programs have exactly the runs of the originals.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from shmcons.checker.graph import Graph, Node
from shmcons.checker.requests import ATOMIC, DRAW, LOAD, RAISE, RETURN, STORE, TOO_LONG
from shmcons.checker.system import Capped, Program

_MAX_WORDS = 1_000  # in one register; more is a counter with no bound
_MAX_DEPTH = 250


def minimise(graph: Graph, programs: Iterable[Program], initial: Mapping[int, int], max_nodes: int) -> None:
    """Programs with no bound cannot be minimised, and stay as they are."""
    roots = [graph.root(program) for program in programs]
    try:
        _unfold(graph, roots, initial, max_nodes)
    except Capped:
        graph.deepest = graph.widest = None  # they may lie where no real run goes
    else:
        merged = _merge(roots)
        graph.roots = {program: merged[root] for program, root in graph.roots.items()}
    graph.replayed = 0


def _merge(roots: list[Node]) -> dict[Node, Node]:
    """The node that takes the place of each. Children come first, and one that closes a cycle is kept."""
    merged: dict[Node, Node] = {}
    by_future: dict[object, Node] = {}
    entered: set[Node] = set()
    path = [(root, False) for root in roots]
    while path:
        node, has_children_done = path.pop()
        if has_children_done:
            node.next = {reply: merged.setdefault(child, child) for reply, child in node.next.items()}
            request = node.request._replace(value=repr(node.value)) if node.kind == RAISE else node.request
            future = request, type(node.value), frozenset(node.next.items())
            merged.setdefault(node, by_future.setdefault(future, node))
        elif node not in entered:
            entered.add(node)
            path.append((node, True))
            path += [(child, False) for child in node.next.values()]
    return merged


def _unfold(graph: Graph, roots: list[Node], initial: Mapping[int, int], max_nodes: int) -> None:
    """Grow the graph until every load has been given every word that is stored at its address."""
    stored: dict[int, set[int]] = defaultdict(set)
    loads: dict[int, list[Node]] = defaultdict(list)
    seen: set[Node] = set()
    pending = list(roots)
    unshown: list[tuple[int, int]] = []  # stores that the loads so far have yet to be given

    def give(load: Node, word: int) -> None:
        pending.append(graph.after(load, word))
        if load.kind == ATOMIC:
            unshown.append((load.operand, load.value.apply(word)))

    while pending or unshown:  # depth first, to find out early that a program has no bound
        if len(seen) + len(pending) > max_nodes:
            raise Capped
        if unshown:
            address, word = unshown.pop()
            if word not in stored[address]:
                stored[address].add(word)
                if len(stored[address]) > _MAX_WORDS:
                    raise Capped
                for load in loads[address]:
                    give(load, word)
            continue
        node = pending.pop()
        if node in seen:
            continue
        seen.add(node)
        if (
            node.kind == TOO_LONG
            or node.depth > _MAX_DEPTH
            or (node.kind == DRAW and node.operand > max_nodes)
        ):
            raise Capped
        if node.kind in (LOAD, ATOMIC):
            loads[node.operand].append(node)
            first = initial.get(node.operand, 0)
            untouched = set() if _has_seen_a_store(node, first) else {first}
            for word in sorted(stored[node.operand] | untouched):
                give(node, word)
        elif node.kind == DRAW:
            pending += [graph.after(node, draw) for draw in range(node.operand)]
        elif node.kind not in (RETURN, RAISE):
            pending.append(graph.after(node))
            if node.kind == STORE:
                unshown.append((node.operand, node.value))


def _has_seen_a_store(load: Node, first: int) -> bool:
    """Whether every way to this load makes or loads a store to its address. Only fingerprints join ways."""
    node = load
    while not node.has_fingerprint and node.parent is not None:
        node, reply = node.parent, node.reply
        if node.operand == load.operand and (node.kind == STORE or (node.kind == LOAD and reply != first)):
            return True
    return False
