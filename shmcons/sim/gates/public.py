"""Records what a scheduler can learn without values: which cells are filled, and who has read which."""

from array import array

_KEPT = 64  # reads of each process


class Public:
    def __init__(self, procs: int, words: int) -> None:
        self.marks = bytearray(words)
        """By address: 0 while the cell is empty, and then the label of the last store to it."""
        self.labels = bytearray([1]) * procs
        """By seat: the mark that its next store will leave. It is 1 unless a gate sets it, up to 255."""
        self.counts = array("q", [0]) * procs
        self.rings = array("q", [0]) * (procs * _KEPT)

    def reads(self, seat: int, most: int = 64) -> list[tuple[int, int]]:
        """Its latest loads since its last store, oldest first: each address, and the mark that it found."""
        count, reads = self.counts[seat], []
        for number in range(max(count - most, count - _KEPT, 0), count):
            entry = self.rings[seat * _KEPT + number % _KEPT]
            reads.append((entry >> 8, entry & 255))
        return reads

    def kind_of(self, address: int, is_store: bool) -> int:
        """One of the four bits that `Gate.watch` takes."""
        return 1 << 2 * is_store + (self.marks[address] != 0)

    def record(self, seat: int, address: int, is_store: bool) -> int:
        if is_store:
            self.marks[address] = self.labels[seat]
            self.labels[seat] = 1
            self.counts[seat] = 0
        else:
            self.rings[seat * _KEPT + self.counts[seat] % _KEPT] = address << 8 | self.marks[address]
            self.counts[seat] += 1
        return 0
