"""The guide of the compiled search: it numbers positions, moves, contents and ledgers as they are met."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property, partial
from itertools import product
from typing import Any, NamedTuple

from shmcons.algorithms.base import Judged
from shmcons.algorithms.events import ENTER, INVOKE, LAP, RESPOND
from shmcons.algorithms.watch import Watcher
from shmcons.checker.flat import flags
from shmcons.checker.flat.flags import NOTHING
from shmcons.checker.flat.states import States
from shmcons.checker.graph import Graph, Node
from shmcons.checker.ledger import Ledger, News, Story
from shmcons.checker.models import model_of
from shmcons.checker.models.base import Effect, Offer
from shmcons.checker.numbering import Numbering
from shmcons.checker.positions import Path, Position, Walker
from shmcons.checker.requests import (
    CUT_OFF,
    DRAIN,
    EVENT,
    KILL,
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
_INITIAL = object()  # content 0, which is whatever the cell started with
_FLAGS_OF_EVENTS = {RESPOND: flags.RETURNS, LAP: flags.RETURNS, ENTER: flags.ENTERS, INVOKE: flags.CALLS}


class Move(NamedTuple):
    seat: int
    actions: tuple[Action, ...]
    effect: Effect = Effect((START, None, None))
    """Of its first action, on the memory."""


def programs_of(system: System, seat: int, successor: bool) -> list[Program]:
    algorithm = system.setup.algorithm
    inputs = algorithm.inputs(seat, successor) if isinstance(algorithm, Judged) else [None]
    return [Program(seat, each) for each in inputs]


class Space:
    def __init__(self, system: System, graph: Graph, limits: Limits) -> None:
        self.system, self.graph = system, graph
        self.model = model_of(system, graph)
        self.walker = Walker(system, graph, self.model, limits.states)
        self.watcher = system.setup.watcher() if system.judges_histories else Watcher()
        self.announced: set[str] = set()
        """The kinds of event that have been met."""
        self.states = States(system.setup.procs, self.model.cells, self)
        self.positions: Numbering[tuple[int, Position]] = Numbering()
        self.ledgers: Numbering[Ledger] = Numbering()
        self.moves_made: list[Move] = []
        self._contents: Numbering[Hashable] = Numbering(_INITIAL)
        self._results: Numbering[Node | None] = Numbering()  # not by value, since True == 1
        self._stories: Numbering[Story] = Numbering()
        self._news: Numbering[News] = Numbering()
        self._offers: list[tuple[int | None, Callable[[Any], list[int]]]] = []
        self._last_read: tuple[int, tuple[int, ...]] = NOTHING, ()
        self._starts: dict[Program, list[Path]] = {}

    def beginnings(self) -> Iterator[tuple[int, list[Move]]]:
        """Each first state, and how every seat starts in it."""
        seats = range(self.system.setup.procs)
        for starts in product(*(self._ways_to_start(seat, successor=False) for seat in seats)):
            ledger: Any = Ledger(self.system.kills, self.system.restarts, Story(), self.watcher.start)
            for program, path in starts:
                ledger = self._after(ledger, News(program.seat, path.events, input=program.input))
            positions = [self._number_position(program.seat, path.position) for program, path in starts]
            state = self.states.add_beginning([*positions, 0, self._number_ledger(ledger)])
            yield state, [Move(program.seat, path.actions) for program, path in starts]

    def moves(self, offer: int, content: int) -> list[int]:
        self.graph.check_growth(self._ancestors(self.states.expanded))
        cell, find_moves = self._offers[offer]
        return find_moves(None if cell is None else self._content(cell, content))

    def ledger_after(self, ledger: int, news: int) -> int:
        following = self._after(self.ledgers.items[ledger], self._news.items[news])
        return NOTHING if following is None else self._number_ledger(following)

    def standing_of(self, state: int) -> tuple[list[Position], int, Ledger]:
        """Each seat's position, the memory's number, and the ledger."""
        *positions, memory, ledger = self.states.row(state)
        return [self.positions.items[each][1] for each in positions], memory, self.ledgers.items[ledger]

    def word(self, memory: int, address: int) -> int:
        return self.model.word(
            lambda cell: self._content(cell, self.states.memories.read(memory, cell)), address
        )

    def words(self, memory: int) -> tuple[int, ...]:
        if self._last_read[0] != memory:  # a judge often looks several times
            numbers, contents = self.states.memories.read_all(memory, self.model.cells), self._contents.items
            cells = [
                contents[each] if each else first
                for each, first in zip(numbers, self._first_cells, strict=True)
            ]
            self._last_read = memory, self.model.words(cells)
        return self._last_read[1]

    @cached_property
    def _first_cells(self) -> list[Any]:
        return [self.model.initial(cell) for cell in range(self.model.cells)]

    def _ancestors(self, state: int) -> Iterator[int]:
        while (state := self.states.parents.get(state)) != NOTHING:
            yield state

    def _after(self, ledger: Ledger, news: News) -> Ledger | None:
        self.announced.update(kind for kind, _ in news.events)
        return ledger.after(news, self.watcher)

    def _content(self, cell: int, number: int) -> Any:
        return self._contents.items[number] if number else self.model.initial(cell)

    def _number_ledger(self, ledger: Ledger) -> int:
        if ledger not in self.ledgers.numbers:
            self.states.add_ledger(NOTHING if ledger.watch.breach else self._stories.number(ledger.story))
        return self.ledgers.number(ledger)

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
        if self.system.require and node.kind == EVENT and node.value[0] == LAP:
            choices.append((None, partial(self._retire, seat, position)))
        if self.walker.is_faulty and position.node is not _GONE.node and not position.sealed:
            choices.append((None, partial(self._strike, seat, position)))
        facts = {
            flags.ENDED: node.kind == RETURN and not buffer,
            flags.CUT: node.value is CUT_OFF,
            flags.FULL: self.model.is_full(node, buffer),
            flags.FAILS: node.kind == RAISE,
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
        return [self._add_move(seat, Path(gone, ((RETIRE, None, None),)), fault=News(seat))]

    def _strike(self, seat: int, position: Position, _: None) -> list[int]:
        """Each kill and restart.

        A real victim's buffer drains, as the kernel's exit path is a fence. That is the same as the drains
        first and the kill after them. So we drop the buffer, which stands for a kill before those stores.
        """
        kill: tuple[Action, ...] = ((KILL, None, None),)
        has_ended, moves = position.node.kind == RETURN and not position.buffer, []
        if self.system.kills:
            moves.append(self._add_move(seat, Path(_GONE, kill), fault=News(seat, kills=1)))
        for program, path in self._ways_to_start(seat, successor=True) if self.system.restarts else ():
            result = result_of(position) if has_ended else None
            fault = News(seat, path.events, restarts=1, result=result, input=program.input)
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
        self, seat: int, path: Path, effect: Effect | None = None, fault: News | None = None
    ) -> int:
        events = path.events
        news = fault or (News(seat, events) if events else None)
        cell, content = NOTHING, 0
        if effect is not None and effect.writes is not None:
            cell, written = effect.writes
            content = 0 if written == self.model.initial(cell) else self._contents.number(written)
        move_flags = flags.UNOWED if fault else _flags_of(path.actions)
        self.moves_made.append(Move(seat, path.actions, effect) if effect else Move(seat, path.actions))
        target = self._number_position(seat, path.position)
        return self.states.add_move(
            seat, target, cell, content, NOTHING if news is None else self._news.number(news), move_flags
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
