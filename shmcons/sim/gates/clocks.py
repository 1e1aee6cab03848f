"""The gate `dawdle`, which holds up the phase clocks so that a phase lasts long and a queue grows."""

from bisect import bisect_right

from shmcons.protocols.binary.roles import CHOICE, CLOCK, SUMS
from shmcons.sim.gates.gate import Gate, Setting
from shmcons.sim.gates.plain import Pile
from shmcons.sim.targets import target_for


class AtTheClocks(Gate):
    one_at_a_time = True

    def start(self) -> None:
        self.clocks = self.regions(CLOCK, "phase clock")
        self.arrays = [first for each in self.clocks for first in range(each.start, each.stop, each.shape[2])]

    def array_of(self, address: int) -> int:
        """The clocks' arrays are numbered in the order of their use."""
        return bisect_right(self.arrays, address) - 1


class Dawdle(AtTheClocks):
    """Piles processes on its registers, and keeps each phase that feeds the pile going as long as it can.

    It holds those who would set a cell of the clock, and those who have left for the next array and would
    draw the others after them. When all are held, it sets the cell that frees most. The pile's lesser queues
    are no use against the clock, so only `spare` percent of the processes are left there.

    Rumours are their own clock, with a single phase: there it holds those who would fill a cell.
    """

    spare = Setting(0, 0, 100)

    def start(self) -> None:
        if rumours := [each for each in self.view.regions if each.role == CHOICE and len(each.shape) == 3]:
            self.clocks, self.arrays = rumours, [0]
            usual = target_for(rumours[0], 0, rumours[0].shape[1] // 2)
        else:
            super().start()
            usual = target_for(self.regions(SUMS, "sums to count")[0], 0)
        self.pile = Pile(self.target or usual)
        self.pile.attach(*self.attached_to)
        self.pile.start()
        self.watched[:] = self.pile.watched
        for clock in self.clocks:
            self.watch(clock, self.FIRST_STORES)
        self.array, self.is_feeding = 0, False
        self.leavers: list[int] = []

    def stops(self, seat: int, address: int) -> bool:
        if self.pile.watched[address]:
            self.is_feeding = True
            return True
        if not self.is_feeding:
            self.array = max(self.array, self.array_of(address))
        return self.is_feeding and self.array_of(address) >= self.array

    def hold(self, seat: int, address: int) -> None:
        if self.pile.watched[address]:
            self.pile.hold(seat, address)
        elif self.array_of(address) > self.array:
            self.leavers.append(seat)
        else:
            super().hold(seat, address)

    def give_way(self) -> None:
        in_lesser_queues = len(self.pile.held) - len(self.pile.longest_queue())
        if 100 * in_lesser_queues > self.spare * self.procs:
            self.pile.give_way()
        elif self.held:
            self.release(*self.longest_queue())
        elif self.leavers:
            self.array, self.is_feeding = self.array + 1, False
            self.release(*self.leavers)
            self.leavers.clear()
        else:
            self.pile.give_way()
