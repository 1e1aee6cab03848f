"""Schedulers that know nothing about the protocol."""

from shmcons.sim.scheduler import Scheduler


class Lockstep(Scheduler):
    """One step each, in turn: the most overlap there can be."""

    def start(self) -> None:
        self.waiting: list[int] = []

    def pick(self) -> int:
        # Only the process that has just stepped can have finished or blocked, and it is no longer waiting.
        if not self.waiting:
            self.waiting = self.view.runnable[::-1]
        return self.waiting.pop()


class Uniform(Scheduler):
    """Any runnable process, at random, at every step."""

    def pick(self) -> int:
        runnable = self.view.runnable
        return runnable[int(len(runnable) * self.view.random.random())]


class Solo(Scheduler):
    """One after another, each until it ends or blocks."""

    def start(self) -> None:
        self.current = 0

    def pick(self) -> int:
        if self.view.kind[self.current] is None:
            self.current = self.view.runnable[0]
        return self.current


class Timesliced(Scheduler):
    """A random process for 10 to 100,000 steps, log-uniformly, like an operating system."""

    def start(self) -> None:
        self.current = self.steps_left = 0

    def pick(self) -> int:
        view = self.view
        if self.steps_left == 0 or view.kind[self.current] is None:
            self.current = view.runnable[self.below(len(view.runnable))]
            self.steps_left = int(10 ** (1 + 4 * view.random.random()))
        self.steps_left -= 1
        return self.current


class Pct(Scheduler):
    """Probabilistic concurrency testing (Burckhardt, Kothari, Musuvathi and Nagarakatte, 2010).

    The process with the highest random priority runs, and at a few random steps it drops to the lowest.
    The run's length is guessed from the size of the block, on a log scale.
    """

    def start(self) -> None:
        self.ranking = self.shuffled_seats()
        self.top = len(self.ranking) - 1  # nobody above it is runnable
        longest = 10 * sum(region.size for region in self.view.regions) + 10
        length = int(longest ** (0.4 + 0.6 * self.view.random.random()))
        changes = 1 + self.below(2 * len(self.ranking) + 2)
        self.change_points = {self.below(length + 1) for _ in range(changes)}
        self.steps = 0

    def pick(self) -> int:
        self.steps += 1
        if self.steps in self.change_points:
            self.ranking.insert(0, self.ranking.pop(self.top))
        while self.view.kind[self.ranking[self.top]] is None:
            self.top -= 1
        return self.ranking[self.top]

    def wake(self, seat: int) -> None:
        self.top = max(self.top, self.ranking.index(seat))
