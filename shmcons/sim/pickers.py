"""The compiled part of each schedule in schedules.py: which seat steps next."""

from shmcons.sim.scheduler import Scheduler


class Picker:
    def __init__(self, scheduler: Scheduler) -> None:
        view = scheduler.view
        self.runnable, self.kind, self.random = view.runnable, view.kind, view.random.random
        self.sees_addresses = False  # keeping them up to date takes time
        self.newcomers: list[int] = []
        """If it staggers arrivals: the seats that have arrived since the simulator last emptied this."""

    def pick(self) -> int:
        raise NotImplementedError

    def wake(self, seat: int) -> None:
        pass

    def below(self, bound: int) -> int:
        draw = float(self.random())
        return int(bound * draw)


class InTurn(Picker):
    def __init__(self, scheduler: Scheduler) -> None:
        Picker.__init__(self, scheduler)
        self.round: list[int] = []
        self.next = 0

    def pick(self) -> int:
        # Only the process that has just stepped can have finished or blocked, and its turn is over.
        if self.next == len(self.round):
            self.round, self.next = self.runnable[:], 0
        self.next += 1
        return self.round[self.next - 1]


class AtRandom(Picker):
    def pick(self) -> int:
        return self.runnable[self.below(len(self.runnable))]


class OneByOne(Picker):
    def __init__(self, scheduler: Scheduler) -> None:
        Picker.__init__(self, scheduler)
        self.current, self.latest = 0, -1

    def pick(self) -> int:
        if self.kind[self.current] is None:
            self.current = self.runnable[0]
        if self.current > self.latest:
            self.latest = self.current
            self.newcomers.append(self.current)
        return self.current


class LastWoken(Picker):
    def __init__(self, scheduler: Scheduler) -> None:
        Picker.__init__(self, scheduler)
        self.stack = self.runnable[::-1]

    def pick(self) -> int:
        while self.kind[self.stack[-1]] is None:
            self.stack.pop()
        return self.stack[-1]

    def wake(self, seat: int) -> None:
        self.stack.append(seat)


class InSlices(Picker):
    def __init__(self, scheduler: Scheduler) -> None:
        Picker.__init__(self, scheduler)
        self.current = self.steps_left = 0

    def pick(self) -> int:
        if self.steps_left == 0 or self.kind[self.current] is None:
            self.current = self.runnable[self.below(len(self.runnable))]
            self.steps_left = int(10 ** (1 + 4 * self.random()))
        self.steps_left -= 1
        return self.current


class ByPriority(Picker):
    def __init__(self, scheduler: Scheduler) -> None:
        Picker.__init__(self, scheduler)
        self.ranking = scheduler.shuffled_seats()
        self.top = len(self.ranking) - 1  # nobody above it is runnable
        longest = 10 * sum([region.size for region in scheduler.view.regions]) + 10
        length = int(longest ** (0.4 + 0.6 * self.random()))
        changes = 1 + self.below(2 * len(self.ranking) + 2)
        self.change_points = sorted({self.below(length + 1) for _ in range(changes)} - {0}, reverse=True)
        self.steps, self.next_change = 0, self.change_points.pop() if self.change_points else 0

    def pick(self) -> int:
        self.steps += 1
        if self.steps == self.next_change:
            self.ranking.insert(0, self.ranking.pop(self.top))
            self.next_change = self.change_points.pop() if self.change_points else 0
        while self.kind[self.ranking[self.top]] is None:
            self.top -= 1
        return self.ranking[self.top]

    def wake(self, seat: int) -> None:
        self.top = max(self.top, self.ranking.index(seat))
