"""Reliable FIFO links: a ring buffer with one sender and one receiver, neither of whom ever waits.

A message arrives at its `due` time, whether or not the receiver runs. Each carries `prev`, the time of the
beat before it, so lateness is measured on the sender's side alone.
"""

from collections.abc import Sequence
from typing import NamedTuple

from shmcons.protocols.timeliness.memory import Registers, counter
from shmcons.registers.damage import damaged

BEAT, DATA = 0, 1

_TAIL, _LAST, _HEAD, _ENTRIES = range(4)  # the head is the receiver's word; all others are the sender's
_PREV, _DUE, _KIND, _PAYLOAD = range(4)

Message = tuple[int, int, int, Sequence[int]]
"""prev, due, kind, payload. A plain tuple, since one is made for every beat."""


class Link(NamedTuple):
    start: int
    capacity: int
    width: int
    """Words of payload in an entry."""

    @property
    def words(self) -> int:
        return _ENTRIES + self.capacity * (_PAYLOAD + self.width)


class _End:
    def __init__(self, port: Registers, link: Link) -> None:
        self._load, self._store = port.load, port.store
        self._start, self._capacity, self._width = link
        self._entries = link.start + _ENTRIES
        self._stride = _PAYLOAD + link.width


class Sender(_End):
    """The sending end. A new one resumes where the last one stopped, even in mid-send."""

    def __init__(self, port: Registers, link: Link) -> None:
        super().__init__(port, link)
        self.delay = 0
        """Injected into each message from now on."""
        self._tail = counter(port.load(link.start + _TAIL))
        self._last = port.load(link.start + _LAST)
        self._due = port.load(self._entries + (self._tail - 1) % link.capacity * self._stride + _DUE)

    def try_send(self, now: int, payload: Sequence[int], kind: int = DATA) -> bool:
        """False if the ring is full. What is accepted is never lost or reordered."""
        if len(payload) != self._width:
            raise ValueError(f"this link carries {self._width} words at a time, not {len(payload)}")
        store, tail = self._store, self._tail
        if tail - self._load(self._start + _HEAD) >= self._capacity:
            return False
        entry = self._entries + tail % self._capacity * self._stride
        if now + self.delay > self._due:  # no message overtakes another
            self._due = now + self.delay
        store(entry + _PREV, self._last or now)
        store(entry + _DUE, self._due)
        store(entry + _KIND, kind)
        if payload:
            for address, word in enumerate(payload, entry + _PAYLOAD):
                store(address, word)
        self._tail = tail + 1
        store(self._start + _TAIL, tail + 1)
        return True

    def beat(self, now: int, payload: Sequence[int] = (), born: int = 0) -> None:
        """A relay gives the time when the beat was `born`. One that finds the ring full still counts."""
        self.try_send(now, payload, BEAT)
        self.vouch(born or now)

    def redate(self, now: int) -> None:
        """Bring back to the present what a wrong clock has sent: the ring would stand still until then."""
        due = now + self.delay
        if self._last > now or self._due > due:
            for entry in range(self._entries, self._entries + self._capacity * self._stride, self._stride):
                self._store(entry + _PREV, min(self._load(entry + _PREV), now))
                self._store(entry + _DUE, min(self._load(entry + _DUE), due))
            self._last, self._due = min(self._last, now), min(self._due, due)

    def vouch(self, until: int) -> None:
        """Declare that every beat up to this time has been sent. Zero says that the sender is away."""
        self._last = until
        self._store(self._start + _LAST, until)


class Receiver(_End):
    """The receiving end."""

    def drain(self, now: int) -> tuple[list[Message], int]:
        """The messages that have arrived, and the horizon: the time of the last beat that is not in transit.

        The caller reads `now` first. Then, however long it is paused in here, the horizon is no older than
        it was at that time.
        """
        load = self._load
        head = load(self._start + _HEAD)  # not kept, so that an interrupt cannot leave two versions of it
        horizon = load(self._start + _LAST)  # before the tail, or it could vouch for a beat that we miss
        tail = load(self._start + _TAIL)
        if not 0 <= tail - head <= self._capacity:
            raise damaged("a link's head and tail do not fit together")
        arrived: list[Message] = []
        while head < tail:
            entry = self._entries + head % self._capacity * self._stride
            prev, due = load(entry + _PREV), load(entry + _DUE)
            if due > now:
                horizon = prev
                break
            payload = list(map(load, range(entry + _PAYLOAD, entry + self._stride))) if self._width else ()
            arrived.append((prev, due, load(entry + _KIND), payload))
            head += 1
        if arrived:
            self._store(self._start + _HEAD, head)
        return arrived, horizon
