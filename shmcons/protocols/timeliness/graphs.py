"""Timeliness graphs: the best path, tree, mesh or ring, without listing the candidates.

A graph's candidate composes link(e) for its edges with crashed(v) for the nodes that it omits. At a
threshold θ, a link is usable if its score is at most θ, and a node is required if its crashed score is above
θ. The least θ that admits a graph is the least score of any candidate. Sets of nodes are bit masks here.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import NamedTuple

from shmcons.arguments import whole
from shmcons.protocols.timeliness.board import crashed, link
from shmcons.protocols.timeliness.extraction import Solver

FAMILIES = ("tree", "mesh", "ring", "path")
MAX_RING = 12

Edge = tuple[int, int]


class TimelyGraph(NamedTuple):
    root: int
    nodes: frozenset[int]
    edges: tuple[Edge, ...]


_Finder = Callable[[Sequence[int], int], TimelyGraph | None]
"""From each node's usable successors, and the required nodes, to a family's first graph."""


def solver(
    family: str, procs: int, source: int | None = None, target: int | None = None
) -> Solver[TimelyGraph]:
    find = _finder(family, procs, source, target)
    seats = range(procs)

    def solve(scores: Sequence[int]) -> tuple[TimelyGraph, Sequence[int]]:
        successors = [_at_most(scores[p * procs : (p + 1) * procs]) for p in seats]
        omissible = _at_most([scores[crashed(procs, seat)] for seat in seats])

        def graph_at(threshold: int) -> TimelyGraph | None:
            return find([usable(threshold) for usable in successors], (1 << procs) - 1 - omissible(threshold))

        thresholds = sorted({0, *scores[: procs * procs]})
        least = bisect_left(thresholds, True, key=lambda threshold: graph_at(threshold) is not None)
        graph = graph_at(thresholds[least])
        assert graph is not None  # at the highest threshold every link is usable
        omitted = [] if family == "path" else [seat for seat in seats if seat not in graph.nodes]
        return graph, [link(procs, *edge) for edge in graph.edges] + [crashed(procs, v) for v in omitted]

    return solve


def _finder(family: str, procs: int, source: int | None, target: int | None) -> _Finder:
    if family not in FAMILIES:
        raise ValueError(f"there is no family {family!r}; choose from {', '.join(FAMILIES)}")
    if family == "path":
        if source is None or target is None:
            raise ValueError("a path needs a source and a target")
        return partial(_path, whole("source", source, 0, procs - 1), whole("target", target, 0, procs - 1))
    if source is not None or target is not None:
        raise ValueError(f"only a path has a source and a target, not a {family}")
    if family == "ring" and procs > MAX_RING:
        raise ValueError(
            f"a ring is a Hamiltonian cycle, so procs must be at most {MAX_RING}, not {procs}; use a mesh"
        )
    return {"tree": _tree, "mesh": _mesh, "ring": _ring}[family]


def _path(source: int, target: int, successors: Sequence[int], required: int) -> TimelyGraph | None:
    reached, edges = _search(source, successors)
    if not reached >> target & 1:
        return None
    parents = {child: parent for parent, child in edges}
    route = [target]
    while route[-1] != source:
        route.append(parents[route[-1]])
    return TimelyGraph(source, frozenset(route), tuple(pairwise(reversed(route))))


def _tree(successors: Sequence[int], required: int) -> TimelyGraph | None:
    hopeless = 0  # a node that a failed root reaches can reach no more than that root
    for root in range(len(successors)):
        if not hopeless >> root & 1:
            reached, edges = _search(root, successors)
            if not required & ~reached:
                return TimelyGraph(root, frozenset(_members(reached)), tuple(edges))
            hopeless |= reached
    return None


def _mesh(successors: Sequence[int], required: int) -> TimelyGraph | None:
    seats = range(len(successors))
    predecessors = [sum(1 << p for p in seats if successors[p] >> q & 1) for q in seats]
    # All required nodes must share a component, so any one of them finds it.
    anchor = next(_members(required), 0)
    component = _search(anchor, successors)[0] & _search(anchor, predecessors)[0]
    if required & ~component:
        return None
    root = next(_members(component))
    outward = _search(root, successors, component)[1]
    inward = [(p, q) for q, p in _search(root, predecessors, component)[1]]
    return TimelyGraph(root, frozenset(_members(component)), tuple(sorted({*outward, *inward})))


def _ring(successors: Sequence[int], required: int) -> TimelyGraph | None:
    dead_ends: set[tuple[int, int]] = set()  # the lowest visited node is the start, so starts can share this

    def close(start: int, node: int, visited: int) -> list[int] | None:
        if not required & ~visited and (node == start or successors[node] >> start & 1):
            return [node]
        if (node, visited) not in dead_ends:
            for following in _members((successors[node] & ~visited) >> start << start):
                if rest := close(start, following, visited | 1 << following):
                    return [node, *rest]
            dead_ends.add((node, visited))
        return None

    for start in range(next(_members(required), 0) + 1):
        if cycle := close(start, start, 1 << start):
            return TimelyGraph(start, frozenset(cycle), tuple(pairwise([*cycle, start])) if cycle[1:] else ())
    return None


def _search(root: int, successors: Sequence[int], within: int = -1) -> tuple[int, list[Edge]]:
    """Breadth first, in ascending order: the nodes reached, and the edges of the tree."""
    reached, order, edges = 1 << root, [root], []
    for node in order:
        if fresh := successors[node] & within & ~reached:
            reached |= fresh
            for child in _members(fresh):
                order.append(child)
                edges.append((node, child))
    return reached, edges


def _at_most(scores: Sequence[int]) -> Callable[[int], int]:
    """Gives the set of indices whose score is at most a threshold."""
    order = sorted(range(len(scores)), key=scores.__getitem__)
    masks, ascending = [0, *accumulate(1 << index for index in order)], sorted(scores)
    return lambda threshold: masks[bisect_right(ascending, threshold)]


def _members(nodes: int) -> Iterator[int]:
    while nodes:
        yield (nodes & -nodes).bit_length() - 1
        nodes &= nodes - 1
