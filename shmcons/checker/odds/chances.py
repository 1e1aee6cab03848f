"""Models an algorithm as a game: the scheduler picks a seat, which makes one access, and chance draws.

A process stands at its next access, having made every draw that lies before it. It blocks in a wait exactly
as it does in the simulator, so that a scheduler found here does the same there.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from fractions import Fraction
from itertools import product
from math import prod
from typing import Any, NamedTuple

from shmcons.algorithms.events import NOT_HELD
from shmcons.algorithms.places import describe_error
from shmcons.checker.graph import Graph, Node
from shmcons.checker.interner import Interner
from shmcons.checker.odds.registers import GameMemories
from shmcons.checker.requests import (
    ACCESSES,
    ATOMIC,
    DRAW,
    EVENT,
    PASS,
    RAISE,
    RETRY,
    RETURN,
    STORE,
    SURE_DRAW,
    TOO_LONG,
    WAIT,
)
from shmcons.checker.system import Capped, Limits, Program, System

Chance = Fraction | int  # 1 stays an int, which is far quicker
State = tuple[int, ...]  # the number of each process's stance, and then the memory's


class Try(NamedTuple):
    """A try of `wait_until` that has changed nothing so far."""

    first: Node
    seen: tuple[tuple[int, int], ...] = ()
    """The addresses and words that it has read."""

    def after(self, node: Node, word: int | None) -> "Try | None":
        if word is None or (node.kind == ATOMIC and node.value.apply(word) != word):
            return None
        seen = {node.operand: word} | dict(self.seen)
        return self._replace(seen=tuple(sorted(seen.items()))) if seen[node.operand] == word else None


class ProcessState(NamedTuple):
    node: Node | None
    """Its next access or its return; a RETRY if it is blocked; None if it loops with no access."""
    trying: Try | None = None


class Game:
    def __init__(self, system: System, programs: Sequence[Program], limits: Limits) -> None:
        self.limits, self.graph = limits, Graph(system, limits)
        self.programs = programs
        self.roots: list[Node] = []
        self.stances, self.registers = Interner(ProcessState(None)), GameMemories(system.setup)
        self._outcomes: dict[tuple[int, int | None], list[tuple[Chance, int]]] = {}
        self._settled: dict[Node, dict[ProcessState, Chance]] = {}
        self._has_blocked = False

    def beginnings(self) -> Iterator[tuple[Chance, State]]:
        self.roots = self.roots or [self.graph.root(program) for program in self.programs]
        for starts in product(*(self._arrive(ProcessState(root)) for root in self.roots)):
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
            memory = self.registers.store(memory, node.operand, node.value)
        else:
            reply = self.registers.load(memory, node.operand)
            if node.kind == ATOMIC:
                memory = self.registers.store(memory, node.operand, node.value.apply(reply))
        if (key := (state[seat], reply)) not in self._outcomes:
            trying = self.stances.items[state[seat]].trying
            following = ProcessState(self.graph.after(node, reply), trying and trying.after(node, reply))
            self._outcomes[key] = self._arrive(following)
        before, after = state[:seat], (*state[seat + 1 : -1], memory)
        outcomes = [(chance, (*before, stance, *after)) for chance, stance in self._outcomes[key]]
        return [(chance, self._wake(each)) for chance, each in outcomes] if self._has_blocked else outcomes

    def _wake(self, state: State) -> State:
        """A blocked process tries again once a word that it has read has changed."""
        *stances, memory = state
        for seat, number in enumerate(stances):
            node, trying = self.stances.items[number]
            if node is None or node.kind != RETRY or trying is None:
                continue
            if any(self.registers.load(memory, address) != word for address, word in trying.seen):
                outcomes = self._arrive(ProcessState(trying.first, Try(trying.first)))
                stances[seat] = outcomes[0][1]  # a try that blocks draws nothing
        return *stances, memory

    def _arrive(self, stance: ProcessState) -> list[tuple[Chance, int]]:
        try:
            ends = self._settle(stance, frozenset())
        except RecursionError:
            raise Capped("a process draws too often between two accesses") from None
        return [(1 if len(ends) == 1 else chance, self.stances.number(end)) for end, chance in ends.items()]

    def _settle(self, stance: ProcessState, draws: frozenset[Node]) -> dict[ProcessState, Chance]:
        """Where its private steps end. One of the `draws` on the way here stands for a return to it."""
        stance = self._skip(stance)
        node = stance.node
        if node is None or node.kind != DRAW or node in draws:
            return {stance: 1}
        if node in self._settled:
            return self._settled[node]
        if node.operand > self.limits.states:
            raise Capped(f"a draw has more than {self.limits.states:,} results", "max_states")
        ends: dict[ProcessState, Chance] = defaultdict(int)
        for draw in range(node.operand):
            for end, chance in self._settle(
                ProcessState(self.graph.after(node, draw)), draws | {node}
            ).items():
                ends[end] += chance * _chance_of(node, draw)
        leaves = 1 - ends.pop(stance, 0)
        ends = (
            {end: Fraction(chance) / leaves for end, chance in ends.items()}
            if leaves
            else {ProcessState(None): 1}
        )
        if not any(end.node in draws for end in ends):
            self._settled[node] = ends
        return ends

    def _skip(self, stance: ProcessState) -> ProcessState:
        """Past all that is neither an access nor a draw."""
        node: Any = stance.node
        trying, passed = stance.trying, set()
        while node.kind not in (*ACCESSES, DRAW, RETURN):
            if node.kind == RAISE:
                raise ValueError(f"a process fails: {describe_error(node.value)}") from node.value
            if node.kind == EVENT and node.value[0] == NOT_HELD:
                raise ValueError(f"a process gives up {node.value[1].name}, which it does not hold")
            if node.kind == TOO_LONG:
                raise self.limits.too_many_steps()
            if node in passed:
                return ProcessState(None)
            passed.add(node)
            following = self.graph.after(node)
            if node.kind == RETRY and trying and trying.first is following:
                self._has_blocked = True
                return ProcessState(node, trying)
            if node.kind in (WAIT, RETRY):
                trying = Try(following)
            elif node.kind in (PASS, EVENT, SURE_DRAW):
                trying = None
            node = following
        return ProcessState(node, trying if node.kind in ACCESSES else None)


def _chance_of(node: Node, draw: int) -> Fraction:
    if node.value is None:
        return Fraction(1, node.operand)
    return Fraction(*node.value) if draw else 1 - Fraction(*node.value)
