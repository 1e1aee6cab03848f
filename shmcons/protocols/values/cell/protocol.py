"""A versioned value with compare-and-set, in constant memory.

Version k + 1 is one consensus among the seats that saw version k. Each drafts its bytes in a buffer of its
own, and they race for whose draft it will be. The current version is the highest that any seat has recorded
in DONE, and its bytes lie in the winner's buffer. A seat has one buffer for even versions and one for odd,
so a draft never lands on the current version.

A racer may be overtaken before it learns the result. So whoever races for k + 1 first notes in SEEN who won
k. That note stands until the same seat wins again, which it cannot do while it is still asking.
"""

from collections.abc import Callable

from shmcons.errors import IncompleteError
from shmcons.protocols.values.cell.race import VersionRace, load_natural, report_damage
from shmcons.protocols.values.cell.results import ENTERED, INHERITED, OVERTAKEN, STALE, UNDECIDED
from shmcons.registers.layout import Layout
from shmcons.registers.payload import load_bytes, store_bytes, words_for
from shmcons.registers.port import Port

_LARGEST_WORD = 0x7FFF_FFFF_FFFF_FFFF

# The words of a buffer.
_TAG = 0
_LENGTH = 1
_BYTES = 2


class CellProtocol:
    """Version 0 has no bytes. A *stamp* is version * seats + the seat that won that version."""

    def __init__(
        self, seats: int, layout: Layout, max_bytes: int, rounds: int, priorities: int, narrowest: int
    ) -> None:
        self.seats, self.max_bytes = seats, max_bytes
        self.race = VersionRace(seats, layout, rounds, priorities, narrowest)
        self.last_version = _LARGEST_WORD // self.race.version_span - 1
        self.buffer_words = _BYTES + words_for(max_bytes)
        self.done = layout.add("DONE", seats, stage="decided").start  # a stamp
        self.seen = layout.add("SEEN", seats, seats, stage="draft").start  # [seat][winner]: a version
        self.buffers = layout.add("BUFFER", seats, 2, self.buffer_words, stage="draft").start

    def get(self, port: Port, before_retry: Callable[[int], None] | None = None) -> tuple[int, bytes]:
        """It needs no seat, and starts over only when a write has succeeded.

        `before_retry` is told each later stamp that it is about to copy, and has no say in the result.
        """
        stamp = self.latest(port)
        while True:
            data = self.copy(port, stamp)
            if data is not None:
                return stamp // self.seats, data
            stamp = self.later_than(port, stamp // self.seats)
            if before_retry is not None:
                before_retry(stamp)

    def compare_and_set(self, port: Port, seat: int, version: int, data: bytes) -> bool:
        """`data` must fit `max_bytes`."""
        start = self.begin(port, seat, version, data)
        if start == STALE:
            return False
        outcome = UNDECIDED
        while outcome == UNDECIDED:
            outcome = self.race.turn(port, seat, version + 1)
        return self.conclude(port, seat, version + 1, start, outcome)

    def latest(self, port: Port) -> int:
        """The stamp of a version that was current at some moment of this scan: no version is skipped."""
        highest = 0
        for seat in range(self.race.width(port)):
            stamp = load_natural(port, self.done + seat)
            if stamp > highest:
                highest = stamp
        return highest

    def later_than(self, port: Port, version: int) -> int:
        """The latest stamp, for a caller who has seen proof that `version` is past."""
        stamp = self.latest(port)
        if stamp // self.seats <= version:
            report_damage()
        return stamp

    def copy(self, port: Port, stamp: int) -> bytes | None:
        """That version's bytes, or None if a later draft has begun to replace them."""
        version = stamp // self.seats
        if version == 0:
            return b""
        buffer = self.buffer_of(stamp % self.seats, version)
        length = self.length_in(port, stamp % self.seats, version)
        if length > self.max_bytes:
            report_damage()
        data = load_bytes(port, buffer + _BYTES, length)
        return data if port.load(buffer + _TAG) == version else None

    def begin(self, port: Port, seat: int, version: int, data: bytes) -> int:
        """Enter the race for the version after this one, unless the seat is in it already or it is over."""
        stamp = self.latest(port)
        if stamp // self.seats != version:
            return STALE
        if version >= self.last_version:
            raise IncompleteError(f"the cell has used all of its {self.last_version:,} versions; remove it")
        if self.race.entered(port, seat) > version:
            return INHERITED  # from a holder that died in the race; its draft may yet win, so it must stay
        self.race.widen(port, seat)
        port.store(self.seen + seat * self.seats + stamp % self.seats, version)
        buffer = self.buffer_of(seat, version + 1)
        port.store(buffer + _TAG, version + 1)  # first, to warn a slow reader; stores become visible in order
        port.store(buffer + _LENGTH, len(data))
        store_bytes(port, buffer + _BYTES, data)
        self.race.enter(port, seat, version + 1)
        return ENTERED

    def conclude(self, port: Port, seat: int, version: int, start: int, outcome: int) -> bool:
        """Whether this call's draft became `version`, given how it began and its last turn's outcome."""
        return self.has_won(port, seat, version, outcome) and start == ENTERED

    def has_won(self, port: Port, seat: int, version: int, outcome: int) -> bool:
        if outcome != OVERTAKEN:
            port.store(self.done + seat, version * self.seats + outcome)
            port.fence()  # DONE before any load by one who saw this return; mutant cell-no-done-fence
            return outcome == seat
        self.later_than(port, version - 1)
        for other in range(self.race.width(port)):  # any() would not compile to a C loop
            if port.load(self.seen + other * self.seats + seat) == version:
                return True
        return False

    def version_in(self, port: Port, seat: int, version: int) -> int:
        """Of whatever lies in the buffer that this seat uses for this version."""
        return load_natural(port, self.buffer_of(seat, version) + _TAG)

    def length_in(self, port: Port, seat: int, version: int) -> int:
        return load_natural(port, self.buffer_of(seat, version) + _LENGTH)

    def buffer_of(self, seat: int, version: int) -> int:
        return self.buffers + (2 * seat + version % 2) * self.buffer_words
