"""Merges the points of a program that have the same future, which can shrink a search a thousandfold.

A node stands for a history, and most of a history is soon forgotten. To learn what is, we unfold each program
against every word that any program can store at each address it loads, and merge equal subtrees. Those words
include all that a real run can load, so the folded programs have exactly the runs of the originals.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

from shmcons.checker.graph import Capped, Graph, Node
from shmcons.checker.playback import ATOMIC, DRAW, JUNCTIONS, LOAD, RAISE, RETURN, STORE, TOO_LONG

_MAX_NODES = 300_000
_MAX_WORDS = 1_000  # in one register; more is a counter with no bound
_MAX_DEPTH = 250  # merging recurses


def fold(graph: Graph, roots: list[Node], initial: Sequence[int]) -> list[Node]:
    """The roots of the folded programs. Programs with no bound cannot be folded, and come back unchanged."""
    try:
        nodes = _unfold(graph, roots, initial)
    except Capped:
        return roots
    merged: dict[Node, Node] = {}
    by_future: dict[Hashable, Node] = {}

    def merge(node: Node) -> Node:
        if node not in merged:
            future: Hashable = node  # a junction is shared already, and may lead back to itself
            if node.kind not in JUNCTIONS:
                node.next = {reply: merge(child) for reply, child in node.next.items()}
                value = repr(node.value) if node.kind == RAISE else node.value
                future = (node.kind, node.operand, value, frozenset(node.next.items()))
            merged[node] = by_future.setdefault(future, node)
        return merged[node]

    for node in nodes:
        if node.kind in JUNCTIONS:
            node.next[None] = merge(node.next[None])
    return [merge(root) for root in roots]


def _unfold(graph: Graph, roots: Sequence[Node], initial: Sequence[int]) -> list[Node]:
    """Grow the graph until every load has been given every word that is stored at its address."""
    stored: dict[int, set[int]] = defaultdict(set)
    loads: dict[int, list[Node]] = defaultdict(list)
    seen: dict[Node, None] = {}
    pending = list(roots)
    unshown: list[tuple[int, int]] = []  # stores that the loads so far have yet to be given

    def give(load: Node, word: int) -> None:
        pending.append(graph.after(load, word))
        if load.kind == ATOMIC:
            unshown.append((load.operand or 0, load.value.apply(word)))

    while pending or unshown:  # depth first, to find out early that a program has no bound
        if len(seen) + len(pending) > _MAX_NODES:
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
        seen[node] = None
        operand: Any = node.operand
        if node.kind == TOO_LONG or len(node.history.requests) > _MAX_DEPTH:
            raise Capped
        if node.kind in (LOAD, ATOMIC):
            loads[operand].append(node)
            overwritten = any(request[:2] == (STORE, operand) for request in node.history.since_junction())
            for word in sorted(stored[operand] if overwritten else stored[operand] | {initial[operand]}):
                give(node, word)
        elif node.kind == DRAW:
            if operand > _MAX_NODES:
                raise Capped
            pending += [graph.after(node, draw) for draw in range(operand)]
        elif node.kind not in (RETURN, RAISE):
            pending.append(graph.after(node))
            if node.kind == STORE:
                unshown.append((operand, node.value))
    return list(seen)
