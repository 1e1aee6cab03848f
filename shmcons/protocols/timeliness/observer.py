"""Derives the leader, the live set and overlays from the shared scores. It only reads."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from shmcons.protocols.timeliness.board import crashed
from shmcons.protocols.timeliness.extraction import Candidate, Extraction, Solver, lowest
from shmcons.protocols.timeliness.graphs import TimelyGraph, solver
from shmcons.protocols.timeliness.memory import Registers
from shmcons.protocols.timeliness.plan import MonitorPlan
from shmcons.protocols.timeliness.present import Clock, Present

_MAX_STANDING = 256


class Reading(NamedTuple):
    graph: TimelyGraph
    quiet_for: int
    """How long none of the graph's atoms has been accused."""


class Observer:
    def __init__(self, port: Registers, plan: MonitorPlan, clock: Clock | None = None) -> None:
        """With a `clock`, stamps from its future are set aside, so that a wrong clock spoils nothing."""
        self._plan = plan
        self._time = Present(clock if plan.scoring == "time" else None, plan.delta // 2)
        self._board = plan.board(port, self._time)
        self._standing: dict[Hashable, Extraction[Any]] = {}

    def leader(self, now: int) -> int | None:
        tree, threshold, _ = self._graph(now, "tree")
        return tree.root if self._present([tree.root], threshold) else None

    def live(self, now: int) -> set[int]:
        mesh, threshold, _ = self._graph(now, "mesh")
        return self._present(list(mesh.nodes), threshold)

    def overlay(self, now: int, family: str, source: int | None = None, target: int | None = None) -> Reading:
        graph, threshold, seen = self._graph(now, family, source, target)
        accused = threshold if threshold and self._plan.scoring == "time" else seen
        return Reading(graph, max(0, now - accused))

    def extract(self, now: int, candidates: Sequence[Sequence[int]]) -> int:
        frozen = tuple(map(tuple, candidates))
        return self._current(now, frozen, lambda: lowest(frozen))[0]

    def chosen_atoms(self, now: int) -> set[int]:
        """The atoms of every choice that has been asked for."""
        atoms: set[int] = set()
        for extraction in list(self._standing.values()):
            extraction.current(now)
            atoms.update(extraction.atoms)
        return atoms

    def _graph(
        self, now: int, family: str, source: int | None = None, target: int | None = None
    ) -> tuple[TimelyGraph, int, int]:
        procs = self._plan.procs
        return self._current(now, (family, source, target), lambda: solver(family, procs, source, target))

    def _current(
        self, now: int, key: Hashable, make: Callable[[], Solver[Candidate]]
    ) -> tuple[Candidate, int, int]:
        extraction = self._standing.get(key)
        if extraction is None:
            if len(self._standing) >= _MAX_STANDING:
                if self._plan.lazy:  # others depend on what we publish for each of them
                    raise ValueError(f"a lazy monitor keeps at most {_MAX_STANDING} overlays and extractions")
                self._standing.clear()
            extraction = self._standing[key] = Extraction(self._board, self._plan.scores.size, make(), now)
        return extraction.current(now)

    def _present(self, seats: list[int], threshold: int) -> set[int]:
        """Without the seats that had been silent for δ+K at time θ.

        Just after a join, θ is so recent that even the links of empty seats pass for a period. Correct
        seats' stamps outgrow any θ that settles, so no eventual guarantee is touched.
        """
        plan = self._plan
        if plan.lazy or plan.scoring != "time":  # stamps are then not times of steps
            return set(seats)
        stamps = self._board.read([crashed(plan.procs, seat) for seat in seats])
        oldest = max(1, threshold - plan.delta - plan.period)
        return {seat for seat, stamp in zip(seats, stamps, strict=True) if stamp >= oldest}
