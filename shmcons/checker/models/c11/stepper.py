"""Gives each state of C11's memory a number, and lists all that an instruction can do in it."""

from collections.abc import Callable

from shmcons.checker.flat.interning import Rows
from shmcons.checker.flat.ints import Ints
from shmcons.checker.models.c11.garbage_collection import Collector
from shmcons.checker.models.c11.layout import IS_GLUED, IS_PLAIN, NOTHING, WORD, WRITES
from shmcons.checker.models.c11.machine import Access, Location


class Instruction:
    def __init__(
        self,
        thread: int,
        location: Location | None,
        given: Callable[[int], Access] | None,
        is_too_many: Callable[[int], bool] | None = None,
    ) -> None:
        self.thread = thread
        self.location = location
        """None for a fence."""
        self.given = given
        """What it does, given the word that it meets. None for the end of the thread."""
        self.is_too_many = is_too_many
        """Asked when its store leaves more equal messages than `repeats`, and told how many."""


class Stepper:
    def __init__(self, collector: Collector, repeats: int, keeps_only_the_latest: bool) -> None:
        self.collector, self.machine, self.table = collector, collector.machine, collector.table
        self.repeats, self.keeps_only_the_latest = repeats, keeps_only_the_latest
        self.instructions: list[Instruction] = []
        self.states: list[bytes] = []
        self.numbers: dict[bytes, int] = {}
        self.observations, self.draft, self.choices = Rows(4), Ints(4), Ints()
        self.cut_off = 0
        """How often it has dropped a message that could still have been loaded."""
        self.number(self.collector.collect())

    def step(self, state: int, number: int) -> list[int]:
        """For each thing that an instruction can do, the number of an observation and then of a state."""
        instruction, packed = self.instructions[number], self.states[state]
        self.table.unpack(packed)
        if instruction.given is None:
            self.machine.end(instruction.thread)
            return [0, self.number(self.collector.collect())]
        if instruction.location is None:
            return self.fence(instruction.given(0), packed)
        self.list_choices(instruction, instruction.location)
        found = []
        for index in range(0, self.choices.length, 2):
            if index:
                self.table.unpack(packed)
                self.machine.open_history(instruction.location)
            met, after = self.choices.at[index], self.choices.at[index + 1]
            following = self.access(instruction, instruction.location, met, after)
            found.append(self.observations.add(self.draft, 0))
            found.append(following)
        return found

    def observation(self, number: int) -> list[int]:
        """The word met, the word stored, whether a later message is there, and the record that races."""
        return [self.observations.items.at[4 * number + column] for column in range(4)]

    def latest_word(self, state: int, location: Location) -> int:
        self.table.unpack(self.states[state])
        return self.table.get(self.table.history_stop(self.machine.open_history(location)) - 1, WORD)

    def fence(self, fence: Access, packed: bytes) -> list[int]:
        table, found = self.table, []
        if not fence.is_seq_cst:
            self.machine.fence(fence, 0)
            return [0, self.number(self.collector.collect())]
        self.choices.shorten(0)
        for after in range(table.first_message - 1, table.first_rank - 1, -1):
            if self.machine.may_fence(fence.thread, after):
                self.choices.push(after)
        for index in range(self.choices.length):
            if index:
                table.unpack(packed)
            self.machine.fence(fence, self.choices.at[index])
            found.append(0)
            found.append(self.number(self.collector.collect()))
        return found

    def list_choices(self, instruction: Instruction, location: Location) -> int:
        """Pairs of a message to meet and a rank to follow, the latest first."""
        table, machine = self.table, self.machine
        first = machine.open_history(location)
        stop = table.history_stop(first)
        self.choices.shorten(0)
        for met in range(stop - 1, max(table.get(instruction.thread, location.seen), first) - 1, -1):
            access = self.given(instruction, met)
            if access.stored != NOTHING and met + 1 < stop and table.get(met + 1, IS_GLUED):
                continue
            if not access.is_seq_cst:
                self.choices.push(met)
                self.choices.push(0)
                continue
            for after in range(table.first_message - 1, table.first_rank - 1, -1):
                if machine.may_access(access, location, met, after):
                    self.choices.push(met)
                    self.choices.push(after)
        return 0

    def given(self, instruction: Instruction, met: int) -> Access:
        assert instruction.given is not None
        return instruction.given(self.table.get(met, WORD))

    def access(self, instruction: Instruction, location: Location, met: int, after: int) -> int:
        """The next state. It leaves the observation in `draft`."""
        table, machine, draft = self.table, self.machine, self.draft.at
        access = self.given(instruction, met)
        draft[0], draft[1] = table.get(met, WORD), access.stored
        draft[2], draft[3] = met + 1 < table.history_stop(met), machine.find_race(access, location, met)
        message = machine.access(access, location, met, after)
        # To meet a message that is older than a plain store is to race with that store.
        if access.kind == WRITES | IS_PLAIN or self.keeps_only_the_latest:
            machine.forget_before(location, message)
        may_repeat = access.stored != NOTHING and self.count(location, access.stored) > self.repeats
        packed = self.collector.collect()
        return self.number(
            self.bounded(packed, instruction, location, access.stored) if may_repeat else packed
        )

    def bounded(self, packed: bytes, instruction: Instruction, location: Location, word: int) -> bytes:
        """A loop can store for ever while another thread stands still. That one then misses the oldest."""
        self.table.unpack(packed)
        count = self.count(location, word)
        if count <= self.repeats or instruction.is_too_many is None or not instruction.is_too_many(count):
            return packed
        self.cut_off += 1
        oldest = self.machine.open_history(location)
        while self.table.get(oldest, WORD) != word:
            oldest += 1
        self.machine.forget_before(location, oldest + 1)
        return self.collector.collect()

    def count(self, location: Location, word: int) -> int:
        first, count = self.machine.open_history(location), 0
        for row in range(first, self.table.history_stop(first)):
            count += self.table.get(row, WORD) == word
        return count

    def number(self, packed: bytes) -> int:
        number = self.numbers.setdefault(packed, len(self.states))
        if number == len(self.states):
            self.states.append(packed)
        return number
