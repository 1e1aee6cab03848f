"""Schedulers that know nothing about the protocol."""

from shmcons.sim.scheduler import Scheduler


class Lockstep(Scheduler):
    """One step each, in turn: the most overlap there can be."""

    def start(self) -> None:
        self.waiting: list[int] = []

    def pick(self) -> int:
        # Only the process that has just stepped can have finished, and it is no longer waiting.
        if not self.waiting:
            self.waiting = self.view.runnable[::-1]
        return self.waiting.pop()


class Uniform(Scheduler):
    """Any runnable process, at random, at every step."""

    def pick(self) -> int:
        runnable = self.view.runnable
        return runnable[int(len(runnable) * self.view.random.random())]


class Solo(Scheduler):
    """One after another, each to its end."""

    def pick(self) -> int:
        return self.view.runnable[0]


class Timesliced(Scheduler):
    """A random process for 10 to 100,000 steps, log-uniformly, like an operating system."""

    def start(self) -> None:
        self.current = self.steps_left = 0

    def pick(self) -> int:
        if self.steps_left == 0 or self.view.kind[self.current] is None:
            self.current = self.view.random.choice(self.view.runnable)
            self.steps_left = int(10 ** self.view.random.uniform(1, 5))
        self.steps_left -= 1
        return self.current


class Pct(Scheduler):
    """Probabilistic concurrency testing (Burckhardt, Kothari, Musuvathi and Nagarakatte, 2010).

    The process with the highest random priority runs, and at a few random steps it drops to the lowest.
    The run's length is guessed from the size of the block, on a log scale.
    """

    def start(self) -> None:
        random, procs = self.view.random, len(self.view.runnable)
        self.ranking = random.sample(self.view.runnable, procs)
        longest = 10 * sum(region.size for region in self.view.regions) + 10
        length = int(longest ** random.uniform(0.4, 1))
        self.change_points = {random.randint(0, length) for _ in range(random.randint(1, 2 * procs + 2))}
        self.steps = 0

    def pick(self) -> int:
        self.steps += 1
        if self.steps in self.change_points:
            self.ranking.insert(0, self.ranking.pop())
        while self.view.kind[self.ranking[-1]] is None:
            self.ranking.pop()
        return self.ranking[-1]
