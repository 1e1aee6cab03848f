"""The classic problems of blocking, on the layout's locks, semaphores and conditions."""

from typing import Any

import shmcons
from shmcons import AlgorithmPort, Condition, Layout


class Philosophers(shmcons.Algorithm):
    """Dijkstra, 1971: each needs two forks. All take the one with the lower number first."""

    def __init__(self, procs: int, layout: Layout) -> None:
        self.forks = [layout.lock(f"FORK{number}") for number in range(max(procs, 2))]

    def process(self, port: AlgorithmPort, seat: int) -> None:
        first, second = self.in_order(seat, (seat + 1) % len(self.forks))
        with self.forks[first].held(port), self.forks[second].held(port):
            self.eat(port, first, second)

    def in_order(self, left: int, right: int) -> tuple[int, int]:
        return min(left, right), max(left, right)

    def eat(self, port: AlgorithmPort, first: int, second: int) -> None:
        with port.critical(first), port.critical(second):
            pass


class PhilosophersLeftFirst(Philosophers):
    """Each can take the left fork, and then wait for ever for the right one."""

    def in_order(self, left: int, right: int) -> tuple[int, int]:
        return left, right


class BoundedBuffer(shmcons.Algorithm):
    """A monitor with room for one item. Seat 0 puts an item for each other seat, which gets one."""

    def __init__(self, procs: int, layout: Layout) -> None:
        self.procs, self.item = procs, layout.add("ITEM")  # 0 while the buffer is empty
        self.lock = layout.lock("LOCK")
        self.not_full, self.not_empty = self.conditions(layout)

    def conditions(self, layout: Layout) -> tuple[Condition, Condition]:
        return layout.condition("NOT_FULL", self.lock), layout.condition("NOT_EMPTY", self.lock)

    def process(self, port: AlgorithmPort, seat: int) -> int | None:
        if seat:
            return self.get(port)
        for item in range(1, self.procs):
            self.put(port, item)
        return None

    def put(self, port: AlgorithmPort, item: int) -> None:
        with self.lock.held(port):
            while port.load(self.item[0], "plain"):
                self.not_full.wait(port)
            port.store(self.item[0], item, "plain")
            self.not_empty.notify(port)

    def get(self, port: AlgorithmPort) -> int:
        with self.lock.held(port):
            item = self.wait_for_item(port)
            assert item, "the buffer is empty"
            port.store(self.item[0], 0, "plain")
            self.not_full.notify(port)
            return item

    def wait_for_item(self, port: AlgorithmPort) -> int:
        while not (item := port.load(self.item[0], "plain")):
            self.not_empty.wait(port)
        return item

    def holds(self, results: tuple[Any, ...]) -> bool:
        items = [item for item in results if item is not None]
        return len(set(items)) == len(items)


class BoundedBufferWithIf(BoundedBuffer):
    """It has `if` in place of `while`. Another consumer can take the item before the one that was woken."""

    def wait_for_item(self, port: AlgorithmPort) -> int:
        if not port.load(self.item[0], "plain"):
            self.not_empty.wait(port)
        return port.load(self.item[0], "plain")


class BoundedBufferOneCondition(BoundedBuffer):
    """All wait on one condition, so a consumer can wake another consumer in place of the producer."""

    def conditions(self, layout: Layout) -> tuple[Condition, Condition]:
        changed = layout.condition("CHANGED", self.lock)
        return changed, changed


class ReadersWriters(shmcons.Algorithm):
    """Courtois, Heymans and Parnas, 1971: the first reader in takes the room, and the last one out frees it.

    Every third seat writes, from seat 0. Readers can keep a writer out for ever.
    """

    def __init__(self, procs: int, layout: Layout) -> None:
        self.readers, self.lock = layout.add("READERS"), layout.lock("LOCK")
        self.room = layout.semaphore("ROOM", 1)
        self.must_reach = ["two readers"] if procs >= 3 else []

    def process(self, port: AlgorithmPort, seat: int) -> None:
        if seat % 3 == 0:
            self.room.acquire(port)
            with port.critical():
                pass
            self.room.release(port)
        else:
            self.begin_reading(port)
            with port.critical(shared=True):
                if port.load(self.readers[0]) > 1:
                    port.reach("two readers")
            self.end_reading(port)

    def begin_reading(self, port: AlgorithmPort) -> None:
        with self.lock.held(port):
            if self.count(port, +1) == 1:
                self.room.acquire(port)

    def end_reading(self, port: AlgorithmPort) -> None:
        with self.lock.held(port):
            if self.count(port, -1) == 0:
                self.room.release(port)

    def count(self, port: AlgorithmPort, change: int) -> int:
        readers = port.load(self.readers[0]) + change
        port.store(self.readers[0], readers)
        return readers


class ReadersWritersEarlyUnlock(ReadersWriters):
    """The first reader waits for the room outside the lock, so a second one walks in on the writer."""

    def begin_reading(self, port: AlgorithmPort) -> None:
        with self.lock.held(port):
            is_first = self.count(port, +1) == 1
        if is_first:
            self.room.acquire(port)
