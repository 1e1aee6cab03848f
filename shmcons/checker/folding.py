"""Merges the points of a program that have the same future, which can shrink a search a thousandfold.

A node stands for a history, and most of a history is soon forgotten. To learn what is, we unfold each program
against every word that any program can store at each address it loads, and merge equal subtrees. Those words
include all that a real run can load, so the folded programs have exactly the runs of the originals.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

from shmcons.checker.graph import CALL, DRAW, FENCE, LOAD, RAISE, STORE, TOO_LONG, Capped, Graph, Node

_MAX_NODES = 300_000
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
            future: Hashable = node  # a Call is shared already, and may lead back to itself
            if node.kind != CALL:
                node.next = {reply: merge(child) for reply, child in node.next.items()}
                value = repr(node.value) if node.kind == RAISE else node.value
                future = (node.kind, node.operand, value, frozenset(node.next.items()))
            merged[node] = by_future.setdefault(future, node)
        return merged[node]

    for node in nodes:
        if node.kind == CALL:
            node.next[None] = merge(node.next[None])
    return [merge(root) for root in roots]


def _unfold(graph: Graph, roots: Sequence[Node], initial: Sequence[int]) -> list[Node]:
    """Grow the graph until every load has been given every word that is stored at its address."""
    stored: dict[int, set[int]] = defaultdict(set)
    loads: dict[int, list[Node]] = defaultdict(list)
    seen: dict[Node, None] = {}
    pending = list(roots)
    while pending:  # depth first, to find out early that a program has no bound
        node = pending.pop()
        if node in seen:
            continue
        seen[node] = None
        operand: Any = node.operand
        requests = node.history.requests
        if node.kind == TOO_LONG or len(requests) > _MAX_DEPTH or len(seen) + len(pending) > _MAX_NODES:
            raise Capped
        if node.kind == LOAD:
            loads[operand].append(node)
            overwritten = any(kind == STORE and address == operand for kind, address, _ in requests)
            words = stored[operand] if overwritten else stored[operand] | {initial[operand]}
            pending += [graph.after(node, word) for word in sorted(words)]
        elif node.kind == DRAW:
            if operand > _MAX_NODES:
                raise Capped
            pending += [graph.after(node, draw) for draw in range(operand)]
        elif node.kind in (STORE, FENCE, CALL):
            pending.append(graph.after(node))
            if node.kind == STORE and node.value not in stored[operand]:
                stored[operand].add(node.value)
                pending += [graph.after(load, node.value) for load in loads[operand]]
    return list(seen)
