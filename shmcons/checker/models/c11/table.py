"""The table of layout.py: its cells, and how it is packed into bytes for the visited set."""

from shmcons.checker.flat.ints import Ints
from shmcons.checker.models.c11.layout import (
    FIRST_OF_VIEW,
    FIRST_REFERENCE,
    FIRST_THREAD,
    FIXED_COLUMNS,
    LOCATION,
)

# A number is packed in groups of bits, the lowest first, and each group but the last has _MORE added.
_BITS = 7
_MORE = 1 << _BITS
_MOST_BYTES = 11  # for a cell


class Table:
    def __init__(self, threads: int) -> None:
        self.threads, self.first_rank = threads, FIRST_THREAD + 3 * threads
        self.first_message = self.height = self.first_rank + 1
        self.width = FIXED_COLUMNS
        self.cells, self.room = Ints(self.height * self.width), bytearray()

    def add_column(self) -> int:
        """The cells are void until the next `unpack`. A packed state does not depend on the width."""
        self.width += 1
        return self.width - 1

    def to_acquire(self, thread: int) -> int:
        return thread + self.threads

    def released(self, thread: int) -> int:
        return thread + 2 * self.threads

    def get(self, row: int, column: int) -> int:
        return self.cells.at[row * self.width + column]

    def put(self, row: int, column: int, value: int) -> None:
        self.cells.at[row * self.width + column] = value

    def lift(self, row: int, column: int, value: int) -> None:
        if self.get(row, column) < value:
            self.put(row, column, value)

    def join(self, row: int, other: int) -> None:
        """Add the view of `other` to that of `row`."""
        for column in range(FIRST_OF_VIEW, self.width):
            self.lift(row, column, self.get(other, column))

    def subtract(self, row: int, other: int) -> None:
        """Take from the view of `row` what it would not add to that of `other`."""
        for column in range(FIRST_OF_VIEW, self.width):
            if self.get(row, column) <= self.get(other, column):
                self.put(row, column, 0)

    def clear_column(self, column: int) -> None:
        for row in range(self.height):
            self.put(row, column, 0)

    def clear_row(self, row: int) -> int:
        while self.cells.length < (row + 1) * self.width:
            self.cells.push(0)
        cells = self.cells.at
        for index in range(row * self.width, (row + 1) * self.width):
            cells[index] = 0
        return 0

    def insert(self, row: int) -> int:
        """A new row of zeros. Those from here on move down, and every cell that names one follows it."""
        self.clear_row(self.height)
        cells, width = self.cells.at, self.width
        for each in range(self.height):
            for index in range(each * width + FIRST_REFERENCE, (each + 1) * width):
                cells[index] += cells[index] >= row
        for index in range(self.height * width - 1, row * width - 1, -1):
            cells[index + width] = cells[index]
        self.height += 1
        return self.clear_row(row)

    def history_start(self, location: int) -> int:
        """The row of its oldest message, or where that would go."""
        row = self.first_message
        while row < self.height and self.get(row, LOCATION) < location:
            row += 1
        return row

    def history_stop(self, message: int) -> int:
        """The row after the latest message of this one's location."""
        row = message + 1
        while row < self.height and self.get(row, LOCATION) == self.get(message, LOCATION):
            row += 1
        return row

    def pack(self, kept: Ints, renumbered: Ints) -> bytes:
        """The rows in `kept`. Each is the column and the value of every cell that is not 0, and then a 0."""
        cells, numbers, width = self.cells.at, renumbered.at, self.width
        if len(self.room) < _MOST_BYTES * width * kept.length:
            self.room = bytearray(2 * _MOST_BYTES * width * kept.length)
        packed, length = self.room, 0
        for index in range(kept.length):
            first = kept.at[index] * width
            for column in range(width):
                value = cells[first + column]
                if value and column >= FIRST_REFERENCE:
                    value = numbers[value]
                if value:
                    length = _write(packed, _write(packed, length, column + 1), value)
            length = _write(packed, length, 0)
        return bytes(packed[:length])

    def unpack(self, packed: bytes) -> int:
        source, column, number, shift = packed, 0, 0, 0
        self.height = 0
        self.clear_row(0)
        for offset in range(len(packed)):
            number |= (source[offset] & (_MORE - 1)) << shift
            shift += _BITS
            if source[offset] >= _MORE:
                continue
            if column:
                self.put(self.height, column - 1, number)
            elif not number:
                self.height += 1
                self.clear_row(self.height)
            column, number, shift = 0 if column else number, 0, 0
        self.first_message = self.first_rank
        while self.first_message < self.height and not self.get(self.first_message, LOCATION):
            self.first_message += 1
        return 0


def _write(packed: bytearray, length: int, number: int) -> int:
    while number >= _MORE:
        packed[length] = _MORE | number & (_MORE - 1)
        length, number = length + 1, number >> _BITS
    packed[length] = number
    return length + 1
