"""What the protocols are timed against, and four locks around one critical section."""

import shmcons
from shmcons import AlgorithmPort, Layout, examples

PAUSE = 300  # ticks: long enough for someone's compare-and-swap to show


def pause(port: AlgorithmPort, own: int, ticks: int) -> None:
    """Local work is free on a machine, so a pause is made of hits."""
    for _ in range(ticks):
        port.load(own)


class Backoff(examples.CasConsensus):
    """Look first. Then compare-and-swap with probability 1 / n, which doubles after each pause."""

    def __init__(self, procs: int, layout: Layout) -> None:
        super().__init__(procs, layout)
        self.procs, self.own = procs, layout.add("OWN", procs, padded=True)

    def propose(self, port: AlgorithmPort, bit: int, seat: int) -> int:
        eagerness = 1
        while not (found := port.load(self.decided[0])):
            if port.below(self.procs) < eagerness:
                return super().propose(port, bit, seat)
            pause(port, self.own[seat], PAUSE)
            eagerness *= 2
        return found - 1


class Locked(shmcons.Algorithm):
    """Each process adds 1 to a shared count, `passages` times, under the lock of a subclass."""

    atomics = True
    passages = 2
    inside, outside = 3_000, 300
    """The ticks of other work in each passage, and after it."""

    def __init__(self, procs: int, layout: Layout) -> None:
        self.count = layout.add("COUNT", padded=True)[0]
        self.procs, self.own = procs, layout.add("OWN", procs, padded=True)

    def process(self, port: AlgorithmPort, seat: int) -> int:
        for _ in range(self.passages):
            self.acquire(port, seat)
            count = port.load(self.count) + 1
            port.store(self.count, count)
            pause(port, self.own[seat], self.inside)
            self.release(port, seat)
            pause(port, self.own[seat], self.outside)
        return count

    def holds(self, results: list[int]) -> bool:
        return max(results) == self.procs * self.passages


class TestAndSet(Locked):
    def __init__(self, procs: int, layout: Layout) -> None:
        super().__init__(procs, layout)
        self.held = layout.add("HELD", padded=True)[0]

    def acquire(self, port: AlgorithmPort, seat: int) -> None:
        port.wait_until(lambda: not port.swap(self.held, 1))

    def release(self, port: AlgorithmPort, seat: int) -> None:
        port.store(self.held, 0)


class TestAndTestAndSet(TestAndSet):
    def acquire(self, port: AlgorithmPort, seat: int) -> None:
        port.wait_until(lambda: not port.load(self.held))
        while port.swap(self.held, 1):
            port.wait_until(lambda: not port.load(self.held))


class Ticket(Locked):
    def __init__(self, procs: int, layout: Layout) -> None:
        super().__init__(procs, layout)
        self.next, self.serving = layout.add("NEXT", padded=True)[0], layout.add("SERVING", padded=True)[0]

    def acquire(self, port: AlgorithmPort, seat: int) -> None:
        ticket = port.fetch_add(self.next, 1)
        port.wait_until(lambda: port.load(self.serving) == ticket)

    def release(self, port: AlgorithmPort, seat: int) -> None:
        port.store(self.serving, port.load(self.serving) + 1)


class Mcs(Locked):
    def __init__(self, procs: int, layout: Layout) -> None:
        super().__init__(procs, layout)
        lock = examples.McsLock(procs, layout)
        self.acquire, self.release = lock.acquire, lock.release
