"""Write-once registers (Fig. 7), each made of three words.

A writer claims the words in turn, and gives up on any sign of another writer. Every read that finds three
equal words finds the same tag (Lemma 15), though a late writer can turn a valid register into garbage.
"""

from shmcons.protocols.binary.cells import BIAS, EMPTY, damaged
from shmcons.protocols.binary.roles import WRITE_ONCE
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port

SEAT_BITS = 12  # a tag is (BIAS + value, seat)
ERASED = 1


class WriteOnceArray:
    def __init__(self, layout: Layout, name: str, count: int) -> None:
        self.count = count
        self.start = layout.add(name, count, 3, stage="counting", role=WRITE_ONCE).start

    def write(self, port: Port, index: int, value: int, seat: int) -> int:
        first = self.start + 3 * index
        tag = (BIAS + value) << SEAT_BITS | seat
        if not self.holds(port, first, EMPTY, EMPTY):
            return 0
        port.store(first, tag)
        port.fence()  # word 1 before the check of words 2 and 3; mutant write-once-no-first-fence
        if not self.holds(port, first, tag, EMPTY):
            return 0
        port.store(first + 1, tag)
        port.fence()  # word 2 before the check of word 1; mutant write-once-no-second-fence
        if not self.holds(port, first, tag, tag):
            return 0
        port.store(first + 2, tag)
        return 0

    def holds(self, port: Port, first: int, word1: int, word2: int) -> int:
        return port.load(first) == word1 and port.load(first + 1) == word2 and port.load(first + 2) == EMPTY

    def read(self, port: Port, index: int) -> int:
        """The register's tag, or EMPTY if it is unwritten, garbage or erased."""
        first = self.start + 3 * index
        tag = port.load(first)
        if tag in (EMPTY, ERASED) or port.load(first + 1) != tag or port.load(first + 2) != tag:
            return EMPTY
        if not 0 < tag >> SEAT_BITS < 2 * BIAS:
            raise damaged("W.out")
        return tag

    def value_of(self, tag: int) -> int:
        return (tag != EMPTY) * ((tag >> SEAT_BITS) - BIAS)

    def total(self, port: Port, index: int, count: int) -> int:
        """The sum of `count` registers that nobody erases.

        Only one writer ever reaches a third word, so that word alone shows a single value or none.
        """
        third = self.start + 3 * index + 2
        total = 0
        for offset in range(count):
            total += self.value_of(port.load(third + 3 * offset))
        return total

    def erase(self, port: Port, index: int) -> int:
        """Make the register garbage for good.

        Last word first: in the other order, a late writer can store each word just after we do.
        """
        first = self.start + 3 * index
        port.store(first + 2, ERASED)
        port.store(first + 1, ERASED)
        port.store(first, ERASED)
        return 0
