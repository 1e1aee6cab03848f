"""Runs that never end: deadlock and starvation, from the strongly connected components of the states.

A run that goes on for ever ends up circling in one component. It is a deadlock if no move leaves that
component and nobody returns in it. It starves a process if that one never returns in it, although the
scheduler is fair: every live process keeps taking steps, and every buffered store lands in the end.
"""

from array import array
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from shmcons.algorithms.events import LAP
from shmcons.algorithms.watch import STARVATION, Breach, deadlock
from shmcons.checker.playback import EVENT, STORE
from shmcons.checker.positions import DRAIN, KILL, START, Action, Position
from shmcons.checker.space import Space, State
from shmcons.checker.trace import LOOP, Turn

Mask = NDArray[np.bool_]


class Lasso(NamedTuple):
    breach: Breach
    state: State
    turns: list[Turn]
    """From `state` round to it again."""


def find_lasso(space: Space, states: Sequence[State]) -> Lasso | None:
    """`states` are all that there are, nearest first."""
    circuits = _Circuits(space, states)
    lasso = circuits.find_deadlock()
    for seat in range(circuits.procs if space.system.forever else 0):
        lasso = lasso or circuits.find_starvation(seat)
    return lasso


class _Circuits:
    """A duty is something that a fair scheduler owes: 2 * seat for its steps, and one more for its drains."""

    def __init__(self, space: Space, states: Sequence[State]) -> None:
        self.space, self.states, self.procs = space, states, len(space.system.seats)
        numbers, edges = {state: number for number, state in enumerate(states)}, array("i")
        for number, state in enumerate(states):
            for target, seat, actions in self._moves(state):
                laps = any(kind == EVENT and value[0] == LAP for kind, _, value in actions)
                edges.extend((number, numbers[target], 2 * seat + _is(actions, DRAIN), laps))
        self.source, self.target, self.duty, laps_made = np.array(edges, np.int32).reshape(-1, 4).T
        self.laps = laps_made.astype(bool)
        self.standing = np.array(states, np.int32)[:, : self.procs]
        self.ended = self._where(lambda position: position.ended)
        # Past a bound we do not know how a run goes on, so it may well end.
        self.unknown = self._where(lambda position: position.cut_off or position.stuck).any(axis=1)
        idle = [self._where(_cannot_step), self._where(lambda position: not position.buffer)]
        self.excused = np.stack(idle, axis=2).reshape(len(states), -1)

    def find_deadlock(self) -> Lasso | None:
        component, inner = self._components(np.ones(len(self.source), bool))
        hopeless = np.ones(component.max() + 1, bool)
        hopeless[component[self.source[~inner | self.laps]]] = False
        hopeless[component[self.unknown | self.ended.all(axis=1)]] = False
        if not hopeless.any():
            return None
        first = int(np.argmax(hopeless[component]))
        return self._lasso(deadlock(np.flatnonzero(~self.ended[first]).tolist()), first, component, inner)

    def find_starvation(self, seat: int) -> Lasso | None:
        component, inner = self._components(~(self.laps & (self.duty // 2 == seat)))
        fair = np.zeros((component.max() + 1, 2 * self.procs), bool)
        fair[component[self.source[inner]], self.duty[inner]] = True
        moving = fair.any(axis=1)
        np.logical_or.at(fair, component, self.excused)
        starves = np.asarray(moving & fair.all(axis=1))[component] & ~self.unknown & ~self.ended[:, seat]
        if not starves.any():
            return None
        breach = Breach(
            STARVATION, f"starvation: seat {seat} may never return, although the scheduler is fair"
        )
        return self._lasso(breach, int(np.argmax(starves)), component, inner)

    def _moves(self, state: State) -> Iterator[tuple[State, int, tuple[Action, ...]]]:
        """Without the faults, which nobody is owed."""
        return (
            move for move in self.space.moves(state) if not _is(move[2], KILL) and not _is(move[2], START)
        )

    def _where(self, test: Callable[[Position], bool]) -> Mask:
        return np.array(list(map(test, self.space.positions.all)))[self.standing]

    def _components(self, allowed: Mask) -> tuple[Any, Mask]:
        """Each state's component, and which allowed edges stay inside one."""
        ends = self.source[allowed], self.target[allowed]
        matrix = csr_array((np.ones(len(ends[0]), bool), ends), shape=(len(self.states),) * 2)
        component = connected_components(matrix, connection="strong")[1]
        return component, allowed & (component[self.source] == component[self.target])

    def _lasso(self, breach: Breach, first: int, component: Any, inner: Mask) -> Lasso:
        """A fair cycle: walk to the nearest edge that meets a duty until none is left, and then home."""
        leaving: dict[int, list[int]] = {}
        for edge in np.flatnonzero(inner & (component[self.source] == component[first])).tolist():
            leaving.setdefault(int(self.source[edge]), []).append(edge)

        def meets(edge: int) -> set[int]:
            return {int(self.duty[edge]), *np.flatnonzero(self.excused[self.target[edge]]).tolist()}

        owed, cycle, here = set(np.flatnonzero(~self.excused[first]).tolist()), [], first
        while owed or here != first:
            walk = self._walk(
                leaving, here, lambda edge: meets(edge) & owed if owed else self.target[edge] == first
            )
            cycle += walk
            owed.difference_update(*map(meets, walk))
            here = int(self.target[walk[-1]])
        return Lasso(breach, self.states[first], [(0, ((LOOP, None, None),)), *map(self._turn, cycle)])

    def _walk(self, leaving: dict[int, list[int]], start: int, is_goal: Callable[[int], object]) -> list[int]:
        walks: dict[int, list[int]] = {start: []}
        frontier = deque([start])
        while True:
            here = frontier.popleft()
            for edge in leaving[here]:
                if is_goal(edge):
                    return [*walks[here], edge]
                if (there := int(self.target[edge])) not in walks:
                    walks[there] = [*walks[here], edge]
                    frontier.append(there)

    def _turn(self, edge: int) -> Turn:
        first = int(np.searchsorted(self.source, self.source[edge]))
        return list(self._moves(self.states[self.source[edge]]))[edge - first][1:]


def _is(actions: tuple[Action, ...], kind: str) -> bool:
    return bool(actions) and actions[0][0] == kind


def _cannot_step(position: Position) -> bool:
    stores = position.node.kind == STORE and not position.buffer
    return not (stores or position.acts or position.loads is not None)
