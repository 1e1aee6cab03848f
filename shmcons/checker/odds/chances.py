"""An algorithm as a game: the scheduler picks a seat, that seat makes one access, and chance does the rest.

A process stands at its next access, having made every draw that lies before it. It blocks in a wait exactly
as it does in the simulator, so that a scheduler found here does the same there.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from fractions import Fraction
from itertools import product
from math import prod
from typing import Any, NamedTuple

from shmcons.algorithms.places import describe_error
from shmcons.checker.graph import Capped, Graph, Node
from shmcons.checker.playback import (
    ATOMIC,
    DRAW,
    FENCE,
    JUNCTIONS,
    LOAD,
    RAISE,
    RETURN,
    STORE,
    TOO_LONG,
    WAIT,
    Program,
)
from shmcons.checker.space import Numbering
from shmcons.checker.system import Limits

Chance = Fraction | int  # 1 stays an int, which is far quicker
State = tuple[int, ...]  # the number of each process's stance, and then the memory's

ACCESSES = (LOAD, STORE, ATOMIC)


class Stance(NamedTuple):
    node: Node | None
    """None if it loops for ever without an access."""
    waits_on: tuple[tuple[int, int], ...] | None = None
    """If it is blocked at the wait `node`: the addresses and words that its last try read."""


class Game:
    def __init__(self, programs: Sequence[Program], words: int, limits: Limits) -> None:
        self.limits = limits
        self.graph = Graph(words, limits.steps, 10 * max(limits.states, Limits().states), cuts_spins=True)
        self.programs = programs
        self.roots: list[Node] = []
        self.stances, self.memories = Numbering(Stance(None)), Numbering((0,) * words)
        self._outcomes: dict[tuple[int, int | None], list[tuple[Chance, int]]] = {}
        self._written: dict[tuple[int, int, int], int] = {}
        self._has_blocked = False

    def beginnings(self) -> Iterator[tuple[Chance, State]]:
        self.roots = self.roots or [self.graph.root(program) for program in self.programs]
        for starts in product(*map(self._arrive, self.roots)):
            yield prod(chance for chance, _ in starts), (*(stance for _, stance in starts), 0)

    def pending(self, stance: int) -> Node | None:
        """Its next access, if it can step."""
        node = self.stances.items[stance].node
        return node if node is not None and node.kind in ACCESSES else None

    def results(self, state: State) -> tuple[Hashable, ...] | None:
        """None unless all have returned."""
        nodes: list[Any] = [self.stances.items[stance].node for stance in state[:-1]]
        return (
            tuple(node.value for node in nodes)
            if all(node and node.kind == RETURN for node in nodes)
            else None
        )

    def step(self, state: State, seat: int) -> list[tuple[Chance, State]]:
        node: Any = self.stances.items[state[seat]].node
        memory, reply = state[-1], None
        if node.kind == STORE:
            memory = self._write(memory, node.operand, node.value)
        else:
            reply = self.memories.items[memory][node.operand]
            if node.kind == ATOMIC:
                memory = self._write(memory, node.operand, node.value.apply(reply))
        if (key := (state[seat], reply)) not in self._outcomes:
            self._outcomes[key] = self._go_on(node, reply)
        before, after = state[:seat], (*state[seat + 1 : -1], memory)
        outcomes = [(chance, (*before, stance, *after)) for chance, stance in self._outcomes[key]]
        return [(chance, self._wake(each)) for chance, each in outcomes] if self._has_blocked else outcomes

    def _go_on(self, node: Node, reply: int | None) -> list[tuple[Chance, int]]:
        following = self.graph.after(node, reply)
        while following.kind == FENCE:
            following = self.graph.after(following)
        if following.kind == WAIT and reply is not None and (seen := _futile_try(following, node, reply)):
            self._has_blocked = True
            return [(1, self.stances.number(Stance(following, seen)))]
        return self._arrive(following)

    def _wake(self, state: State) -> State:
        words, stances = self.memories.items[state[-1]], list(state)
        for seat, number in enumerate(state[:-1]):
            node, seen = self.stances.items[number]
            if node and seen and any(words[address] != word for address, word in seen):
                ((_, stances[seat]),) = self._arrive(node)  # a futile try draws nothing
        return tuple(stances)

    def _write(self, memory: int, address: int, word: int) -> int:
        if (key := (memory, address, word)) not in self._written:
            words = self.memories.items[memory]
            self._written[key] = self.memories.number((*words[:address], word, *words[address + 1 :]))
        return self._written[key]

    def _arrive(self, node: Node) -> list[tuple[Chance, int]]:
        try:
            ends = self._settle(node, ())
        except RecursionError:
            raise Capped("a process draws too often between two accesses") from None
        return [
            (1 if len(ends) == 1 else chance, self.stances.number(Stance(end)))
            for end, chance in ends.items()
        ]

    def _settle(self, node: Node, passed: tuple[Node, ...]) -> dict[Node | None, Chance]:
        """Where its private steps end. A junction in `passed` stands for a return to it, solved for there."""
        while node.kind not in (*ACCESSES, DRAW, RETURN, *JUNCTIONS):
            if node.kind == RAISE:
                raise ValueError(f"a process fails: {describe_error(node.value)}") from node.value
            if node.kind == TOO_LONG:
                raise Capped(f"a program can take more than {self.limits.steps:,} steps")
            node = self.graph.after(node)
        if node.kind == DRAW:
            if (node.operand or 0) > self.limits.states:
                raise Capped(f"a draw has more than {self.limits.states:,} results")
            ends: dict[Node | None, Chance] = defaultdict(int)
            for draw in range(node.operand or 0):
                for end, chance in self._settle(self.graph.after(node, draw), passed).items():
                    ends[end] += chance * _chance_of(node, draw)
            return ends
        if node.kind not in JUNCTIONS or node in passed:
            return {node: 1}
        ends = self._settle(self.graph.after(node), (*passed, node))
        leaves = 1 - ends.pop(node, 0)
        return {end: Fraction(chance) / leaves for end, chance in ends.items()} if leaves else {None: 1}


def _chance_of(node: Node, draw: int) -> Fraction:
    if node.value is None:
        return Fraction(1, node.operand)
    return Fraction(*node.value) if draw else 1 - Fraction(*node.value)


def _futile_try(wait: Node, last: Node, reply: int) -> tuple[tuple[int, int], ...] | None:
    """What the try read, if `last` ended a try of `wait` that changed nothing."""
    _, requests, replies = last.history
    tried = last.history.since_junction()
    if requests[: len(requests) - len(tried)] != wait.history.requests:
        return None
    asked = [request for request in tried if request[0] != FENCE]
    if any(kind not in (LOAD, ATOMIC) for kind, _, _ in asked):
        return None
    seen: dict[Any, int] = {}
    for (kind, address, update), word in zip(asked, (*replies, reply)[-len(asked) :], strict=True):
        if seen.setdefault(address, word) != word or (kind == ATOMIC and update.apply(word) != word):
            return None
    return tuple(seen.items())
