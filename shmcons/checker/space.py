"""The states of a system, and the moves between them.

A state is a tuple of small numbers: each process's position, then the memory's, then the ledger's.
"""

from collections.abc import Hashable, Iterator, Sequence
from itertools import product
from typing import Generic, NamedTuple, TypeVar

from shmcons.algorithms import events
from shmcons.algorithms.watch import Watch
from shmcons.checker.folding import fold
from shmcons.checker.graph import Graph, Node
from shmcons.checker.playback import ATOMIC, FENCE, JUNCTIONS, LOAD
from shmcons.checker.positions import ACT, KILL, KILLED, Action, Events, Positions, Write
from shmcons.checker.system import Limits, Role, System
from shmcons.checker.trace import STUCK, Turn

_REPLAYED_STEPS_PER_STATE = 10  # bounds the time that long, branching histories can take

State = tuple[int, ...]
Move = tuple[State, int, tuple[Action, ...]]  # where it leads, whose it is, and what that process does
Item = TypeVar("Item", bound=Hashable)

_KILL: tuple[Action, ...] = ((KILL, None, None),)
_KILL_EVENTS: Events = ((events.KILLED, None),)


class Start(NamedTuple):
    position: int
    actions: tuple[Action, ...]
    events: Events
    input: Hashable


class Ledger(NamedTuple):
    kills: int
    restarts: float
    story: tuple[frozenset[Hashable], frozenset[Hashable]]
    """What earlier holders returned, and every input so far."""
    watch: Watch


class Numbering(Generic[Item]):
    def __init__(self, first: Item) -> None:
        self.items = [first]
        self.numbers = {first: 0}

    def number(self, item: Item) -> int:
        number = self.numbers.setdefault(item, len(self.items))
        if number == len(self.items):
            self.items.append(item)
        return number


