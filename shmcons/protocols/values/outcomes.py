"""The reduction's registers that say what was decided. A late caller runs nothing else, so it is compiled."""

from shmcons.registers.damage import damaged
from shmcons.registers.layout import Layout
from shmcons.registers.payload import load_bytes, words_for
from shmcons.registers.port import Port

SHORT_BYTES = 64  # short values lie close together, so that reading one seldom costs a page fault


class Outcomes:
    def __init__(self, procs: int, layout: Layout, max_bytes: int, slots: int) -> None:
        self.procs = procs
        self.slots = slots
        self.max_bytes = max_bytes
        self.short_bytes = min(max_bytes, SHORT_BYTES)
        self.short_words = words_for(self.short_bytes)
        self.long_words = words_for(max_bytes) if max_bytes > SHORT_BYTES else 0
        self.decided = layout.add("DECIDED", slots).start  # seat + 1; all writers store the same
        self.published = layout.add("PUBLISHED", procs, slots, stage="values").start  # length + 1
        self.short_values = layout.add("VALUE", procs, slots, self.short_words, stage="values").start
        self.long_values = layout.add("LONG_VALUE", procs, slots, self.long_words, stage="values").start

    def peek(self, port: Port, slot: int) -> bytes | None:
        decided = port.load(self.decided + slot)
        return None if decided == 0 else self.value_of(port, self.seat_in(decided), slot)

    def seat_in(self, word: int) -> int:
        """The seat that a word of FIRST or DECIDED names. It is checked, since a compiled load is not."""
        if not 0 < word <= self.procs:
            raise damaged("a winner is no seat")
        return word - 1

    def value_of(self, port: Port, seat: int, slot: int) -> bytes:
        record = seat * self.slots + slot
        length = port.load(self.published + record) - 1
        if not 0 <= length <= self.max_bytes:
            raise damaged("the winning seat's value is missing, or too long")
        return load_bytes(port, self.place_of(record, length), length)

    def place_of(self, record: int, length: int) -> int:
        if length <= self.short_bytes:
            return self.short_values + record * self.short_words
        return self.long_values + record * self.long_words
