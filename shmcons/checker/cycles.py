"""Finds a cycle within one strongly connected component, to show as the end of a counterexample."""

from collections import deque
from collections.abc import Callable, Iterable
from functools import partial

from shmcons.checker.flat import flags
from shmcons.checker.flat.components import Components
from shmcons.checker.requests import ATOMIC, FENCE, LOAD, LOOP, STUCK, Action
from shmcons.checker.space import Move, StateSpace

Duty = Callable[[int], object]
"""Whether an edge does something that the cycle must."""


class Cycles:
    def __init__(self, space: StateSpace, components: Components, first: int) -> None:
        self.space, self.components, self.first = space, components, first

    def flags_at(self, state: int, seat: int) -> int:
        return self.space.states.position_flags.get(self.space.states.row(state)[seat])

    def futile_laps(self, waiting: list[int]) -> list[Move] | None:
        """One lap of each, if all of them only wait, and change nothing."""
        laps = []
        for seat in waiting:
            state, seen = self.first, set()
            while state not in seen:
                seen.add(state)
                edges = [edge for edge in self.components.inner_edges(state) if self._move(edge).seat == seat]
                if len(edges) != 1 or not all(map(_changes_nothing, self._move(edges[0]).actions)):
                    return None
                laps.append(self._move(edges[0]))
                state = self.components.targets.get(edges[0])
            laps.append(Move(seat, ((STUCK, None, None),)))
        return laps

    def cycle(self, movers: list[int], owed: Iterable[int]) -> list[Move]:
        """Walk to the nearest edge that does a duty until none is left, and then home."""
        duties: list[Duty] = [partial(self._does, movers, flags.STEPS)]
        for seat in owed:
            if self.flags_at(self.first, seat) & flags.CAN_STEP:
                duties.append(partial(self._serves, seat, flags.STEPS, flags.CAN_STEP))
            duties += self._draining(seat)
        edges: list[int] = []
        here = self.first
        while (undone := self._undone(duties, edges)) or here != self.first:
            edges += self._walk(
                here, undone or [lambda edge: self.components.targets.get(edge) == self.first]
            )
            here = self.components.targets.get(edges[-1])
        return [Move(0, ((LOOP, None, None),)), *map(self._move, edges)]

    def _undone(self, duties: list[Duty], edges: list[int]) -> list[Duty]:
        lags = {self._move(edge).effect.lags_at for edge in edges} - {None}
        duties = duties + [partial(self._changes, address) for address in lags]
        for seat in {self._move(edge).seat for edge in edges}:
            duties += self._draining(seat)
        return [duty for duty in duties if not any(map(duty, edges))]

    def _draining(self, seat: int) -> list[Duty]:
        has_a_buffer = self.flags_at(self.first, seat) & flags.CAN_DRAIN
        return [partial(self._serves, seat, flags.DRAINS, flags.CAN_DRAIN)] if has_a_buffer else []

    def _does(self, seats: list[int], move_flags: int, edge: int) -> bool:
        its_flags = self.space.states.move_flags.get(self.components.moves.get(edge))
        return self._move(edge).seat in seats and bool(its_flags & move_flags)

    def _serves(self, seat: int, move_flags: int, ability: int, edge: int) -> bool:
        """A scheduler owes nothing to a process that is not always able to move."""
        is_able = self.flags_at(self.components.targets.get(edge), seat) & ability
        return self._does([seat], move_flags, edge) or not is_able

    def _changes(self, address: int | None, edge: int) -> bool:
        return self._move(edge).effect.changes == address

    def _move(self, edge: int) -> Move:
        return self.space.moves_made[self.components.moves.get(edge)]

    def _walk(self, start: int, goals: list[Duty]) -> list[int]:
        """The fewest edges, of which the last does one of these duties."""
        arrivals: dict[int, tuple[int, int] | None] = {start: None}
        frontier = deque([start])
        while True:
            here = frontier.popleft()
            for edge in self.components.inner_edges(here):
                if any(goal(edge) for goal in goals):
                    walk = [edge]
                    while (arrival := arrivals[here]) is not None:
                        here, edge = arrival
                        walk.append(edge)
                    return walk[::-1]
                if (there := self.components.targets.get(edge)) not in arrivals:
                    arrivals[there] = here, edge
                    frontier.append(there)


def _changes_nothing(action: Action) -> bool:
    kind, _, value = action
    if kind == ATOMIC:
        update, old = value
        return bool(update.apply(old) == old)
    return kind in (LOAD, FENCE)
