"""The worst scheduler that `odds` finds, for `simulate`: it follows a run, and plays the solved policy."""

from collections import deque
from collections.abc import Callable
from typing import Any

from shmcons.checker.graph import Node
from shmcons.checker.odds.adversaries import START, Strong
from shmcons.checker.odds.chances import State
from shmcons.checker.requests import ACCESSES, DRAW, RETURN
from shmcons.sim.listening import Cast, Listening


class Worst(Listening):
    """It hears everything, to keep its place; what it acts on is only what its adversary may know."""

    def __init__(self, cast: Cast, adversary: Strong, choice: Callable[[int], int]) -> None:
        self._cast, self._adversary, self._game, self._choice = cast, adversary, adversary.game, choice

    def listen(self, cast: Cast, is_plain: bool) -> Callable[[int, str, int, Any], object]:
        if cast != self._cast or not is_plain:
            name, inputs = self._cast
            raise ValueError(
                f"this scheduler was found for {name} with {len(inputs)} processes and their inputs, under "
                "'sc' and with no faults; simulate just that"
            )
        self._draws: list[deque[int]] = [deque() for _ in cast[1]]
        self._state: State | None = None
        self._known: int | None = START
        self._seat = -1
        return self._hear

    def _hear(self, seat: int, kind: str, operand: int, value: Any) -> None:
        if kind == DRAW and operand > 1:
            self._draws[seat].append(value)

    def pick(self) -> int:
        view = self.view
        if "event" in view.kind:  # no access, so the game has passed it already
            return view.kind.index("event")
        if self._known is not None:
            self._state = self._catch_up()
            self._known = self._adversary.follow(self._known, self._seat, self._state)
        if self._known is None:  # the outcome is settled
            return view.runnable[0]
        self._seat = self._adversary.seats[self._known][self._choice(self._known)]
        if view.kind[self._seat] is None:  # the simulator blocks even a wait that counts its tries
            self._known = None
            return view.runnable[0]
        return self._seat

    def _catch_up(self) -> State:
        game = self._game
        if self._state is None:
            reached = [self._after_draws(root, seat) for seat, root in enumerate(game.roots)]
            return next(state for _, state in game.beginnings() if self._nodes(state) == reached)
        outcomes = game.step(self._state, self._seat)
        if self._draws[self._seat]:
            node: Any = self._nodes(self._state)[self._seat]
            reply = None if node.kind == "store" else game.registers.load(self._state[-1], node.operand)
            end = self._after_draws(game.graph.after(node, reply), self._seat)
            return next(state for _, state in outcomes if self._nodes(state)[self._seat] is end)
        return outcomes[0][1]

    def _nodes(self, state: State) -> list[Node | None]:
        return [self._game.stances.items[stance].node for stance in state[:-1]]

    def _after_draws(self, node: Node, seat: int) -> Node:
        while node.kind not in (*ACCESSES, RETURN):
            draw = self._draws[seat].popleft() if node.kind == DRAW else None
            if draw is not None and node.value is not None:
                draw = int(draw < node.value[0])  # the simulator draws a flip below its denominator
            node = self._game.graph.after(node, draw)
        return node
