"""Gates that remember nothing, and so fit any algorithm."""

from shmcons.protocols.binary.roles import CHOICE
from shmcons.sim.gates.gate import Gate


class Trap(Gate):
    """Serves nobody at its registers until everybody left is waiting. By default, at the first one stored."""

    def start(self) -> None:
        self.first_stored: int | None = None
        if self.target:
            super().start()
        else:
            self.watch(range(len(self.watched)), self.FIRST_STORES)

    def stops(self, seat: int, address: int) -> bool:
        if not self.target and self.first_stored is None:
            self.first_stored = address
            self.watch([address])
        return self.first_stored in (None, address)


class Pile(Gate):
    """Traps all its registers at once, and serves only the shortest queue, so the longest keeps growing."""

    def start(self) -> None:
        self.watch(self.view.addresses(self.target) if self.target else range(len(self.watched)))

    def give_way(self) -> None:
        self.release(*self.shortest_queue()[-1:])


class Split(Gate):
    """Holds the stores to its registers until all are pending, then lets each writer read its own back.

    A conciliator draws and then stores, so the store is seen coming, and every writer keeps its own bit.
    """

    def start(self) -> None:
        if self.target:
            self.watch(self.view.addresses(self.target), self.STORES)
        else:
            for region in self.regions(CHOICE, "conciliator; name the registers, as in split@NAME"):
                self.watch(region, self.STORES)

    def give_way(self) -> None:
        for seat in list(self.held):
            self.release(seat, seat)


class Wave(Gate):
    """Holds the later half of the seats at their first store, and sends them in together.

    They come when another process is about to store to its registers, or else when one has finished.
    """

    def start(self) -> None:
        self.signals = set(self.view.addresses(self.target)) if self.target else set()
        self.first_straggler = (self.procs + 1) // 2
        self.watch(range(len(self.watched)), self.STORES)

    def stops(self, seat: int, address: int) -> bool:
        if seat < self.first_straggler and address in self.signals:
            self.give_way()
        return seat >= self.first_straggler

    def ended(self, seat: int) -> None:
        if seat < self.first_straggler:
            self.give_way()

    def give_way(self) -> None:
        if self.held:
            self.first_straggler = self.procs
            super().give_way()
