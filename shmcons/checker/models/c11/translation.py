"""Puts a program's requests in the numbers of the compiled machine, and reads what that observes."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import NamedTuple

from shmcons.checker.interner import Interner
from shmcons.checker.models.base import REPEATS
from shmcons.checker.models.c11.garbage_collection import Collector
from shmcons.checker.models.c11.layout import FIRST_THREAD, IS_PLAIN, NOTHING, WRITES
from shmcons.checker.models.c11.machine import Access, Location, Machine
from shmcons.checker.models.c11.stepper import Instruction, Stepper
from shmcons.checker.models.c11.table import Table
from shmcons.checker.models.c11.usage import ACQUIRE_FENCES, SEQ_CST_FENCES, SEQ_CST_LOAD, Usage
from shmcons.checker.requests import ATOMIC, FENCE, LOAD, STORE, Request
from shmcons.registers.updates import ACQUIRING, PLAIN, RELEASING, SEQ_CST


class Word(NamedTuple):
    value: int
    origin: int | None = None
    """The step that stored it. A search leaves this out, and a counterexample puts it back."""


class Record(NamedTuple):
    """Stands for the latest such access."""

    seat: int
    address: int
    kind: int


class Observation(NamedTuple):
    met: Word
    """What an access loads, or puts its own store after."""
    stored: int | None
    lags: bool
    """Whether a later store is there already."""
    races_with: Record | None


class Translator:
    def __init__(self, usage: Usage, threads: int, initial_words: Mapping[int, int]) -> None:
        self._usage, self._initial_words = usage, initial_words
        self._machine = Machine(
            Table(threads), ACQUIRE_FENCES in usage.features, SEQ_CST_FENCES in usage.features
        )
        collector = Collector(self._machine, usage.ranks_follow_the_run(threads))
        self.stepper = Stepper(collector, REPEATS, usage.is_sequentially_consistent)
        self._words: Interner[Word] = Interner()
        self._locations: dict[int, Location] = {}
        self._columns: dict[Record, int] = {}

    def add(
        self,
        seat: int,
        request: Request,
        is_too_many: Callable[[int], bool] | None = None,
        origin: int | None = None,
    ) -> int:
        """The number of a new instruction."""
        if request.kind == FENCE:
            order = request.order or SEQ_CST
            fence = Access(_row(seat), order in ACQUIRING, order in RELEASING, order == SEQ_CST)
            return self._add(Instruction(_row(seat), None, lambda _: fence))
        location = self._location(request.operand)
        if PLAIN in self._usage.special_orders[request.operand]:  # no column may be added during a step
            for writes in {LOAD: [False], STORE: [True], ATOMIC: [False, True]}[request.kind]:
                self._add_record(location, record_of(seat, request, writes))
        given = cache(partial(self._access, seat, request, origin))
        return self._add(Instruction(_row(seat), location, given, is_too_many))

    def add_end(self, seat: int) -> int:
        return self._add(Instruction(_row(seat), None, None))

    def observation(self, number: int) -> Observation:
        met, stored, lags, column = self.stepper.observation(number)
        record = next(each for each, its in self._columns.items() if its == column) if column else None
        words = self._words.items
        return Observation(words[met], None if stored == NOTHING else words[stored].value, bool(lags), record)

    def latest_word(self, state: int, address: int) -> int:
        if address not in self._locations:
            return self._initial_words.get(address, 0)
        return self._words.items[self.stepper.latest_word(state, self._locations[address])].value

    def _add(self, instruction: Instruction) -> int:
        self.stepper.instructions.append(instruction)
        return len(self.stepper.instructions) - 1

    def _location(self, address: int) -> Location:
        if address not in self._locations:
            special = self._usage.special_orders[address]
            needs = True, SEQ_CST in special, SEQ_CST_LOAD in special
            columns = [self._machine.table.add_column() if is_needed else 0 for is_needed in needs]
            initial = self._words.number(Word(self._initial_words.get(address, 0)))
            self._locations[address] = Location(len(self._locations) + 1, initial, *columns)
            self._machine.locations.append(self._locations[address])
        return self._locations[address]

    def _add_record(self, location: Location, record: Record) -> None:
        if record not in self._columns:
            self._columns[record] = self._machine.table.add_column()
            location.add_record(self._columns[record], record.kind)

    def _access(self, seat: int, request: Request, origin: int | None, met: int) -> Access:
        kind, _, stored, order = request
        if kind == ATOMIC:
            update, old = request.value, self._words.items[met].value
            stored, order = (
                (None, update.failure_order) if update.fails(old) else (update.apply(old), update.order)
            )
        access = Access(
            _row(seat), kind != STORE and order in ACQUIRING, order in RELEASING, order == SEQ_CST
        )
        access.loads = kind != STORE
        access.stored = NOTHING if stored is None else self._words.number(Word(stored, origin))
        record = record_of(seat, request, stored is not None)
        access.kind, access.record = record.kind, self._columns.get(record, 0)
        return access


def record_of(seat: int, request: Request, writes: bool) -> Record:
    return Record(seat, request.operand, WRITES * writes | IS_PLAIN * (request.order == PLAIN))


def _row(seat: int) -> int:
    return FIRST_THREAD + seat
