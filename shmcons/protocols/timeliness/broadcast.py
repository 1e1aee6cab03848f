"""Reliable broadcast. Each origin appends to a log of its own, which outlives it, so nobody relays.

One store, of the log's end, publishes a message: a sender killed at any point reaches everyone or no one.
A record is its length in bytes, then its bytes. Positions count words and never wrap; addresses do.
"""

import struct
from collections.abc import Callable

from shmcons.protocols.timeliness.memory import Registers, counter
from shmcons.protocols.timeliness.plan import MonitorPlan
from shmcons.registers.damage import damaged
from shmcons.registers.payload import words_for

Inbox = dict[tuple[int, int], bytes]
"""Messages by origin and position, so that reading one again doubles nothing."""


class Broadcaster:
    def __init__(self, port: Registers, plan: MonitorPlan, seat: int, is_held: Callable[[int], bool]) -> None:
        """Joins at the end of every log. `is_held` must already be true of `seat`, for everyone."""
        self._port, self._plan, self._seat, self._is_held = port, plan, seat, is_held
        self._reusable = 0  # nobody will read our log before this position
        # _oldest_unread says why.
        port.fence()  # the taking of the seat before the loads of the ends; mutant broadcast-no-join-fence
        for origin in range(plan.procs):
            port.store(self._cursor(seat, origin), port.load(plan.ends.start + origin))

    def broadcast(self, data: bytes, port: Registers | None = None) -> bool:
        """False if some held seat has yet to read what this would overwrite. `port` serves for this call."""
        port, plan, count = port or self._port, self._plan, words_for(len(data))
        if 1 + count > plan.log_words:
            raise ValueError(f"a message of {len(data):,} bytes can never fit in the log")
        end = counter(port.load(plan.ends.start + self._seat))
        new_end = end + 1 + count
        if new_end - self._reusable > plan.log_words:
            self._reusable = self._oldest_unread()
            if new_end - self._reusable > plan.log_words:
                return False
        words = struct.unpack(f"<{count}Q", data.ljust(8 * count, b"\0"))
        for position, word in enumerate((len(data), *words), end):
            port.store(self._address(self._seat, position), word)
        port.store(plan.ends.start + self._seat, new_end)
        return True

    def deliver(self, inbox: Inbox | None = None) -> list[tuple[int, bytes]]:
        """Every new message with its origin, our own included. Each origin's are in the order sent.

        What an interrupted call has read stays in `inbox`, and a call with the same one delivers it.
        """
        port, inbox = self._port, {} if inbox is None else inbox
        for origin in range(self._plan.procs):
            cursor = self._cursor(self._seat, origin)
            position, end = port.load(cursor), port.load(self._plan.ends.start + origin)
            if not 0 <= end - position <= self._plan.log_words:
                raise damaged("a log's end and cursor do not fit together")
            while position < end:
                length = port.load(self._address(origin, position))
                count = words_for(length)
                if position + 1 + count > end:
                    raise damaged("a message is longer than its log")
                words = [port.load(self._address(origin, position + 1 + index)) for index in range(count)]
                inbox[origin, position] = struct.pack(f"<{count}Q", *words)[:length]
                position += 1 + count
                port.store(cursor, position)
        return [(origin, message) for (origin, _), message in inbox.items()]

    def _oldest_unread(self) -> int:
        # Our last store of the end, before the look at the seats: whoever takes a seat that we find free
        # then starts at that end or later, which nothing written on the strength of this answer overwrites.
        self._port.fence()  # the end before the look at the seats; mutant broadcast-no-reuse-fence
        readers = (seat for seat in range(self._plan.procs) if seat == self._seat or self._is_held(seat))
        return min(self._port.load(self._cursor(reader, self._seat)) for reader in readers)

    def _cursor(self, reader: int, origin: int) -> int:
        return self._plan.cursors.start + reader * self._plan.procs + origin

    def _address(self, origin: int, position: int) -> int:
        return self._plan.logs.start + origin * self._plan.log_words + position % self._plan.log_words
