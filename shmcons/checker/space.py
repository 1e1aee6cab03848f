"""Interns process states, transitions and memory as integers, on demand, for the compiled search."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

from shmcons.algorithms.base import Judged
from shmcons.algorithms.events import ENTER, INVOKE, LAP, MAY_STOP, PROGRESS, RESPOND
from shmcons.algorithms.property_monitor import MONITORED, PropertyMonitor
from shmcons.checker.flat import flags
from shmcons.checker.flat.flags import NOTHING
from shmcons.checker.flat.states import States
from shmcons.checker.ghost_state import Events, GhostState, GhostUpdate, Past
from shmcons.checker.graph import Graph, Node
from shmcons.checker.interner import Interner
from shmcons.checker.isolation.guard import guard_spec
from shmcons.checker.models import model_of
from shmcons.checker.models.base import Effect, Offer
from shmcons.checker.positions import Path, Position, Walker
from shmcons.checker.requests import (
    CUT_OFF,
    DRAIN,
    EVENT,
    KILL,
    RACE,
    RAISE,
    RETIRE,
    RETURN,
    START,
    TOO_LONG,
    Action,
    Request,
)
from shmcons.checker.system import Limits, Program, System

_GONE = Position(Node(Request(RETURN), Program(-1)))  # killed, or stopped for good
_RACED = Position(Node(Request(RACE), Program(-1)))
_FLAGS_OF_EVENTS = {
    RESPOND: flags.RESPONDS,
    LAP: flags.LAPS | flags.PASSES_A_STOP,
    ENTER: flags.ENTERS,
    INVOKE: flags.CALLS,
    PROGRESS: flags.MARKS_PROGRESS,
    MAY_STOP: flags.PASSES_A_STOP,
}


class Move(NamedTuple):
    seat: int
    actions: tuple[Action, ...]
    effect: Effect = Effect((START, None, None))
    """Of its first action, on the memory."""


def programs_of(system: System, seat: int, successor: bool) -> list[Program]:
    algorithm = system.setup.algorithm
    inputs = algorithm.inputs(seat, successor) if isinstance(algorithm, Judged) else [None]
    return [Program(seat, each) for each in inputs]


class StateSpace:
    def __init__(self, system: System, graph: Graph, limits: Limits) -> None:
        self.system, self.graph = system, graph
        self.model = model_of(system, graph)
        self.walker = Walker(system, graph, self.model, limits.states)
        spec = system.setup.algorithm.spec if system.judges_histories else None
        self._spec_guard = None if spec is None else guard_spec(spec)
        self.monitor = system.setup.monitor(self._spec_guard.run) if self._spec_guard else PropertyMonitor()
        self.announced: dict[str, set[tuple[int, Any]]] = defaultdict(set)
        """By kind of event: each seat and detail that it has been met with."""
        self.states = States(system.setup.procs, system.setup.words, self, self.model.step)
        self.positions: Interner[tuple[int, Position]] = Interner()
        self.ghosts: Interner[GhostState] = Interner()
        self.moves_made: list[Move] = []
        self._results: Interner[Node | None] = Interner()  # not by value, since True == 1
        self._pasts: Interner[Past] = Interner()
        self._updates: Interner[GhostUpdate] = Interner()
        self._offers: list[tuple[int | None, Callable[[Any], list[int]]]] = []
        self._last_read: tuple[int, tuple[int, ...]] = NOTHING, ()
        self._starts: dict[Program, list[Path]] = {}

    @property
    def doubt(self) -> str | None:
        """Why no pass can be trusted, if a process or the spec reaches something that is not guarded."""
        return self.graph.guard.doubt or (self._spec_guard.doubt if self._spec_guard else None)

    def beginnings(self) -> Iterator[tuple[int, list[Move]]]:
        """Each first state, and how every seat starts in it."""
        seats = range(self.system.setup.procs)
        for starts in product(*(self._ways_to_start(seat, successor=False) for seat in seats)):
            ghost: Any = GhostState(self.system.kills, self.system.restarts, Past(), self.monitor.start)
            for program, path in starts:
                update = GhostUpdate(program.seat, self._note_events(program.seat, path), input=program.input)
                ghost = ghost.after(update, self.monitor)
            positions = [self._number_position(program.seat, path.position) for program, path in starts]
            state = self.states.add_beginning([*positions, 0, self._number_ghost(ghost)])
            yield state, [Move(program.seat, path.actions) for program, path in starts]

    def moves(self, offer: int, content: int) -> list[int]:
        self.graph.limits.check_time()
        self.graph.check_growth(self._ancestors(self.states.expanded))
        cell, find_moves = self._offers[offer]
        return find_moves(None if cell is None else self.model.content(cell, content))

    def ghost_after(self, ghost: int, update: int) -> int:
        self.graph.limits.check_time()
        following = self.ghosts.items[ghost].after(self._updates.items[update], self.monitor)
        return NOTHING if following is None else self._number_ghost(following)

    def standing_of(self, state: int) -> tuple[list[Position], int, GhostState]:
        """Each seat's position, the memory's number, and the ghost state."""
        *positions, memory, ghost = self.states.row(state)
        return [self.positions.items[each][1] for each in positions], memory, self.ghosts.items[ghost]

    def word(self, memory: int, address: int) -> int:
        return self.model.word(self.states.memories, memory, address)

    def words(self, memory: int) -> tuple[int, ...]:
        if self._last_read[0] != memory:  # a judge often looks several times
            self._last_read = memory, self.model.words(self.states.memories, memory)
        return self._last_read[1]

    def _ancestors(self, state: int) -> Iterator[int]:
        while (state := self.states.parents.get(state)) != NOTHING:
            yield state

    def _note_events(self, seat: int, path: Path) -> Events:
        """Gives those that the ghost state must hear of."""
        events = path.events
        for kind, detail in events:
            self.announced[kind].add((seat, detail))
        return tuple(event for event in events if event[0] in MONITORED)

    def _number_ghost(self, ghost: GhostState) -> int:
        if ghost not in self.ghosts.numbers:
            self.states.add_ghost(NOTHING if ghost.monitored.breach else self._pasts.number(ghost.past))
        return self.ghosts.number(ghost)

    def _number_position(self, seat: int, position: Position) -> int:
        count = len(self.positions.items)
        if (number := self.positions.number((seat, position))) == count:
            self._add_position(seat, position)
        return number

    def _add_position(self, seat: int, position: Position) -> None:
        node, buffer, _ = position
        offers = self.model.offers(seat, node, buffer)
        choices: list[tuple[int | None, Callable[[Any], list[int]]]] = []
        if self.walker.is_private(position):
            offers = [offer for offer in offers if offer.is_drain]
            choices.append((None, partial(self._go_round, seat, position)))
        elif node.kind == EVENT:
            offers.insert(0, Offer(None, lambda _: [Effect((EVENT, None, node.value), buffer)]))
        can_step = bool(choices) or any(not offer.is_drain for offer in offers)
        choices += [(offer.cell, partial(self._accept, seat, position, offer)) for offer in offers]
        event = node.value[0] if node.kind == EVENT else None
        if event == MAY_STOP or (event == LAP and self.system.require):
            choices.append((None, partial(self._retire, seat, position)))
        if self.walker.is_faulty and position.node is not _GONE.node and not position.sealed:
            choices.append((None, partial(self._strike, seat, position)))
        facts = {
            flags.ENDED: node.kind == RETURN and not buffer,
            flags.CUT: node.value is CUT_OFF,
            flags.FULL: self.model.is_full(node, buffer),
            flags.FAILS: node.kind in (RAISE, RACE),
            flags.TOO_FAR: node.kind == TOO_LONG,
            flags.CAN_STEP: can_step,
            flags.CAN_DRAIN: bool(buffer),
        }
        self._offers += choices
        self.states.add_position(
            sum(flag for flag, is_so in facts.items() if is_so),
            self._results.number(None if result_of(position) is None else node),
            [NOTHING if cell is None else cell for cell, _ in choices],
        )

    def _accept(self, seat: int, position: Position, offer: Offer, content: Any) -> list[int]:
        node, _, sealed = position
        moves = []
        for effect in offer.effects(content):
            if offer.is_drain:
                following = Position(node, effect.buffer, max(sealed - 1, 0))
            elif effect.races:
                following = _RACED
            elif node.kind == EVENT:
                following = self.walker.past_event(position)
            else:
                following = Position(self.graph.after(node, effect.reply), effect.buffer, sealed)
            for path in self.walker.settle(
                Path(following, (effect.action,)), had_returned=node.kind == RETURN
            ):
                moves.append(self._add_move(seat, path, effect))
        return moves

    def _go_round(self, seat: int, position: Position, _: None) -> list[int]:
        return [self._add_move(seat, path) for path in self.walker.settle(Path(position))]

    def _retire(self, seat: int, position: Position, _: None) -> list[int]:
        gone = position._replace(node=_GONE.node)
        return [self._add_move(seat, Path(gone, ((RETIRE, None, None),)), fault=GhostUpdate(seat))]

    def _strike(self, seat: int, position: Position, _: None) -> list[int]:
        """Each kill and restart.

        A real victim's buffer drains, as the kernel's exit path is a fence. That is the same as the drains
        first and the kill after them. So we drop the buffer, which stands for a kill before those stores.
        """
        kill: tuple[Action, ...] = ((KILL, None, None),)
        has_ended, moves = position.node.kind == RETURN and not position.buffer, []
        if self.system.kills:
            moves.append(self._add_move(seat, Path(_GONE, kill), fault=GhostUpdate(seat, kills=1)))
        for program, path in self._ways_to_start(seat, successor=True) if self.system.restarts else ():
            result = result_of(position) if has_ended else None
            fault = GhostUpdate(
                seat, self._note_events(seat, path), restarts=1, result=result, input=program.input
            )
            actions = path.actions if has_ended else kill + path.actions
            moves.append(self._add_move(seat, path._replace(actions=actions), fault=fault))
        return moves

    def _ways_to_start(self, seat: int, successor: bool) -> Sequence[tuple[Program, Path]]:
        programs = programs_of(self.system, seat, successor)
        for program in programs:
            if program not in self._starts:
                first = Path(Position(self.graph.root(program)), ((START, None, program.input),))
                self._starts[program] = self.walker.settle(first)
        return [(program, path) for program in programs for path in self._starts[program]]

    def _add_move(
        self, seat: int, path: Path, effect: Effect | None = None, fault: GhostUpdate | None = None
    ) -> int:
        events = self._note_events(seat, path)
        update = fault or (GhostUpdate(seat, events) if events else None)
        cell, content = self.model.write(seat, effect, path.position.node)
        move_flags = flags.UNOWED if fault else _flags_of(path.actions)
        self.moves_made.append(Move(seat, path.actions, effect) if effect else Move(seat, path.actions))
        target = self._number_position(seat, path.position)
        return self.states.add_move(
            seat,
            target,
            cell,
            content,
            NOTHING if update is None else self._updates.number(update),
            move_flags,
        )


def result_of(position: Position) -> Hashable:
    node = position.node
    return node.value if node.kind == RETURN and node.value is not CUT_OFF else None


def _flags_of(actions: tuple[Action, ...]) -> int:
    found = 0 if actions else flags.STEPS
    for kind, _, value in actions:
        found |= flags.DRAINS if kind == DRAIN else flags.STEPS
        if kind == EVENT:
            found |= _FLAGS_OF_EVENTS.get(value[0], 0)
    return found
