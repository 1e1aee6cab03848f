"""Breadth-first search over every interleaving, buffer drain, random draw, kill and restart.

A state is a tuple of small numbers: each process's position, then the memory's, then the ledger's.
"""

from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import product
from typing import Generic, NamedTuple, TypeVar

from shmcons.checker.folding import fold
from shmcons.checker.graph import RAISE, Capped, Graph
from shmcons.checker.positions import KILL, KILLED, Action, Positions, Write
from shmcons.checker.system import Limits, Role, Snapshot, System
from shmcons.checker.trace import Step, tell

STATES_BETWEEN_REPORTS = 1 << 14
_REPLAYED_STEPS_PER_STATE = 10  # bounds the time that long, branching histories can take

State = tuple[int, ...]
Move = tuple[State, int, tuple[Action, ...]]  # where it leads, whose it is, and what that process does
Outcome = tuple[tuple[Hashable, ...], tuple[int, ...]]
Item = TypeVar("Item", bound=Hashable)

_KILL: tuple[Action, ...] = ((KILL, None, None),)


class Start(NamedTuple):
    position: int
    actions: tuple[Action, ...]
    input: Hashable


class Ledger(NamedTuple):
    kills: int
    restarts: float
    earlier: frozenset[Hashable]
    inputs: frozenset[Hashable]


class Numbering(Generic[Item]):
    def __init__(self, first: Item) -> None:
        self.items = [first]
        self.numbers = {first: 0}

    def number(self, item: Item) -> int:
        number = self.numbers.setdefault(item, len(self.items))
        if number == len(self.items):
            self.items.append(item)
        return number


