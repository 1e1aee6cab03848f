"""One process under a memory model: where it can stand, and the moves that others could tell apart.

A move is a load, or a store reaching memory. Draws, fences with nothing to wait for, and stores entering
the buffer commute with every other process's moves, so they are taken at once, with the move before them.
"""

from collections import deque
from typing import Any

from shmcons.checker.graph import (
    CALL,
    DRAW,
    FENCE,
    LOAD,
    RAISE,
    RETURN,
    STORE,
    TOO_LONG,
    Capped,
    Graph,
    History,
    Node,
)

START, BUFFER, DRAIN, KILL = "start", "buffer", "drain", "kill"

Write = tuple[int, int]  # address, word
Action = tuple[str, int | None, Any]  # kind, address or bound, value
Moves = list[tuple[int, tuple[Action, ...]]]  # the number of the next position, and what led there

KILLED = 0


class Position:
    """A node and a store buffer, with what follows from them."""

    __slots__ = ("buffer", "ended", "forwarded", "loads", "moves", "node", "result", "stuck", "writes")

    def __init__(self, node: Node, buffer: tuple[Write, ...]) -> None:
        self.node, self.buffer = node, buffer
        operand: Any = node.operand
        self.loads: int | None = operand if node.kind == LOAD else None
        """The address that it is about to load."""
        self.forwarded = dict(buffer).get(operand) if node.kind == LOAD else None
        """What that load gets from the buffer, if anything."""
        unbuffered = (operand, node.value) if node.kind == STORE else None
        self.writes: Write | None = buffer[0] if buffer else unbuffered
        """The store that can reach memory next."""
        self.result = node.value if node.kind == RETURN else None
        self.ended = node.kind == RETURN and not buffer
        self.stuck = node.kind in (RAISE, TOO_LONG)
        self.moves: dict[int | None, Moves] = {}
        """Those found so far, by the word loaded; None for the store."""


class Positions:
    """Numbers the positions, and finds the moves from each."""

    def __init__(self, graph: Graph, tso: bool, max_states: int) -> None:
        self.graph, self.tso, self.max_states = graph, tso, max_states
        self.all = [Position(Node((RETURN, None, None), History(lambda port: None)), ())]  # KILLED
        self.numbers: dict[tuple[Node, tuple[Write, ...]], int] = {}

    def start(self, root: Node, label: str | None) -> Moves:
        return self._settle(root, (), (START, None, label))

    def move(self, position: Position, word: int | None) -> Moves:
        """Load `word`; with None, let the next store reach memory."""
        node, buffer = position.node, position.buffer
        if word is not None:
            moves = self._settle(self.graph.after(node, word), buffer, (LOAD, position.loads, word))
        elif self.tso:
            moves = self._settle(node, buffer[1:], (DRAIN, *buffer[0]))
        else:
            moves = self._settle(self.graph.after(node), (), (STORE, node.operand, node.value))
        position.moves[word] = moves
        return moves

    def _settle(self, node: Node, buffer: tuple[Write, ...], first: Action) -> Moves:
        """Take every private step that follows `first`."""
        settled: dict[int, tuple[Action, ...]] = {}
        unsettled: deque[tuple[Node, tuple[Write, ...], tuple[Action, ...]]] = deque()
        unsettled.append((node, buffer, (first,)))
        after = self.graph.after
        while unsettled:
            node, buffer, actions = unsettled.popleft()
            operand: Any = node.operand
            if node.kind == DRAW:
                if len(settled) + len(unsettled) + operand > self.max_states:
                    raise Capped(f"the draws of one program have more than {self.max_states:,} results")
                for draw in range(operand):
                    unsettled.append((after(node, draw), buffer, (*actions, (DRAW, operand, draw))))
            elif node.kind == STORE and self.tso:
                write = (operand, node.value)
                unsettled.append((after(node), (*buffer, write), (*actions, (BUFFER, *write))))
            elif node.kind == FENCE and not buffer:
                unsettled.append((after(node), buffer, (*actions, (FENCE, None, None))))
            elif node.kind == CALL:
                unsettled.append((after(node), buffer, actions))
            else:
                only_drained = first[0] == DRAIN and len(actions) == 1  # so it had returned before
                if node.kind == RETURN and not only_drained:
                    actions = (*actions, (RETURN, None, node.value))
                settled.setdefault(self._number(node, buffer), actions)
        return list(settled.items())

    def _number(self, node: Node, buffer: tuple[Write, ...]) -> int:
        number = self.numbers.setdefault((node, buffer), len(self.all))
        if number == len(self.all):
            self.all.append(Position(node, buffer))
        return number
