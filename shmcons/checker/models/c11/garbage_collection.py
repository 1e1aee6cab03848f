"""Drops and merges the rows of the table that can make no difference any more, so that a loop comes round.

What is left has exactly the same futures.
"""

from shmcons.checker.flat.ints import Ints
from shmcons.checker.models.c11.layout import (
    ACCESS_BOUND,
    FIRST_REFERENCE,
    FIRST_THREAD,
    HAS_ENDED,
    IS_GLUED,
    LOCATION,
    PASSED,
    RECORDS,
    WORD,
    WRITTEN_AFTER,
)
from shmcons.checker.models.c11.machine import Location, Machine

_KEPT, _DROPPED, _OLDEST, _MERGED = 0, 1, 2, 3  # the fate of a row; the last, with the one before it


class Collector:
    def __init__(self, machine: Machine, ranks_follow_the_run: bool) -> None:
        """`ranks_follow_the_run`: no event will ever go before an old rank, so only the last one matters."""
        self.machine, self.table = machine, machine.table
        self.ranks_follow_the_run = ranks_follow_the_run
        self.fates, self.renumbered, self.kept = Ints(), Ints(), Ints()

    def collect(self) -> bytes:
        """What is left of the table, packed. This spoils the table."""
        table = self.table
        self.fates.shorten(0)
        for _ in range(table.first_rank):
            self.fates.push(_KEPT)
        self.sort_out_ranks()
        while self.fates.length < table.height:
            self.sort_out_history(self.fates.length)
        self.renumber()
        while self.split_unequal():
            self.renumber()
        if self.drop_untouched():
            self.renumber()
        for thread in range(FIRST_THREAD, FIRST_THREAD + table.threads):
            if self.renamed(thread, PASSED) == self.renamed(thread, ACCESS_BOUND):
                table.put(thread, LOCATION, 0)  # moving on from it would change nothing
        return table.pack(self.kept, self.renumbered)

    def least(self, column: int, most: int) -> int:
        """Over the threads that still run."""
        for thread in range(FIRST_THREAD, FIRST_THREAD + self.table.threads):
            if not self.get(thread, HAS_ENDED):
                most = min(most, self.get(thread, column))
        return most

    def sort_out_ranks(self) -> int:
        table = self.table
        oldest = table.first_message - 1
        if not self.ranks_follow_the_run:
            oldest = max(self.least(ACCESS_BOUND, oldest), table.first_rank)
        for row in range(table.first_rank, table.first_message):
            self.fates.push(_DROPPED if row < oldest else _OLDEST if row == oldest else _MERGED)
        return 0

    def sort_out_history(self, first: int) -> int:
        """An atomic that changes nothing, like a failed test-and-set, may need no message of its own."""
        table = self.table
        location, stop = self.location_of(first), table.history_stop(first)
        oldest = max(self.least(location.seen, stop - 1), first)
        table.put(oldest, IS_GLUED, False)
        for row in range(first, oldest + 1):
            self.fates.push(_DROPPED if row < oldest else _OLDEST)
        for row in range(oldest + 1, stop):
            is_a_copy = self.get(row, IS_GLUED) and self.get(row, WORD) == self.get(row - 1, WORD)
            self.fates.push(_MERGED if is_a_copy else _KEPT)
        for index in range(location.records.length):
            record = location.records.at[index]
            if self.get(RECORDS, record) and self.least(record, True):
                table.clear_column(record)
        return 0

    def renumber(self) -> int:
        """Rows that are merged share a number, and the last of them is kept."""
        self.renumbered.shorten(0)
        self.kept.shorten(0)
        number = 0
        for row in range(self.table.height):
            fate = self.fates.at[row]
            if fate == _MERGED:
                self.kept.at[self.kept.length - 1] = row
            elif fate == _DROPPED:
                number = 0
            else:
                number = self.kept.length if fate == _KEPT else 0
                self.kept.push(row)
            self.renumbered.push(number)
        return 0

    def split_unequal(self) -> bool:
        """Ranks name messages, and messages ranks. So we merge all that we might, and undo what is wrong."""
        table, has_split = self.table, False
        for row in range(table.first_rank, table.height):
            if self.fates.at[row] == _MERGED and not self.adds_nothing(row):
                self.fates.at[row], has_split = _KEPT, True
        if not has_split:
            for row in range(table.first_message, table.height):
                if self.fates.at[row] == _MERGED:
                    table.put(row, IS_GLUED, self.get(row - 1, IS_GLUED))
        return has_split

    def adds_nothing(self, row: int) -> bool:
        for column in range(WRITTEN_AFTER, self.table.width):
            if self.renamed(row, column) != self.renamed(row - 1, column):
                return False
        return True

    def drop_untouched(self) -> bool:
        """A location that is as it started needs no message."""
        table, has_dropped = self.table, False
        first = table.first_message
        while first < table.height:
            stop = table.history_stop(first)
            if not self.renumbered.at[stop - 1] and self.is_as_it_started(stop - 1):
                for row in range(first, stop):
                    self.fates.at[row], has_dropped = _DROPPED, True
            first = stop
        return has_dropped

    def is_as_it_started(self, message: int) -> bool:
        location = self.location_of(message)
        if self.get(message, WORD) != location.initial:
            return False
        for column in range(FIRST_REFERENCE, self.table.width):
            if self.renamed(message, column):
                return False
        for index in range(location.records.length):  # or `sort_out_history` would never close them
            if self.get(RECORDS, location.records.at[index]):
                return False
        return True

    def location_of(self, message: int) -> Location:
        return self.machine.locations[self.get(message, LOCATION) - 1]

    def renamed(self, row: int, column: int) -> int:
        return self.renumbered.at[self.get(row, column)]

    def get(self, row: int, column: int) -> int:
        """As the table's, which the compiler cannot inline from another module."""
        return self.table.cells.at[row * self.table.width + column]
