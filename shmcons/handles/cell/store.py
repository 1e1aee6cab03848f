"""A cell's protocol on its block. Compiled, since a whole update takes less than a few Python calls."""

from collections.abc import Callable
from typing import Any

from shmcons.blocks.block import Block
from shmcons.blocks.seats import Claim
from shmcons.errors import SeatError
from shmcons.handles.cell.native import Bell, own_pid
from shmcons.handles.cell.plan import CellPlan
from shmcons.handles.cell.waiting import Nap, wait
from shmcons.handles.values import decode, encode
from shmcons.registers.port import Port

_CALLS_BETWEEN_TRIES = 256  # for a seat to keep, when all of those are taken
_LONGEST_SLEEP_NS = 5 * 10**9


class View:
    """Reads need no seat and store nothing, so threads and forks share one port."""

    def __init__(self, block: Block, plan: CellPlan) -> None:
        self.block, self.plan = block, plan
        self.port, self.protocol = Port(block.registers), plan.protocol

    def version(self) -> int:
        return self.protocol.latest(self.port) // self.protocol.seats

    def signal_word(self, index: int) -> memoryview:
        start = 8 * (self.plan.signals + index)
        return self.block.registers[start : start + 8]


class Seat:
    def __init__(self, block: Block) -> None:
        self.pid, self.claim, self.number = own_pid(), Claim(block), -1

    def take(self, seats: range) -> Nap | None:
        number = self.claim.take(seats)
        if number is None:
            return Nap()
        self.number = number
        return None


class Store(View):
    """Claiming a seat costs many updates, so a store keeps one between calls, if it can."""

    def __init__(self, block: Block, plan: CellPlan, timeout: float) -> None:
        View.__init__(self, block, plan)
        self.timeout, self.max_bytes, self.keepable = timeout, plan.max_bytes, plan.keepable
        self.default = plan.default
        self.bell = Bell(self.signal_word(0))
        self.unkept_calls = 0
        # A call takes the seat out of this list in one step. So no thread or handler shares it.
        self.kept: list[Seat] = []

    def get(self) -> tuple[int, Any]:
        version, data = self.protocol.get(self.port)
        return version, decode(data if version else self.default)

    def update(self, function: Callable[[Any], Any]) -> Any:
        while True:
            version, data = self.protocol.get(self.port)
            value = function(decode(data if version else self.default))
            if self.compare_and_set(version, encode(value, self.max_bytes)):
                return value

    def compare_and_set(self, version: int, data: bytes) -> bool:
        seat = None
        try:
            seat = self._kept_seat()
            if seat is None:
                if self.version() != version:
                    return False
                seat = Seat(self.block)
                self._sit(seat)
            won = self.protocol.compare_and_set(seat.claim.port, seat.number, version, data)
            self.bell.ring()  # even after a loss, which may have completed a dead writer's version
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

    def sleep_through(self, version: int) -> None:
        """Block this thread for a while, or until a writer rings. A ring can be missed, so look again."""
        ticket = 1 + version % 0x7FFF_FFFF
        self.bell.ask(ticket)
        if self.version() == version:
            self.bell.sleep(ticket, _LONGEST_SLEEP_NS)

    def close(self) -> None:
        self.keepable = 0
        self.kept.clear()  # dropping a claim frees its seat

    def _kept_seat(self) -> Seat | None:
        try:
            seat = self.kept.pop()
        except IndexError:
            return None
        return seat if seat.pid == own_pid() else None  # a fork made by C code runs none of Python's hooks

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
