"""The polynomial solver, against listing every candidate."""

import random
from functools import cache
from itertools import combinations, pairwise, permutations, product

import pytest

from shmcons.protocols.timeliness.graphs import solver


def subsets(items):
    return [chosen for size in range(len(items) + 1) for chosen in combinations(items, size)]


def reaches_all(root, nodes, edges):
    reached = {root}
    for _ in nodes:
        reached |= {q for p, q in edges if p in reached}
    return reached == set(nodes)


@cache
def candidates(family, procs):
    """Each as (nodes, edges). Paths run from the last seat to seat 0."""
    found = set()
    for nodes in subsets(range(procs))[1:]:
        if family == "tree":
            options = (
                [(parent, node) for parent, node in zip(parents, nodes, strict=True) if parent != node]
                for parents in product(nodes, repeat=len(nodes))
            )
            graphs = [
                edges
                for edges in options
                if len(edges) == len(nodes) - 1 and any(reaches_all(root, nodes, edges) for root in nodes)
            ]
        elif family == "mesh":
            options = subsets(list(permutations(nodes, 2)))
            graphs = [edges for edges in options if all(reaches_all(root, nodes, edges) for root in nodes)]
        elif family == "ring":
            graphs = [pairwise(order + order[:1]) if order[1:] else () for order in permutations(nodes)]
        else:
            graphs = [pairwise(o) for o in permutations(nodes) if (o[0], o[-1]) == (procs - 1, 0)]
        found |= {(frozenset(nodes), frozenset(edges)) for edges in graphs}
    return found


def atoms_of(family, procs, nodes, edges):
    omitted = [] if family == "path" else set(range(procs)) - nodes
    return {p * procs + q for p, q in edges} | {v * procs + v for v in omitted}


def score(atoms, scores):
    return max((scores[atom] for atom in atoms), default=0)


CASES = [(f, n) for f in ("path", "tree", "ring", "mesh") for n in range(1, 5 if f == "mesh" else 6)]


@pytest.mark.slow
@pytest.mark.parametrize(("family", "procs"), CASES)
def test_the_solver_picks_a_best_candidate_and_ignores_raised_unchosen_atoms(family, procs):
    solve = solver(family, procs, *((procs - 1, 0) if family == "path" else ()))
    listed = [atoms_of(family, procs, *candidate) for candidate in candidates(family, procs)]
    draw = random.Random(procs)
    for _ in range(60):
        spread = draw.choice([2, 5, 1000])
        scores = [draw.randrange(spread) for _ in range(procs * procs)]
        graph, atoms = solve(scores)
        assert (graph.nodes, frozenset(graph.edges)) in candidates(family, procs)
        assert set(atoms) == atoms_of(family, procs, graph.nodes, graph.edges)
        assert reaches_all(graph.root, graph.nodes, graph.edges)
        assert score(atoms, scores) == min(score(candidate, scores) for candidate in listed)
        raised = [old + draw.randrange(spread) * (atom not in atoms) for atom, old in enumerate(scores)]
        assert solve(raised)[0] == graph


def test_ties_go_to_the_lowest_root_and_the_first_cycle():
    scores = [9 * (p == q) for p in range(4) for q in range(4)]
    assert solver("tree", 4)(scores)[0].edges == ((0, 1), (0, 2), (0, 3))
    assert solver("ring", 4)(scores)[0].edges == ((0, 1), (1, 2), (2, 3), (3, 0))


def test_a_ring_of_twelve_is_solved_even_where_none_is_timely_and_thirteen_is_refused():
    scores = [9 if p == q else 5 * (q == 11) for p in range(12) for q in range(12)]
    graph, atoms = solver("ring", 12)(scores)
    assert (len(graph.nodes), score(atoms, scores)) == (12, 5)
    with pytest.raises(ValueError, match="at most 12, not 13"):
        solver("ring", 13)