class Search:
    """`judge` is shown each distinct snapshot once, and ends the search by saying what is wrong with it."""

    def __init__(self, system: System, judge: Callable[[Snapshot], str | None], limits: Limits) -> None:
        self.system, self.judge, self.limits = system, judge, limits
        replayed = _REPLAYED_STEPS_PER_STATE * max(limits.states, Limits().states)
        self.graph = Graph(len(system.words), limits.steps, replayed)
        self.positions = Positions(self.graph, system.tso, limits.states)
        self.memories = Numbering(system.words)
        self.ledgers = Numbering(Ledger(system.kills, system.restarts, frozenset(), frozenset()))
        self.starts: list[list[Start]] = []
        self.heirs: list[list[Start]] = []
        self.parents: dict[State, State | None] = {}
        self.judged: set[Hashable] = set()
        self.written: dict[tuple[int, Write], int] = {}
        self.faults: dict[tuple[int, int, int], list[tuple[int, int, tuple[Action, ...]]]] = {}

        self.outcomes: set[Outcome] = set()
        self.cap: str | None = None
        """The limit that left part of the search undone."""
        self.violation: str | None = None
        self.error: BaseException | None = None
        """What a program raised."""
        self.trace: tuple[Step, ...] | None = None

    @property
    def states(self) -> int:
        return len(self.parents)

    def run(self, on_states: Callable[[int], object] = lambda states: None) -> None:
        try:
            self._prepare()
            self._search(on_states)
        except Capped as capped:
            self.cap = str(capped)

    def _prepare(self) -> None:
        seats, heirs = self.system.seats, self.system.heirs or self.system.seats
        roles = {id(role): role for choices in (*seats, *heirs) for role in choices}
        roots = [self.graph.root(role.program) for role in roles.values()]
        if self.system.folded:
            roots = fold(self.graph, roots, self.system.words)
            self.graph.replayed = 0  # if they had no bound, the search still has all of its allowance
        root_of = dict(zip(roles, roots, strict=True))

        def starts(choices: Sequence[Role]) -> list[Start]:
            return [
                Start(position, actions, role.input)
                for role in choices
                for position, actions in self.positions.start(root_of[id(role)], role.label)
            ]

        self.starts, self.heirs = list(map(starts, seats)), list(map(starts, heirs))

    def _search(self, on_states: Callable[[int], object]) -> None:
        parents, most = self.parents, self.limits.states
        frontier: deque[State] = deque()
        parent: State | None = None
        moves: Iterator[Move] = ((state, 0, ()) for state, _ in self._beginnings())
        while True:
            for state, _, _ in moves:
                if state not in parents:
                    if len(parents) == most:
                        raise Capped(f"there are more than {most:,} states")
                    parents[state] = parent
                    if not self._admit(state):
                        return
                    frontier.append(state)
                    if len(parents) % STATES_BETWEEN_REPORTS == 0:
                        on_states(len(parents))
            if not frontier:
                return
            parent = frontier.popleft()
            moves = self._moves(parent)

    def _beginnings(self) -> Iterator[tuple[State, tuple[Start, ...]]]:
        for starts in product(*self.starts):
            inputs = frozenset(start.input for start in starts) - {None}
            ledger = self.ledgers.number(self.ledgers.items[0]._replace(inputs=inputs))
            yield (*(start.position for start in starts), 0, ledger), starts

    def _moves(self, state: State) -> Iterator[Move]:
        positions, memory, ledger = self.positions, state[-2], state[-1]
        words, faulty = self.memories.items[memory], self.system.kills or self.system.restarts
        for seat, number in enumerate(state[:-2]):
            position, draft = positions.all[number], list(state)
            if position.loads is not None:
                word = words[position.loads] if position.forwarded is None else position.forwarded
                for draft[seat], actions in position.moves.get(word) or positions.move(position, word):
                    yield tuple(draft), seat, actions
            if position.writes is not None:
                draft[-2] = self.written.get((memory, position.writes)) or self._write(
                    memory, position.writes
                )
                for draft[seat], actions in position.moves.get(None) or positions.move(position, None):
                    yield tuple(draft), seat, actions
                draft[-2] = memory
            if faulty:
                if (key := (seat, number, ledger)) not in self.faults:
                    self.faults[key] = list(self._faults(*key))
                for draft[seat], draft[-1], actions in self.faults[key]:
                    yield tuple(draft), seat, actions

    def _faults(self, seat: int, number: int, entry: int) -> Iterator[tuple[int, int, tuple[Action, ...]]]:
        """The position, ledger and actions of each kill and restart.

        A real victim's buffer drains, as the kernel's exit path is a fence. That is the same as the drains
        first and the kill after them. So we drop the buffer, which stands for a kill before those stores.
        """
        if number == KILLED:
            return
        position, ledger = self.positions.all[number], self.ledgers.items[entry]
        if ledger.kills:
            yield KILLED, self.ledgers.number(ledger._replace(kills=ledger.kills - 1)), _KILL
        if ledger.restarts:
            earlier = ledger.earlier | {position.result} - {None} if position.ended else ledger.earlier
            for start in self.heirs[seat]:
                after = Ledger(
                    ledger.kills, ledger.restarts - 1, earlier, ledger.inputs | {start.input} - {None}
                )
                actions = start.actions if position.ended else _KILL + start.actions
                yield start.position, self.ledgers.number(after), actions

    def _write(self, memory: int, write: Write) -> int:
        words = list(self.memories.items[memory])
        self.system.land(words, *write)
        number = self.written[memory, write] = self.memories.number(tuple(words))
        return number

    def _admit(self, state: State) -> bool:
        """Look at a new state. False if it ends the search."""
        everyone, results, ended = self.positions.all, [], True
        for seat, number in enumerate(state[:-2]):
            position = everyone[number]
            results.append(position.result)
            ended = ended and position.ended
            if position.stuck and position.node.kind == RAISE:
                self.error = position.node.value
                self.trace = tell([*self._path(state), (seat, ((RAISE, None, self.error),))])
                return False
            if position.stuck:
                self.cap = f"a program can take more than {self.limits.steps:,} steps"
        words = self.memories.items[state[-2]]
        if ended:
            self.outcomes.add((tuple(results), words))
        if (sight := (*results, state[-2], state[-1])) not in self.judged:
            self.judged.add(sight)
            ledger = self.ledgers.items[state[-1]]
            self.violation = self.judge(Snapshot(tuple(results), ledger.earlier, ledger.inputs, words))
            if self.violation is not None:
                self.trace = tell(self._path(state))
                return False
        return True

    def _path(self, state: State) -> list[tuple[int, tuple[Action, ...]]]:
        moves = []
        while (parent := self.parents[state]) is not None:
            moves.append(next(move[1:] for move in self._moves(parent) if move[0] == state))
            state = parent
        starts = next(starts for first, starts in self._beginnings() if first == state)
        return [(seat, start.actions) for seat, start in enumerate(starts)] + moves[::-1]
