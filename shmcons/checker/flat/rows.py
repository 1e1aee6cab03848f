"""Tables that give each distinct row of integers a number, in the order in which they were first added."""

from shmcons.checker.flat.ints import Ints

_HASHES = 0x7FFF_FFFF
_MIXER = 0x2C1B_3C6D
_FAN_BITS = 3
_FAN = 1 << _FAN_BITS  # the cells, or the subtrees, in one node of a memory


class Rows:
    def __init__(self, width: int) -> None:
        self.width, self.count = width, 0
        self.items = Ints()
        """The rows, end to end."""
        # Open addressing. A slot's low bits are a row's number plus 1, and its high bits are those of that
        # row's hash, so that a probe seldom has to fetch a row that is not the one it seeks.
        self.slots = Ints(16)

    def add(self, source: Ints, start: int) -> int:
        """The number of the row that lies in `source` at `start`."""
        return self.add_hashed(source, start, self.hash_of(source, start))

    def hash_of(self, source: Ints, start: int) -> int:
        mixed = 1
        for index in range(start, start + self.width):
            mixed = (mixed + source.at[index]) * _MIXER & _HASHES
            mixed ^= mixed >> 15
        return mixed

    def add_hashed(self, source: Ints, start: int, mixed: int) -> int:
        mask = self.slots.length - 1
        slot = mixed & mask
        while self.slots.at[slot] != 0:
            entry = self.slots.at[slot]
            if entry & ~mask == mixed & ~mask and self.equals((entry & mask) - 1, source, start):
                return (entry & mask) - 1
            slot = (slot + 1) & mask
        for index in range(start, start + self.width):
            self.items.push(source.at[index])
        self.count += 1
        self.slots.at[slot] = (mixed & ~mask) | self.count
        if 3 * self.count > 2 * mask:
            self.rehash()
        return self.count - 1

    def equals(self, number: int, source: Ints, start: int) -> bool:
        first = number * self.width
        for index in range(self.width):  # noqa: SIM110 - all() would not compile to a C loop
            if self.items.at[first + index] != source.at[start + index]:
                return False
        return True

    def rehash(self) -> int:
        mask = 2 * self.slots.length - 1
        if mask > _HASHES:
            raise MemoryError("a table has too many rows to number")
        self.slots = Ints(mask + 1)
        for number in range(self.count):
            mixed = self.hash_of(self.items, number * self.width)
            slot = mixed & mask
            while self.slots.at[slot] != 0:
                slot = (slot + 1) & mask
            self.slots.at[slot] = (mixed & ~mask) | (number + 1)
        return 0


class Answers:
    """Remembers one integer for each pair of integers."""

    def __init__(self, unknown: int) -> None:
        self.unknown = unknown
        self.pairs, self.pair, self.answers = Rows(2), Ints(2), Ints()

    def find(self, first: int, second: int) -> int:
        """Where in `answers` the pair's is. A new pair's is `unknown`."""
        self.pair.at[0], self.pair.at[1] = first, second
        number = self.pairs.add(self.pair, 0)
        if number == self.answers.length:
            self.answers.push(self.unknown)
        return number


class Memories:
    """Arrays of cells, as trees that share all that they have in common. Memory 0 is all zeros.

    A write makes at most one node on each level, so cells that nobody writes cost next to nothing.
    """

    def __init__(self, cells: int) -> None:
        self.top_shift = 0
        while _FAN << self.top_shift < cells:
            self.top_shift += _FAN_BITS
        self.nodes, self.draft = Rows(_FAN), Ints(_FAN)
        self.nodes.add(self.draft, 0)

    def read(self, memory: int, cell: int) -> int:
        found, shift = memory, self.top_shift
        while shift >= 0:
            found = self.nodes.items.at[found * _FAN + ((cell >> shift) & (_FAN - 1))]
            shift -= _FAN_BITS
        return found

    def read_all(self, memory: int, cells: int) -> list[int]:
        return [self.read(memory, cell) for cell in range(cells)]

    def write(self, memory: int, cell: int, value: int) -> int:
        return self.replace(memory, cell, value, self.top_shift)

    def replace(self, node: int, cell: int, value: int, shift: int) -> int:
        first, branch = node * _FAN, (cell >> shift) & (_FAN - 1)
        old = self.nodes.items.at[first + branch]
        new = value if shift == 0 else self.replace(old, cell, value, shift - _FAN_BITS)
        if new == old:
            return node
        for index in range(_FAN):
            self.draft.at[index] = self.nodes.items.at[first + index]
        self.draft.at[branch] = new
        return self.nodes.add(self.draft, 0)
