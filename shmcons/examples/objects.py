"""Linearizable objects. Each has a sequential `spec`, and a `process` that tries a few operations.

Under TSO an operation that stores needs a fence before it returns, or a later one elsewhere can miss it.
"""

from collections import deque
from functools import partial
from typing import Any

import shmcons
from shmcons import AlgorithmPort, Layout

COUNTS = 16  # a real count wraps round too, only later; a search in which processes repeat needs it to

Values = tuple[int, ...]


class SequentialSnapshot:
    def __init__(self, procs: int) -> None:
        self.values = [0] * procs

    def update(self, seat: int, value: int) -> None:
        self.values[seat] = value

    def scan(self) -> Values:
        return tuple(self.values)


class Snapshot(shmcons.Algorithm):
    """Afek, Attiya, Dolev, Gafni, Merritt and Shavit, 1993: wait-free, because each update includes a scan.

    A scan that sees one process move twice can borrow that process's view. A register holds (count, value,
    view) in digits of 4 bits, which is what limits the number of processes.
    """

    survives = ("kill", "stop")
    most_procs = 14

    def __init__(self, procs: int, layout: Layout) -> None:
        self.procs, self.cells = procs, layout.add("CELL", procs)
        self.spec = partial(SequentialSnapshot, procs)

    def process(self, port: AlgorithmPort, seat: int) -> None:
        if seat == 0:
            port.perform("scan")
        else:
            port.perform("update", seat, 1)
            if seat == 1:
                port.perform("update", seat, 2)

    def update(self, port: AlgorithmPort, seat: int, component: int, value: int) -> None:
        view = self.scan(port, seat)
        count = self.digits(port.load(self.cells[component]))[0]
        digits = ((count + 1) % COUNTS, value, *view)
        port.store(self.cells[component], sum(digit << 4 * place for place, digit in enumerate(digits)))
        port.fence()

    def scan(self, port: AlgorithmPort, seat: int) -> Values:
        before, moved = self.collect(port), set[int]()
        while (now := self.collect(port)) != before:
            for other in range(self.procs):
                if now[other] != before[other]:
                    if other in moved:
                        return now[other][2:]
                    moved.add(other)
            before = now
        return tuple(cell[1] for cell in now)

    def collect(self, port: AlgorithmPort) -> list[Values]:
        return [self.digits(port.load(self.cells[seat])) for seat in range(self.procs)]

    def digits(self, word: int) -> Values:
        return tuple(word >> 4 * place & 15 for place in range(2 + self.procs))

    def describe_word(self, region: str, word: int) -> str:
        count, value, *view = self.digits(word)
        return f"value {value} (update {count}, view {view})" if word else "0"


class SnapshotSingleCollect(Snapshot):
    """One pass can see a later update and miss an earlier one. That takes three processes."""

    def scan(self, port: AlgorithmPort, seat: int) -> Values:
        return tuple(cell[1] for cell in self.collect(port))


class SequentialMax:
    largest = 0

    def write_max(self, value: int) -> None:
        self.largest = max(self.largest, value)

    def read_max(self) -> int:
        return self.largest


