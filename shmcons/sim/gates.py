"""Attacks that see no values: each is a gate, which holds processes at some registers while others run.

Any schedule can run the others, because a process at a gate looks to it like one that is blocked.
"""

from bisect import bisect_left, insort
from collections import deque
from dataclasses import replace

from shmcons.protocols.binary.roles import CHOICE
from shmcons.sim.scheduler import ACCESSES, WRITES, Scheduler, View
from shmcons.sim.targets import addresses


class Gate:
    name: str

    def __init__(self, target: str | None) -> None:
        self.target = target

    def start(self, view: View, released: deque[int]) -> None:
        """Seats that it appends to `released` step next, in that order."""
        self.kind, self.address, self.released = view.kind, view.address, released
        self.held: list[int] = []
        self.excuse: str | None = "no process came to it"  # until it has held one
        self.inside = bytearray(1 + max((region.stop for region in view.regions), default=0))
        try:
            for address in addresses(view.regions, self.target) if self.target else self.untargeted(view):
                self.inside[address] = 1
        except ValueError as error:
            self.excuse = str(error)

    def untargeted(self, view: View) -> list[int] | range:
        return []

    def stops(self, seat: int) -> bool:
        """Whether to hold this seat's new pending step. Asked of a seat that has ended, too."""
        return self.kind[seat] in ACCESSES and self.inside[self.address[seat]] == 1

    def hold(self, seat: int) -> None:
        self.held.append(seat)

    def give_way(self) -> None:
        """Everyone left is held. Release some, if this gate has any."""
        self.released += self.held
        self.held.clear()


class Trap(Gate):
    """Serves nobody at its registers until everybody left is waiting. By default, at the first one stored."""

    name = "trap"

    def start(self, view: View, released: deque[int]) -> None:
        super().start(view, released)
        self.aimed = self.target is not None

    def stops(self, seat: int) -> bool:
        if not self.aimed and self.kind[seat] in WRITES:
            self.aimed, self.inside[self.address[seat]] = True, 1
        return self.kind[seat] in ACCESSES and self.inside[self.address[seat]] == 1


class Pile(Gate):
    """Traps all its registers at once, and serves only the shortest queue, so the longest keeps growing."""

    name = "pile"

    def start(self, view: View, released: deque[int]) -> None:
        super().start(view, released)
        self.length = [0] * len(self.inside)
        self.last = [0] * len(self.inside)  # a queue is a chain of seats, from the last to come
        self.before = [0] * len(view.kind)
        self.by_length: list[deque[int]] = [deque() for _ in range(len(view.kind) + 1)]  # some out of date

    def untargeted(self, view: View) -> range:
        return range(len(self.inside))

    def hold(self, seat: int) -> None:
        address = self.address[seat]
        self.before[seat], self.last[address] = self.last[address], seat
        self.length[address] += 1
        self.by_length[self.length[address]].append(address)

    def give_way(self) -> None:
        for length, queues in enumerate(self.by_length):
            while queues:
                address = queues.popleft()
                if self.length[address] == length:
                    seat = self.last[address]
                    self.last[address], self.length[address] = self.before[seat], length - 1
                    if length > 1:
                        self.by_length[length - 1].append(address)
                    self.released.append(seat)
                    return


class Split(Gate):
    """Holds the stores to its registers until all are pending, then lets each writer read its own back.

    A conciliator draws and then stores, so the store is seen coming, and every writer keeps its own bit.
    """

    name = "split"

    def untargeted(self, view: View) -> list[int]:
        choices = [region for region in view.regions if region.role == CHOICE]
        if not choices:
            raise ValueError("this protocol has no conciliator; name the registers, as in split@NAME")
        return [address for region in choices for address in range(region.start, region.stop)]

    def stops(self, seat: int) -> bool:
        return self.kind[seat] in WRITES and self.inside[self.address[seat]] == 1

    def give_way(self) -> None:
        for seat in self.held:
            self.released += (seat, seat)
        self.held.clear()


class Wave(Gate):
    """Holds the later half of the seats at their first store, and sends them in together.

    They come when another process is about to store to its registers, or else when one has finished.
    """

    name = "wave"

    def start(self, view: View, released: deque[int]) -> None:
        super().start(view, released)
        self.first_straggler = (len(view.kind) + 1) // 2
        if self.target and 1 not in self.inside:
            self.first_straggler = len(view.kind)

    def stops(self, seat: int) -> bool:
        kind = self.kind[seat]
        if seat >= self.first_straggler:
            return kind in WRITES
        if self.held and (kind is None or (kind in WRITES and self.inside[self.address[seat]])):
            self.give_way()
        return False

    def give_way(self) -> None:
        if self.held:
            self.first_straggler = len(self.kind)
            super().give_way()


GATES: dict[str, type[Gate]] = {gate.name: gate for gate in (Trap, Pile, Split, Wave)}


class Gated(Scheduler):
    """The first gate that stops a process holds it. When all are held, the last that holds any gives way."""

    def __init__(self, gates: list[Gate], base: Scheduler) -> None:
        self.gates, self.base = gates, base

    def start(self) -> None:
        view = self.view
        self.released: deque[int] = deque()
        for gate in self.gates:
            gate.start(view, self.released)
        self.shown = self.base.view = replace(view, runnable=list(view.runnable), kind=list(view.kind))
        self.base.start()
        self.moved = list(view.runnable)  # the seats whose pending steps the gates have yet to see
        self.excuse()

    def pick(self) -> int:
        released, moved = self.released, self.moved
        while released and moved and released[0] == moved[0]:  # released for two steps in a row
            seat = released.popleft()
            if self.view.kind[seat] is not None:
                return seat
        for seat in moved:
            self.place(seat)
        if not released and not self.shown.runnable:
            for gate in reversed(self.gates):
                gate.give_way()
                if released:
                    break
        seat = released.popleft() if released else self.base.pick()
        self.moved = [seat]
        return seat

    def wake(self, seat: int) -> None:
        if seat not in self.moved:
            self.moved.append(seat)

    def place(self, seat: int) -> None:
        """Hold the seat at a gate, or show it to the base schedule."""
        kind, shown = self.view.kind[seat], self.shown
        for gate in self.gates:
            if gate.stops(seat):
                gate.hold(seat)
                kind = None
                if gate.excuse:
                    gate.excuse = None
                    self.excuse()
                break
        was = shown.kind[seat]
        shown.kind[seat] = kind
        if kind is None:
            if was is not None:
                del shown.runnable[bisect_left(shown.runnable, seat)]
        elif was is None:
            insort(shown.runnable, seat)
            self.base.wake(seat)

    def excuse(self) -> None:
        idle = [f"{gate.name} could not act: {gate.excuse}" for gate in self.gates if gate.excuse]
        self.warning = "; ".join(filter(None, [*idle, self.base.warning])) or None
