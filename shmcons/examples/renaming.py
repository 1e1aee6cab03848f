"""The splitter, and the wait-free renaming that a grid of them gives."""

from typing import Any

import shmcons
from shmcons import AlgorithmPort, Layout

STOP, RIGHT, DOWN = "stop", "right", "down"


class Splitter(shmcons.Algorithm):
    """From Lamport's fast lock: at most one process stops, not all go right, and not all go down."""

    survives = ("kill", "stop")

    def __init__(self, procs: int, layout: Layout) -> None:
        self.last, self.door = layout.add("LAST", 1), layout.add("DOOR", 1)

    def process(self, port: AlgorithmPort, seat: int) -> Any:
        return self.split(port, seat, self.last[0], self.door[0])

    def split(self, port: AlgorithmPort, seat: int, last: int, door: int) -> str:
        self.publish(port, last, seat + 1)
        if port.load(door):
            return RIGHT
        self.publish(port, door, 1)
        return STOP if port.load(last) == seat + 1 else DOWN

    def publish(self, port: AlgorithmPort, address: int, word: int) -> None:
        port.store(address, word)
        port.fence()

    def holds(self, results: tuple[Any, ...]) -> bool:
        return results.count(STOP) <= 1 and set(results) not in ({RIGHT}, {DOWN})


class SplitterDoorFirst(Splitter):
    """It looks at the door before it leaves its name, so two can each find their own."""

    def split(self, port: AlgorithmPort, seat: int, last: int, door: int) -> str:
        if port.load(door):
            return RIGHT
        self.publish(port, last, seat + 1)
        self.publish(port, door, 1)
        return STOP if port.load(last) == seat + 1 else DOWN


class MoirAnderson(Splitter):
    """Moir and Anderson, 1995: walk a grid of splitters, and take the name of the one that stops you.

    Each splitter sends on fewer than came, so everyone stops within the first n diagonals.
    """

    most_procs = 2048

    def __init__(self, procs: int, layout: Layout) -> None:
        self.procs = procs
        self.last = layout.add("LAST", procs, procs, stage="splitters")
        self.door = layout.add("DOOR", procs, procs, stage="splitters")

    def process(self, port: AlgorithmPort, seat: int) -> int:
        row = column = 0
        while (way := self.split(port, seat, self.last[row, column], self.door[row, column])) != STOP:
            row, column = row + (way == DOWN), column + (way == RIGHT)
            if row + column == self.procs:  # each splitter works once, so one who comes back may fall off
                break
        diagonal = row + column
        return diagonal * (diagonal + 1) // 2 + row

    def holds(self, results: tuple[Any, ...]) -> bool:
        names = [name for name in results if name is not None]
        return len(set(names)) == len(names) and all(
            2 * name < self.procs * (self.procs + 1) for name in names
        )


class MoirAndersonWithoutFences(MoirAnderson):
    """Under TSO a process reads its own name from its buffer, so two can stop at one splitter."""

    def publish(self, port: AlgorithmPort, address: int, word: int) -> None:
        port.store(address, word)