class Space:
    def __init__(self, system: System, limits: Limits) -> None:
        self.system = system
        replayed = _REPLAYED_STEPS_PER_STATE * max(limits.states, Limits().states)
        self.graph = Graph(len(system.words), limits.steps, replayed, system.cuts_spins)
        self.positions = Positions(self.graph, system, limits.states)
        self.memories = Numbering(system.words)
        nothing: frozenset[Hashable] = frozenset()
        self.ledgers = Numbering(
            Ledger(system.kills, system.restarts, (nothing, nothing), system.watcher.start)
        )
        self.is_folded = False
        self._starts: list[list[Start]] = []
        self._heirs: list[list[Start]] = []
        self._written: dict[tuple[int, Write], int] = {}
        self._told: dict[tuple[int, int, Events], int] = {}
        self._faults: dict[tuple[int, int, int], list[tuple[int, int, tuple[Action, ...]]]] = {}

    def prepare(self) -> None:
        seats, heirs = self.system.seats, self.system.heirs or self.system.seats
        roles = {id(role): role for choices in (*seats, *heirs) for role in choices}
        roots = [self.graph.root(role.program) for role in roles.values()]
        if self.system.folded:
            self.is_folded, roots = True, fold(self.graph, roots, self.system.words)
            self.graph.replayed = 0  # if they had no bound, the search still has all of its allowance
        root_of = dict(zip(roles, roots, strict=True))

        def starts(choices: Sequence[Role]) -> list[Start]:
            return [
                Start(*move, role.input)
                for role in choices
                for move in self.positions.start(root_of[id(role)], role.label)
            ]

        self._starts, self._heirs = list(map(starts, seats)), list(map(starts, heirs))

    def beginnings(self) -> Iterator[tuple[State, tuple[Start, ...]]]:
        for starts in product(*self._starts):
            inputs = frozenset(start.input for start in starts) - {None}
            ledger = self.ledgers.number(self.ledgers.items[0]._replace(story=(frozenset(), inputs)))
            for seat, start in enumerate(starts):
                ledger = self._tell(ledger, seat, start.events)
            yield (*(start.position for start in starts), 0, ledger), starts

    def moves(self, state: State) -> Iterator[Move]:
        positions, memory, ledger = self.positions, state[-2], state[-1]
        words = self.memories.items[memory]
        for seat, number in enumerate(state[:-2]):
            position, draft = positions.all[number], list(state)
            choices: list[tuple[int | None, int]] = []  # which move, and the memory after it
            if (address := position.loads) is not None:
                word = words[address] if position.forwarded is None else position.forwarded
                if position.node.kind == ATOMIC:
                    choices.append((word, self._write(memory, (address, position.node.value.apply(word)))))
                else:
                    choices.append((word, memory))
            elif position.acts:
                choices.append((ACT, memory))
            if position.writes is not None:
                choices.append(
                    (
                        None,
                        self._written.get((memory, position.writes)) or self._write(memory, position.writes),
                    )
                )
            for choice, memory_after in choices:
                draft[-2] = memory_after
                for following, actions, told in position.moves.get(choice) or positions.move(
                    position, choice
                ):
                    draft[seat] = following
                    draft[-1] = self._tell(ledger, seat, told) if told else ledger
                    yield tuple(draft), seat, actions
            if positions.faulty:
                if (key := (seat, number, ledger)) not in self._faults:
                    self._faults[key] = list(self._find_faults(*key))
                draft[-2] = memory
                for following, ledger_after, actions in self._faults[key]:
                    draft[seat], draft[-1] = following, ledger_after
                    yield tuple(draft), seat, actions

    def futile_tries(self, state: State) -> list[Turn] | None:
        """If all who have not ended would go round for ever and change nothing: one lap of each."""
        words, tries = self.memories.items[state[-2]], []
        positions = [self.positions.all[number] for number in state[:-2]]
        if any(each.buffer or not (each.ended or each.acts or each.loads is not None) for each in positions):
            return None
        for seat, position in enumerate(positions):
            if not position.ended:
                if (lap := self._futile_lap(position.node, words)) is None:
                    return None
                tries.append((seat, (*lap, (STUCK, None, None))))
        return tries

    def _futile_lap(self, node: Node, words: Sequence[int]) -> list[Action] | None:
        seen: set[Node] = set()
        lap: list[Action] = []
        while node not in seen:
            seen.add(node)
            word = None
            if node.kind in (LOAD, ATOMIC) and node.operand is not None:
                word = words[node.operand]
                if node.kind == ATOMIC and node.value.apply(word) != word:
                    return None
                lap.append((node.kind, node.operand, (node.value, word) if node.kind == ATOMIC else word))
            elif node.kind == FENCE:
                lap.append((FENCE, None, None))
            elif node.kind not in JUNCTIONS:
                return None
            node = self.graph.after(node, word)
        return lap

    def _find_faults(
        self, seat: int, number: int, entry: int
    ) -> Iterator[tuple[int, int, tuple[Action, ...]]]:
        """The position, ledger and actions of each kill and restart.

        A real victim's buffer drains, as the kernel's exit path is a fence. That is the same as the drains
        first and the kill after them. So we drop the buffer, which stands for a kill before those stores.
        """
        position = self.positions.all[number]
        if number == KILLED or position.sealed:
            return
        ledger = self.ledgers.items[self._tell(entry, seat, _KILL_EVENTS)]
        if ledger.kills:
            yield KILLED, self.ledgers.number(ledger._replace(kills=ledger.kills - 1)), _KILL
        if ledger.restarts:
            earlier, inputs = ledger.story
            if position.ended:
                earlier |= {position.result} - {None}
            for start in self._heirs[seat]:
                after = ledger._replace(
                    restarts=ledger.restarts - 1, story=(earlier, inputs | {start.input} - {None})
                )
                actions = start.actions if position.ended else _KILL + start.actions
                yield start.position, self._tell(self.ledgers.number(after), seat, start.events), actions

    def _write(self, memory: int, write: Write) -> int:
        if (memory, write) not in self._written:
            words = list(self.memories.items[memory])
            self.system.land(words, *write)
            self._written[memory, write] = self.memories.number(tuple(words))
        return self._written[memory, write]

    def _tell(self, entry: int, seat: int, told: Events) -> int:
        if (key := (entry, seat, told)) not in self._told:
            ledger = self.ledgers.items[entry]
            watch = ledger.watch
            for kind, detail in told:
                watch = self.system.watcher.after(watch, seat, kind, detail)
            self._told[key] = self.ledgers.number(ledger._replace(watch=watch))
        return self._told[key]