class MaxRegister(shmcons.Algorithm):
    """Aspnes, Attiya and Censor, 2009: a tree of switches, each set once its right half is in use."""

    spec = SequentialMax
    survives = ("kill", "stop", "restart")
    values = 4  # a power of two

    def __init__(self, procs: int, layout: Layout) -> None:
        self.switch = layout.add("SWITCH", self.values)  # as a heap: node k has the children 2k and 2k + 1

    def process(self, port: AlgorithmPort, seat: int) -> None:
        if seat % 3 != 1:
            port.perform("write_max", 3 if seat % 3 == 0 else 1)
        port.perform("read_max")

    def write_max(self, port: AlgorithmPort, seat: int, value: int) -> None:
        self.write(port, 1, self.values // 2, value)

    def write(self, port: AlgorithmPort, node: int, half: int, value: int) -> None:
        if half and value >= half:
            self.write_right(port, node, half, value)
        elif half and not port.load(self.switch[node]):
            self.write(port, 2 * node, half // 2, value)

    def write_right(self, port: AlgorithmPort, node: int, half: int, value: int) -> None:
        self.write(port, 2 * node + 1, half // 2, value - half)
        port.store(self.switch[node], 1)
        port.fence()

    def read_max(self, port: AlgorithmPort, seat: int) -> int:
        node = 1
        while node < self.values:
            node = 2 * node + port.load(self.switch[node])
        return node - self.values


class MaxRegisterSwitchFirst(MaxRegister):
    """It turns readers to the right before the value is there, so they find one that nobody wrote."""

    def write_right(self, port: AlgorithmPort, node: int, half: int, value: int) -> None:
        port.store(self.switch[node], 1)
        self.write(port, 2 * node + 1, half // 2, value - half)
        port.fence()


class SequentialPair:
    pair = (0, 0)

    def write(self, first: int, second: int) -> None:
        self.pair = first, second

    def read(self) -> tuple[int, int]:
        return self.pair


class Seqlock(shmcons.Algorithm):
    """One writer makes a count odd while it writes. A read needs an even, steady count."""

    spec = SequentialPair

    def __init__(self, procs: int, layout: Layout) -> None:
        self.count, self.data = layout.add("COUNT", 1), layout.add("DATA", 2)

    def process(self, port: AlgorithmPort, seat: int) -> None:
        for value in (1, 2):
            port.perform(*(("read",) if seat else ("write", value, value)))

    def write(self, port: AlgorithmPort, seat: int, first: int, second: int) -> None:
        count = port.load(self.count[0])
        port.store(self.count[0], count + 1)
        port.store(self.data[0], first)
        port.store(self.data[1], second)
        port.store(self.count[0], (count + 2) % COUNTS)
        port.fence()

    def read(self, port: AlgorithmPort, seat: int) -> Any:
        while (pair := self.try_to_read(port)) is None:
            pass
        return pair

    def try_to_read(self, port: AlgorithmPort) -> tuple[int, int] | None:
        if (count := port.load(self.count[0])) % 2:
            return None
        first = port.load(self.data[0])
        second = port.load(self.data[1])
        return (first, second) if port.load(self.count[0]) == count else None


class SeqlockWithoutRecheck(Seqlock):
    """It does not look at the count again, so a write that begins meanwhile tears the pair."""

    def try_to_read(self, port: AlgorithmPort) -> tuple[int, int] | None:
        return None if port.load(self.count[0]) % 2 else (port.load(self.data[0]), port.load(self.data[1]))


class SequentialQueue:
    def __init__(self) -> None:
        self.items: deque[int] = deque()

    def put(self, item: int) -> bool:
        if len(self.items) == RingBuffer.capacity:
            return False
        self.items.append(item)
        return True

    def get(self) -> int | None:
        return self.items.popleft() if self.items else None


class RingBuffer(shmcons.Algorithm):
    """Lamport, 1983: a wait-free queue for one producer, who owns TAIL, and one consumer, who owns HEAD."""

    spec = SequentialQueue
    survives = ("kill", "stop", "restart")
    most_procs = capacity = 2

    def __init__(self, procs: int, layout: Layout) -> None:
        self.head, self.tail = layout.add("HEAD", 1), layout.add("TAIL", 1)
        self.slots = layout.add("SLOT", self.capacity)

    def process(self, port: AlgorithmPort, seat: int) -> None:
        for item in range(1, self.capacity + 2):  # enough to fill it, and to wrap round
            port.perform(*(("get",) if seat else ("put", item)))

    def put(self, port: AlgorithmPort, seat: int, item: int) -> bool:
        tail = port.load(self.tail[0])
        if (tail - port.load(self.head[0])) % COUNTS == self.capacity:
            return False
        self.append(port, tail, item)
        port.fence()
        return True

    def append(self, port: AlgorithmPort, tail: int, item: int) -> None:
        port.store(self.slots[tail % self.capacity], item)
        port.store(self.tail[0], (tail + 1) % COUNTS)

    def get(self, port: AlgorithmPort, seat: int) -> int | None:
        head = port.load(self.head[0])
        if head == port.load(self.tail[0]):
            return None
        item = port.load(self.slots[head % self.capacity])
        port.store(self.head[0], (head + 1) % COUNTS)
        port.fence()
        return item


class RingBufferTailFirst(RingBuffer):
    """It announces an item before the item is in its slot."""

    def append(self, port: AlgorithmPort, tail: int, item: int) -> None:
        port.store(self.tail[0], (tail + 1) % COUNTS)
        port.store(self.slots[tail % self.capacity], item)
