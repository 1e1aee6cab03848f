"""Tells an endless loop that is a process's work from a wait that never ends.

In the states they look alike, since neither leads to a return. They differ in the code: a wait has a way out
or a critical section ahead of it, although no run takes it there.
"""

from types import FrameType

from shmcons.algorithms.events import GETTING_ON
from shmcons.algorithms.places import user_frames
from shmcons.algorithms.reading import cannot_get_on
from shmcons.checker.graph import Node, reachable_from
from shmcons.checker.replay import Replay
from shmcons.checker.requests import EVENT, RETURN, Request
from shmcons.checker.space import StateSpace


class EndlessLoops:
    def __init__(self, space: StateSpace) -> None:
        self._space = space
        self._answers: dict[Node, bool] = {}

    def has(self, state: int, seat: int) -> bool:
        """Whether the seat is in an endless loop that has no way of getting on."""
        node = self._space.standing_of(state)[0][seat].node
        if node not in self._answers:
            self._answers[node] = not any(map(_gets_on, reachable_from([node]))) and self._read(node)
        return self._answers[node]

    def _read(self, node: Node) -> bool:
        reader = _Reader(self._space.system, node.history(), self._space.graph.max_steps)
        self._space.graph.guard.run(reader.run)
        return reader.is_endless


class _Reader(Replay):
    is_endless = False

    def visit(self, request: Request, frame: FrameType) -> bool:
        if has_arrived := len(self.requests) >= len(self.history.requests):
            self.is_endless = cannot_get_on(list(user_frames()), self.system.setup.algorithm)
        return has_arrived


def _gets_on(node: Node) -> bool:
    return node.kind == RETURN or (node.kind == EVENT and node.value[0] in GETTING_ON)
