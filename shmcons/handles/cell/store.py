"""Runs a cell's protocol on its block. Compiled, since an update takes less than a few Python calls."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from shmcons.blocks.block import Block
from shmcons.blocks.kernel import Descriptor
from shmcons.blocks.seats import SEAT_BYTES, Claim, is_held
from shmcons.errors import BlockError, SeatError
from shmcons.handles.cell.native import Futex, monotonic_ns, own_pid
from shmcons.handles.cell.plan import CellPlan
from shmcons.handles.cell.waiting import Nap, wait
from shmcons.handles.values import decode, encode
from shmcons.registers.port import Port

_CALLS_BETWEEN_TRIES = 256  # for a seat to keep, when all of those are taken
_LARGE = 8192  # bytes; a shorter value is copied about as fast as it could be pinned
_PINS = 1 << 16  # for each stamp, so that as many readers can pin it at once
_STAMPS = 1 << 40  # after which their pins repeat
_PATIENCE, _PATIENCE_A_BYTE = 0.01, 2e-8  # seconds; several times what a running reader needs for a copy


class Slot:
    """One cell's registers. Reads need no seat and store nothing, so threads and forks share one port.

    A seat's second write after a version lands on that version's buffer, so a writer that is faster than
    a reader could spoil every copy. A reader of a large value that has lost one copy therefore *pins* the
    version that it copies next, with a lock on a byte past the seats. A pin is only a request: the protocol
    still checks the copy.
    """

    def __init__(self, block: Block, plan: CellPlan, number: int = 0) -> None:
        self.block, self.plan, self.number = block, plan, number
        self.origin = plan.origin + number * plan.layout.words
        self.port, self.protocol = Port(block.registers[8 * self.origin :]), plan.protocol

    def version(self) -> int:
        return self.protocol.latest(self.port) // self.protocol.seats

    def word(self, address: int) -> memoryview:
        start = 8 * (self.origin + address)
        return self.block.registers[start : start + 8]

    def read(self) -> tuple[int, bytes]:
        return self.protocol.get(self.port, Pin(self).move_to if self.protocol.max_bytes > _LARGE else None)

    def is_pinned(self, seat: int, version: int) -> bool:
        """Whether a reader is copying the buffer in which this seat would draft this version."""
        if not self.is_large(seat, version):
            return False
        stamp = self.protocol.version_in(self.port, seat, version) * self.protocol.seats + seat
        try:
            return is_held(self.block, _first_pin(stamp), _PINS)
        except BlockError:  # no descriptor is to be had, and a kept seat needs none
            return False

    def is_large(self, seat: int, version: int) -> bool:
        return self.protocol.length_in(self.port, seat, version) > _LARGE


class Pin:
    """One reader's request that writers spare a buffer. Dropping it takes the request away."""

    def __init__(self, slot: Slot) -> None:
        self.slot, self.descriptor = slot, Descriptor()

    def move_to(self, stamp: int) -> None:
        seats, first = self.slot.protocol.seats, _first_pin(stamp)
        if not self.slot.is_large(stamp % seats, stamp // seats):
            return
        try:
            self.slot.block.reopen(self.descriptor)  # which closes the last pin
        except BlockError:  # no descriptor is to be had, and a read needs none
            return
        for byte in range(first, first + _PINS):
            if self.descriptor.try_lock(byte, 1):
                break


def _first_pin(stamp: int) -> int:
    return SEAT_BYTES + stamp % _STAMPS * _PINS


class Seat:
    def __init__(self, block: Block) -> None:
        self.pid, self.claim, self.number = own_pid(), Claim(block), -1

    def take(self, seats: Iterable[int]) -> Nap | None:
        number = self.claim.take(seats)
        if number is None:
            return Nap()
        self.number = number
        return None


class Store(Slot):
    """Claiming a seat costs many updates, so a store keeps one between calls, if it can."""

    def __init__(self, block: Block, plan: CellPlan, timeout: float) -> None:
        Slot.__init__(self, block, plan)
        self.timeout, self.max_bytes, self.keepable = timeout, plan.max_bytes, plan.keepable
        self.default = plan.default
        self.wakeup, self.has_waited = Futex(self.word(plan.wakeup)), False
        self.unkept_calls = 0
        # A call takes the seat out of this list in one step. So no thread or handler shares it.
        self.kept: list[Seat] = []

    def get(self) -> tuple[int, Any]:
        version, data = self.read()
        return version, decode(data if version else self.default)

    def update(self, function: Callable[[Any], Any]) -> Any:
        first_loss = None  # the clock is read only from then on, since it would slow every update
        while True:
            version, data = self.read()
            data = data if version else self.default
            argument = decode(data)
            value = function(argument)
            if value is None and encode(argument) != data:
                raise TypeError("the function changed its argument and returned None; return the new value")
            if self.compare_and_set(version, encode(value, self.max_bytes)):
                return value
            if first_loss is None:
                first_loss = monotonic_ns()
            elif monotonic_ns() - first_loss >= self.timeout * 1e9:
                raise TimeoutError(
                    f"others kept writing to {self.block.header.name!r} first for {self.timeout:g} s; "
                    "make the update's function quicker, or have the writers take turns under a Lease"
                )

    def compare_and_set(self, version: int, data: bytes) -> bool:
        seat = None
        try:
            seat = self._kept_seat()
            if seat is None:
                if self.version() != version:
                    return False
                seat = Seat(self.block)
                self._sit(seat)
            if self.max_bytes >= _LARGE and self.is_pinned(seat.number, version + 1):
                seat = self._spare_reader(seat, version + 1)
            won = self.protocol.compare_and_set(seat.claim.port, seat.number, version, data)
            self.wakeup.ring()  # even after a loss, which may have completed a dead writer's version
            if seat.number < self.keepable and not self.kept:
                leaving, seat = seat, None
                self.kept.append(leaving)
            else:
                seat.claim.release()
        except BaseException:
            if seat is not None:
                seat.claim.release()
            raise
        return won

    def nap_through(self, version: int) -> Nap | None:
        """None if the cell is at another version. Otherwise a nap that the next write ends."""
        if self.version() != version:
            return None
        self.has_waited = True
        return Nap(event=(self.block.header.id, version), sleep=partial(self._sleep_through, version))

    def close(self) -> None:
        self.keepable = 0
        self.kept.clear()  # dropping a claim frees its seat
        if self.has_waited:
            self.wakeup.ring()  # for any thread of ours that still sleeps

    def _sleep_through(self, version: int, seconds: float) -> bool:
        ticket = 1 + version % 0x7FFF_FFFF
        self.wakeup.ask(ticket)
        return self.version() != version or not self.keepable or self.wakeup.sleep(ticket, seconds)

    def _kept_seat(self) -> Seat | None:
        try:
            seat = self.kept.pop()
        except IndexError:
            return None
        return seat if seat.pid == own_pid() else None  # a fork made by C code runs none of Python's hooks

    def _spare_reader(self, seat: Seat, version: int) -> Seat:
        """A free seat whose buffer nobody has pinned; failing that the same one, after a short wait.

        The write then replaces the pinned version, so a frozen reader costs at most one such wait.
        """
        other = Seat(self.block)
        for number in range(self.protocol.seats):
            if not self.is_pinned(number, version) and other.take([number]) is None:
                seat.claim.release()
                return other
        patience = _PATIENCE + _PATIENCE_A_BYTE * self.protocol.length_in(self.port, seat.number, version)
        wait(partial(self._nap_while_pinned, seat.number, version), min(patience, self.timeout))
        return seat

    def _nap_while_pinned(self, seat: int, version: int) -> Nap | None:
        return Nap() if self.is_pinned(seat, version) else None

    def _sit(self, seat: Seat) -> None:
        every = range(self.protocol.seats)
        hopeless = self.unkept_calls % _CALLS_BETWEEN_TRIES != 0
        quick = hopeless and seat.take(every[self.plan.keepable :]) is None
        if not quick and not wait(lambda: seat.take(every), self.timeout):
            raise SeatError(
                f"all seats of {self.block.header.name!r} stayed held for {self.timeout:g} s; "
                "a process stopped in a write keeps its seat, so resume or kill it, or use more procs"
            )
        self.unkept_calls = 0 if seat.number < self.keepable else self.unkept_calls + 1
