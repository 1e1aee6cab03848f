"""Hash tables that intern rows of integers: the visited set, memoised answers, and memories."""

from shmcons.checker.flat.ints import Ints

_HASHES = 0x7FFF_FFFF
_MIXER = 0x2C1B_3C6D
_AHEAD = 16  # rows, while a table grows; a power of 2
_RECENT = 1 << 14
_FAN_BITS = 3
_FAN = 1 << _FAN_BITS  # the cells, or the subtrees, in one node of a memory


class Rows:
    def __init__(self, width: int) -> None:
        self.width, self.count = width, 0
        self.items = Ints()
        """The rows, end to end."""
        # Open addressing. A bucket's low bits are a row's number plus 1, and its high bits are those of that
        # row's hash, so that a probe seldom has to fetch a row that is not the one it seeks.
        self.buckets = Ints(16)
        self.weights = Ints()
        for column in range(width):
            self.weights.push(self.scrambled(self.scrambled(column + 1)) | 1)

    def add(self, source: Ints, start: int) -> int:
        """The number of the row that lies in `source` at `start`."""
        return self.add_hashed(source, start, self.hash_of(source, start))

    def hash_of(self, source: Ints, start: int) -> int:
        return self.scrambled(self.weigh(source, start))

    def weigh(self, source: Ints, start: int) -> int:
        """A weighted sum, so that a row's can be had from that of one that differs in a few columns."""
        total = 0
        for column in range(self.width):
            total += self.weight_of(column, source.at[start + column])
        return total

    def weight_of(self, column: int, item: int) -> int:
        return item * self.weights.at[column] & _HASHES

    def scrambled(self, total: int) -> int:
        total &= _HASHES
        total = (total ^ total >> 15) * _MIXER & _HASHES
        return total ^ total >> 15

    def expect(self, mixed: int) -> None:
        """A row with this hash will soon be added. Several misses of the cache can then overlap."""
        self.buckets.prefetch(mixed & (self.buckets.length - 1))

    def expect_row(self, mixed: int) -> None:
        """The same, a little later, for the row that it will probably be compared with."""
        mask = self.buckets.length - 1
        entry = self.buckets.at[mixed & mask]
        if entry != 0 and entry & ~mask == mixed & ~mask:
            self.items.prefetch(((entry & mask) - 1) * self.width)

    def add_hashed(self, source: Ints, start: int, mixed: int) -> int:
        mask = self.buckets.length - 1
        bucket = mixed & mask
        while self.buckets.at[bucket] != 0:
            entry = self.buckets.at[bucket]
            if entry & ~mask == mixed & ~mask and self.equals((entry & mask) - 1, source, start):
                return (entry & mask) - 1
            bucket = (bucket + 1) & mask
        self.items.extend(source, start, self.width)
        self.count += 1
        self.buckets.at[bucket] = (mixed & ~mask) | self.count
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
        mask = 2 * self.buckets.length - 1
        if mask > _HASHES:
            raise MemoryError("a table has too many rows to number")
        self.buckets = Ints(mask + 1)
        coming = Ints(_AHEAD)  # a ring of the hashes whose buckets are being fetched
        for number in range(-_AHEAD, self.count):
            turn = number & (_AHEAD - 1)
            if number >= 0:
                bucket = coming.at[turn] & mask
                while self.buckets.at[bucket] != 0:
                    bucket = (bucket + 1) & mask
                self.buckets.at[bucket] = (coming.at[turn] & ~mask) | (number + 1)
            if number + _AHEAD < self.count:
                coming.at[turn] = self.hash_of(self.items, (number + _AHEAD) * self.width)
                self.expect(coming.at[turn])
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

    def expect(self, first: int, second: int, is_near: bool) -> None:
        """The pair will be looked up soon: fetch its bucket, and when that is near, its row."""
        self.pair.at[0], self.pair.at[1] = first, second
        mixed = self.pairs.hash_of(self.pair, 0)
        if is_near:
            self.pairs.expect_row(mixed)
        else:
            self.pairs.expect(mixed)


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
        self.recent = Ints(4 * _RECENT)
        """Some writes, each a memory, a cell, a value and the result. Four zeros are a true one."""

    def read(self, memory: int, cell: int) -> int:
        found, shift = memory, self.top_shift
        while shift >= 0:
            found = self.nodes.items.at[found * _FAN + ((cell >> shift) & (_FAN - 1))]
            shift -= _FAN_BITS
        return found

    def read_all(self, memory: int, cells: int) -> list[int]:
        return [self.read(memory, cell) for cell in range(cells)]

    def write(self, memory: int, cell: int, value: int) -> int:
        recent, at = self.recent, 4 * ((memory * _MIXER + cell * _FAN + value) & (_RECENT - 1))
        if recent.at[at] != memory or recent.at[at + 1] != cell or recent.at[at + 2] != value:
            recent.at[at + 3] = self.replace(memory, cell, value, self.top_shift)
            recent.at[at], recent.at[at + 1], recent.at[at + 2] = memory, cell, value
        return recent.at[at + 3]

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
