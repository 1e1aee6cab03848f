"""The scheduler of Lemmas 1 and 16: it stops stores in mid-air."""

from shmcons.registers.layout import Region
from shmcons.sim.scheduler import STORE, Scheduler


class Hold(Scheduler):
    """Runs one process until it is about to store, holds it there, and goes on with another.

    Everything held lands when the next phase opens, on top of what others have written since. The seed
    picks one of two aims. To spoil write-once registers, it holds one writer of each, from the start of
    the phase. To leave holes, it waits until few cells are empty and holds every writer of those.
    Clocks are left to run, and a protocol without any has its stores held for a few dozen steps.
    """

    def start(self) -> None:
        view = self.view
        self.clocks = [region for region in view.regions if region.name.startswith("clock.")]
        self.spoils = view.random.random() < 0.5
        self.patience = 0.0 if self.spoils else view.random.uniform(0.2, 0.6)
        self.free = view.random.sample(view.runnable, len(view.runnable))
        self.held: dict[int, int] = {}  # seat: address
        self.landing: list[int] = []
        self.phase = self.ticks = self.ticks_last_phase = 0

    def pick(self) -> int:
        kind, free = self.view.kind, self.free
        while not self.landing:
            if not free or (not self.clocks and self.view.random.random() < 0.03 and self.held):
                self.release()
            elif kind[seat := free[-1]] is None:
                free.pop()
                self.release()
            elif kind[seat] == STORE and not self.is_tick(seat) and len(free) > 1 and self.is_target(seat):
                self.held[free.pop()] = self.view.address[seat]
            else:
                return seat
        return self.landing.pop()

    def is_target(self, seat: int) -> bool:
        if self.spoils:
            address = self.view.address[seat]
            return all(abs(address - other) > 2 for other in self.held.values())
        return self.ticks >= self.patience * self.ticks_last_phase

    def is_tick(self, seat: int) -> bool:
        """Whether the pending store updates a clock. One that opens a phase releases everyone."""
        address = self.view.address[seat]
        for clock in self.clocks:
            if clock.start <= address < clock.stop:
                phase = address - (address - clock.start) % _phase_words(clock)
                if phase > self.phase:
                    self.phase, self.ticks, self.ticks_last_phase = phase, 0, self.ticks
                    self.release()
                self.ticks += phase == self.phase
                return True
        return False

    def release(self) -> None:
        self.landing += self.held
        self.free[:0] = self.held
        self.held.clear()


def _phase_words(clock: Region) -> int:
    return clock.size // clock.shape[0]
