"""One process under a memory model: where it can stand, and the moves that others could tell apart.

A move is a load, an atomic, a deferred event, or a store reaching memory. Draws, other events, fences with
nothing to wait for, and stores entering the buffer commute with every other process's moves, so they are
taken at once, with the move before them.
"""

from collections import deque
from collections.abc import Hashable
from typing import Any, NamedTuple

from shmcons.algorithms.events import DEFERRED
from shmcons.checker.graph import Capped, Graph, History, Node
from shmcons.checker.playback import (
    ATOMIC,
    DRAW,
    EVENT,
    FENCE,
    JUNCTIONS,
    LOAD,
    RAISE,
    RETURN,
    STORE,
    TOO_LONG,
)
from shmcons.checker.system import CUT_OFF, System

START, BUFFER, DRAIN, KILL = "start", "buffer", "drain", "kill"

Write = tuple[int, int]  # address, word
Action = tuple[str, int | None, Any]  # kind, address or bound, value
Events = tuple[tuple[str, Hashable], ...]
Moves = list[tuple[int, tuple[Action, ...], Events]]  # the next position's number, and what led there

KILLED = 0
ACT = -1  # in place of a word: the move that is neither a load nor a store

_BUFFERED_REPEATS = 2  # equal stores in one buffer; with no bound, a loop that has no fence would never close


class Position:
    """A node and a store buffer, with what follows from them."""

    __slots__ = (
        "acts", "buffer", "cut_off", "ended", "forwarded", "full", "loads", "moves", "node", "result",
        "sealed", "stuck", "writes",
    )  # fmt: skip

    def __init__(self, node: Node, buffer: tuple[Write, ...], sealed: int = 0, tso: bool = False) -> None:
        self.node, self.buffer = node, buffer
        self.sealed = sealed
        """How many buffered stores came before an event. They have been made, so a kill cannot drop them."""
        operand: Any = node.operand
        self.loads: int | None = (
            operand if node.kind == LOAD or (node.kind == ATOMIC and not buffer) else None
        )
        """The address that it is about to load, or to update."""
        self.forwarded = dict(buffer).get(operand) if node.kind == LOAD else None
        """What that load gets from the buffer, if anything."""
        unbuffered = (operand, node.value) if node.kind == STORE else None
        self.writes: Write | None = buffer[0] if buffer else unbuffered
        """The store that can reach memory next."""
        self.acts = node.kind == EVENT or node.kind in JUNCTIONS
        self.full = tso and node.kind == STORE
        """Its next store waits for room in the buffer, which is a bound of the search and not of TSO."""
        self.cut_off = node.kind == RETURN and node.value is CUT_OFF
        self.result = node.value if node.kind == RETURN and not self.cut_off else None
        self.ended = node.kind == RETURN and not buffer
        self.stuck = node.kind in (RAISE, TOO_LONG)
        self.moves: dict[int | None, Moves] = {}
        """Those found so far, by the word loaded; None for the store."""


class _Path(NamedTuple):
    node: Node
    buffer: tuple[Write, ...]
    sealed: int
    actions: tuple[Action, ...]
    passed: tuple[Node, ...] = ()


class Positions:
    """Numbers the positions, and finds the moves from each."""

    def __init__(self, graph: Graph, system: System, max_states: int) -> None:
        self.graph, self.tso, self.max_states = graph, system.tso, max_states
        self.forever, self.faulty = system.forever, bool(system.kills or system.restarts)
        self.all = [Position(Node((RETURN, None, None), History(lambda port: None)), ())]  # KILLED
        self.numbers: dict[tuple[Node, tuple[Write, ...], int], int] = {}

    def start(self, root: Node, label: str | None) -> Moves:
        return self._settle(_Path(root, (), 0, ((START, None, label),)))

    def move(self, position: Position, word: int | None) -> Moves:
        """Load `word`; with None, let the next store reach memory; with ACT, pass the event or junction."""
        node, buffer, sealed, after = position.node, position.buffer, position.sealed, self.graph.after
        if word == ACT:
            path = self._pass(_Path(node, buffer, sealed, ()))
        elif word is not None:
            loaded = (node.value, word) if node.kind == ATOMIC else word
            path = _Path(after(node, word), buffer, sealed, ((node.kind, node.operand, loaded),))
        elif self.tso:
            path = _Path(node, buffer[1:], max(sealed - 1, 0), ((DRAIN, *buffer[0]),))
        else:
            path = _Path(after(node), (), 0, ((STORE, node.operand, node.value),))
        moves = position.moves[word] = self._settle(path)
        return moves

    def _settle(self, first: _Path) -> Moves:
        """Take every private step that follows."""
        settled: dict[tuple[int, Events], tuple[Action, ...]] = {}
        unsettled, after = deque([first]), self.graph.after
        while unsettled:
            node, buffer, sealed, actions, passed = path = unsettled.popleft()
            operand: Any = node.operand
            if node.kind == DRAW:
                if len(settled) + len(unsettled) + operand > self.max_states:
                    raise Capped(f"the draws of one program have more than {self.max_states:,} results")
                for draw in range(operand):
                    drawn = (*actions, (DRAW, operand, draw))
                    unsettled.append(_Path(after(node, draw), buffer, sealed, drawn, passed))
            elif node.kind == STORE and self.tso and self._has_room(buffer, (operand, node.value)):
                write = (operand, node.value)
                unsettled.append(
                    _Path(after(node), (*buffer, write), sealed, (*actions, (BUFFER, *write)), passed)
                )
            elif node.kind == FENCE and not buffer:
                unsettled.append(_Path(after(node), buffer, sealed, (*actions, (FENCE, None, None)), passed))
            elif self._is_private(path):
                unsettled.append(self._pass(path))
            else:
                only_drained = len(actions) == 1 and actions[0][0] == DRAIN  # so it had returned before
                if node.kind == RETURN and not only_drained:
                    actions = (*actions, (RETURN, None, node.value))
                events = tuple(value for kind, _, value in actions if kind == EVENT)
                settled.setdefault((self._number(node, buffer, sealed), events), actions)
        return [(number, actions, events) for (number, events), actions in settled.items()]

    def _has_room(self, buffer: tuple[Write, ...], write: Write) -> bool:
        return not (self.forever or self.graph.works_in_loops) or buffer.count(write) < _BUFFERED_REPEATS

    def _is_private(self, path: _Path) -> bool:
        if path.node.kind == EVENT:  # a kill may fall between the buffered stores, so before the event
            return path.node.value[0] not in DEFERRED and not (self.faulty and path.buffer)
        return path.node.kind in JUNCTIONS and path.node not in path.passed

    def _pass(self, path: _Path) -> _Path:
        node, following = path.node, self.graph.after(path.node)
        if node.kind != EVENT:
            return path._replace(node=following, passed=(*path.passed, node))
        sealed = len(path.buffer) if self.faulty else 0
        return path._replace(
            node=following, sealed=sealed, actions=(*path.actions, (EVENT, None, node.value))
        )

    def _number(self, node: Node, buffer: tuple[Write, ...], sealed: int) -> int:
        number = self.numbers.setdefault((node, buffer, sealed), len(self.all))
        if number == len(self.all):
            self.all.append(Position(node, buffer, sealed, self.tso))
        return number
