"""The schedule `hold`, of Lemmas 1 and 16: it keeps stores pending, and lands them late."""

from shmcons.protocols.binary.roles import CLOCK, WRITE_ONCE
from shmcons.sim.scheduler import LOAD, WRITES, Scheduler


class Hold(Scheduler):
    """Runs one process until it is about to fill an empty cell, holds it there, and goes on with another.

    Out of processes, it gives up the hole that costs it the most. The holes that are left when the next
    phase opens are either filled late, or kept for that phase to read. A write-once register is spoiled
    instead: its first writer is held until a second is half way, which defeats both and frees both.
    Against a protocol without clocks, it holds every store for a few dozen steps.
    """

    def start(self) -> None:
        view = self.view
        self.phase_of: dict[int, int] = {}  # a clock's cell: the first cell of its phase
        self.write_once: set[int] = set()  # first words
        for region in view.regions:
            if region.role == CLOCK:
                words = region.size // region.shape[0]
                cells = range(region.start, region.stop)
                self.phase_of.update((cell, cell - (cell - region.start) % words) for cell in cells)
            elif region.role == WRITE_ONCE:
                self.write_once.update(range(region.start, region.stop, 3))
        self.free = self.shuffled_seats()
        self.dropped = [False] * len(self.free)  # seen to have ended or blocked, and so neither free nor held
        self.held: dict[int, list[int]] = {}  # an address: the seats about to store there
        self.landing: list[int] = []
        self.written: set[int] = set()
        self.phase = 0
        self.resting = False

    def pick(self) -> int:
        kind, free = self.view.kind, self.free
        while not self.landing:
            if not free:
                self.give_up()
            elif kind[seat := free[-1]] == LOAD:
                return seat
            elif kind[seat] is None:
                self.dropped[free.pop()] = True
                self.release_all()
            elif kind[seat] not in WRITES:
                return seat
            else:
                self.meet_store(seat, self.view.address[seat])
        seat = self.landing.pop()
        self.written.add(self.view.address[seat])
        return seat

    def wake(self, seat: int) -> None:
        if self.dropped[seat]:
            self.dropped[seat] = False
            self.free.insert(0, seat)

    def meet_store(self, seat: int, address: int) -> None:
        """Hold the running process, or queue its store. The last in the queue lands first."""
        if address in self.phase_of:
            if self.phase_of[address] > self.phase:
                self.phase = self.phase_of[address]
                self.open_phase()
        elif self.is_target(seat, address):
            self.held.setdefault(address, []).append(self.free.pop())
            if not self.phase_of and self.view.random.random() < 0.2:
                self.release_all()
            return
        elif address - 1 in self.write_once and address - 1 in self.held:
            self.release(address - 1)
        self.landing.append(seat)

    def is_target(self, seat: int, address: int) -> bool:
        if not self.phase_of:
            return True
        if self.resting or address in self.written:
            return False
        if address in self.write_once:
            return address not in self.held
        return address - 1 not in self.write_once and address - 2 not in self.write_once

    def open_phase(self) -> None:
        self.resting = not self.resting and self.view.random.random() < 0.5
        if not self.resting:
            self.release_all()

    def give_up(self) -> None:
        self.release(max(self.held, key=lambda address: len(self.held[address])))

    def release(self, address: int) -> None:
        seats = self.held.pop(address)
        self.landing += seats
        self.free[:0] = seats

    def release_all(self) -> None:
        for address in list(self.held):
            self.release(address)
