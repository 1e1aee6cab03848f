"""Chase and Lev's work-stealing deque, with the orders of Lê, Pop, Cohen and Zappa Nardelli (2013)."""

import shmcons
from shmcons import AlgorithmPort, Layout

TASKS = (1, 2)  # 0 is no task


class ChaseLevDeque(shmcons.Algorithm):
    """Seat 0 pushes tasks and takes them at the bottom. The others steal from the top.

    The owner needs a compare-and-swap only for the last task. Here the array neither grows nor wraps round.
    """

    atomics = True
    survives = ("kill", "stop")
    typical_steps = 10

    def __init__(self, procs: int, layout: Layout) -> None:
        self.top, self.bottom = layout.add("TOP", 1)[0], layout.add("BOTTOM", 1)[0]
        self.tasks = layout.add("TASK", len(TASKS))

    def process(self, port: AlgorithmPort, seat: int) -> tuple[int, ...]:
        if seat > 0:
            return self.steal(port), self.steal(port)
        for task in TASKS:
            self.push(port, task)
        return self.take(port), self.take(port)

    def push(self, port: AlgorithmPort, task: int) -> None:
        bottom = port.load(self.bottom)
        if bottom < self.tasks.size:
            port.store(self.tasks[bottom], task)
            # A release store would not do: a thief may see `take`'s later store, which would release nothing.
            port.fence("release")
            port.store(self.bottom, bottom + 1)

    def take(self, port: AlgorithmPort) -> int:
        last = port.load(self.bottom) - 1
        if last < 0:
            return 0
        self.reserve(port, last)
        top = port.load(self.top)
        if top < last:
            return port.load(self.tasks[last])
        task = port.load(self.tasks[last]) if top == last and self.claim(port, top) else 0
        port.store(self.bottom, last + 1)
        return task

    def reserve(self, port: AlgorithmPort, last: int) -> None:
        port.store(self.bottom, last)
        port.fence()

    def steal(self, port: AlgorithmPort) -> int:
        top = port.load(self.top, order="acquire")
        port.fence()
        if top >= port.load(self.bottom, order="acquire"):
            return 0
        task = port.load(self.tasks[top])
        return task if self.claim(port, top) else 0

    def claim(self, port: AlgorithmPort, top: int) -> bool:
        return port.compare_and_swap(self.top, top, top + 1, order="seq_cst", failure="relaxed") == top

    def holds(self, results: tuple[tuple[int, ...] | None, ...]) -> bool:
        """Each task is done once, unless a process was killed with it."""
        done = sorted(task for tasks in results for task in tasks or () if task)
        return len(set(done)) == len(done) if None in results else tuple(done) == TASKS


class ChaseLevDequeWithoutFence(ChaseLevDeque):
    """The owner can read an old top before thieves see its new bottom, and so take a task that is stolen."""

    def reserve(self, port: AlgorithmPort, last: int) -> None:
        port.store(self.bottom, last)
