"""Partial-order reduction: groups a process's private steps with the shared step before them.

A process's *position* is its place in its program, and its store buffer.
A *move* begins with a step that others could tell from its order. Draws, most events, and whatever the model
calls private commute with every other process's moves, so they are taken at once, with the step before them.
"""

from collections import deque
from typing import NamedTuple

from shmcons.algorithms.events import DEFERRED
from shmcons.checker.ghost_state import Events
from shmcons.checker.graph import Graph, Node
from shmcons.checker.models.base import Buffer, MemoryModel
from shmcons.checker.requests import DRAW, EVENT, FENCE, MARKS, RETURN, STORE, Action
from shmcons.checker.system import Capped, System


class Position(NamedTuple):
    node: Node
    buffer: Buffer = ()
    sealed: int = 0
    """How many buffered stores came before an event. They have been made, so a kill cannot drop them."""


class Path(NamedTuple):
    position: Position
    actions: tuple[Action, ...] = ()
    passed: tuple[Node, ...] = ()
    """Its nodes. A private loop stops when it comes round to one, and is then a move of its own."""

    @property
    def events(self) -> Events:
        return tuple(value for kind, _, value in self.actions if kind == EVENT)


class Walker:
    def __init__(self, system: System, graph: Graph, model: MemoryModel, max_paths: int) -> None:
        self.graph, self.model, self.max_paths = graph, model, max_paths
        self.is_faulty = bool(system.kills or system.restarts)

    def is_private(self, position: Position) -> bool:
        node = position.node
        if node.kind == EVENT:  # a kill may fall between the buffered stores, so before the event
            return node.value[0] not in DEFERRED and not (self.is_faulty and position.buffer)
        if node.kind in (STORE, FENCE):
            return self.model.take_privately(node, position.buffer) is not None
        return node.kind == DRAW or node.kind in MARKS

    def settle(self, first: Path, had_returned: bool = False) -> list[Path]:
        """Each way to take all the private steps that follow."""
        settled: dict[tuple[Position, Events], Path] = {}
        unsettled, taken = deque([first]), 0
        while unsettled:
            path = unsettled.popleft()
            node = path.position.node
            if self.is_private(path.position) and node not in path.passed:
                taken += node.operand - 1 if node.kind == DRAW else 0
                if taken >= self.max_paths:
                    raise Capped(
                        f"the draws of one program have more than {self.max_paths:,} results", "max_states"
                    )
                unsettled += self._step(path)
                continue
            if node.kind == RETURN and not had_returned:
                path = path._replace(actions=(*path.actions, (RETURN, None, node.value)))
            settled.setdefault((path.position, path.events), path)
        return list(settled.values())

    def past_event(self, position: Position) -> Position:
        sealed = len(position.buffer) if self.is_faulty else 0
        return Position(self.graph.after(position.node), position.buffer, sealed)

    def _step(self, path: Path) -> list[Path]:
        (node, buffer, sealed), actions, passed = path
        after = self.graph.after
        passed = (*passed, node)
        if node.kind == DRAW:
            return [
                Path(
                    Position(after(node, draw), buffer, sealed),
                    (*actions, (DRAW, node.operand, draw)),
                    passed,
                )
                for draw in range(node.operand)
            ]
        if node.kind == EVENT:
            return [Path(self.past_event(path.position), (*actions, (EVENT, None, node.value)), passed)]
        if effect := self.model.take_privately(node, buffer):
            buffer, actions = effect.buffer, (*actions, effect.action)
        return [Path(Position(after(node), buffer, sealed), actions, passed)]
