"""The gate `freeze`: it leaves holes in each level of a butterfly, for the next level to read as 0."""

from collections.abc import Iterator

from shmcons.protocols.binary.roles import CANDIDATES, COINS, SUMS, WRITE_ONCE
from shmcons.registers.layout import Region
from shmcons.sim.gates.gate import Gate, Setting


class Freeze(Gate):
    """By default it aims at counting, where the losses multiply from level to level until no witness forms.

    Once a level has few empty cells left, `holes` percent of the number of processes, it holds every store
    that would fill one. It lets them go when the next level is as full, and so has mostly read them. A
    write-once register is spoiled instead, which ties nobody up: its first writer waits only for a second.
    Whoever finds a witness waits too, so that one who finds none can erase the outputs first.
    """

    holes = Setting(50, 0, 400)
    one_at_a_time = True

    def start(self) -> None:
        if not self.target:
            self.regions(WRITE_ONCE, "counting butterfly; name the registers, as in freeze@NAME")
        aimed = set(self.view.addresses(self.target)) if self.target else None
        self.level_of: dict[int, int] = {}
        self.empty: list[int] = []  # by level, as is the next
        self.is_write_once: list[bool] = []
        for region in self.view.regions:
            if region.role == CANDIDATES:
                self.watch(region, self.STORES)
            elif aimed or region.role in (WRITE_ONCE, SUMS):
                for level in _levels(region):
                    cells = aimed.intersection(level) if aimed else level
                    self.level_of.update(dict.fromkeys(cells, len(self.empty)))
                    self.empty.append(len(cells))
                    self.is_write_once.append(region.role == WRITE_ONCE)
        self.watch(self.level_of, self.FIRST_STORES)
        self.frozen = -1
        self.leaving: list[int] = []

    def stops(self, seat: int, address: int) -> bool:
        if (level := self.level_of.get(address)) is None:
            return True
        if self.is_write_once[level] and address in self.queues:
            first = self.queues[address][0]
            # The first stores word 1 and checks it. Each then stores a word that the other's check will find.
            self.release(first, first, first, first, seat, first)
            return False
        if level > self.frozen and 100 * self.empty[level] <= self.holes * self.procs:
            self.frozen = level
            self.release(*(each for each, at in self.held.items() if self.level_of[at] < level))
        self.empty[level] -= address not in self.queues
        return level == self.frozen or (level > self.frozen and self.is_write_once[level])

    def hold(self, seat: int, address: int) -> None:
        if address in self.level_of:
            super().hold(seat, address)
        else:
            self.leaving.append(seat)

    def give_way(self) -> None:
        if self.held:
            self.release(*self.longest_queue())
        elif self.leaving:
            self.release(self.leaving.pop())


def _levels(region: Region) -> Iterator[range]:
    """The cells that are filled in one phase. A write-once register's cell is its first word."""
    if region.role == WRITE_ONCE:
        yield range(region.start, region.stop, 3)
    else:
        rows = 1 if region.role == COINS or len(region.shape) < 2 else region.shape[0]
        words = (region.stop - region.start) // rows
        yield from (range(first, first + words) for first in range(region.start, region.stop, words))
