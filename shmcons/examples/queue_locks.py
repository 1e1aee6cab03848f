"""First-come, first-served locks from read-modify-writes, with the orders that C11 needs."""

import shmcons
from shmcons import AlgorithmPort, Layout


class TicketLock(shmcons.Algorithm):
    """Take the next ticket, and wait until it is served. All who wait spin on one register.

    Tickets count modulo the number of processes, so they do not grow however often the lock is taken.
    """

    atomics = True
    typical_steps = 4

    def __init__(self, procs: int, layout: Layout) -> None:
        self.procs = procs
        self.next, self.serving = layout.add("NEXT", 1, padded=True), layout.add("SERVING", 1, padded=True)

    def process(self, port: AlgorithmPort, seat: int) -> None:
        ticket = self.take_ticket(port)
        while port.load(self.serving[0], order="acquire") != ticket:
            pass
        with port.critical():
            pass
        port.store(self.serving[0], (ticket + 1) % self.procs, order="release")

    def take_ticket(self, port: AlgorithmPort) -> int:
        ticket = port.fetch_add(self.next[0], 1) % self.procs
        if ticket == self.procs - 1:
            port.fetch_add(self.next[0], -self.procs)
        return ticket


class TicketLockByLoadAndStore(TicketLock):
    """Taking a ticket is two steps, so two processes can get the same one."""

    def take_ticket(self, port: AlgorithmPort) -> int:
        ticket = port.load(self.next[0])
        port.store(self.next[0], (ticket + 1) % self.procs)
        return ticket


class McsLock(shmcons.Algorithm):
    """Mellor-Crummey and Scott, 1991: join a queue, and spin on a register of your own.

    A seat's node is known by the seat plus 1, so that 0 is no node.
    """

    atomics = True
    typical_steps = 8

    def __init__(self, procs: int, layout: Layout) -> None:
        self.tail = layout.add("TAIL", 1, padded=True)
        self.next = layout.add("NEXT", procs, padded=True)
        self.locked = layout.add("LOCKED", procs, padded=True)

    def process(self, port: AlgorithmPort, seat: int) -> None:
        self.acquire(port, seat)
        with port.critical():
            pass
        self.release(port, seat)

    def acquire(self, port: AlgorithmPort, seat: int) -> None:
        port.store(self.next[seat], 0)
        if predecessor := port.swap(self.tail[0], seat + 1):
            port.store(self.locked[seat], 1)
            port.store(self.next[predecessor - 1], seat + 1, order="release")
            while port.load(self.locked[seat], order="acquire"):
                pass

    def release(self, port: AlgorithmPort, seat: int) -> None:
        if not port.load(self.next[seat]):
            if port.compare_and_swap(self.tail[0], seat + 1, 0) == seat + 1:
                return
            while not port.load(self.next[seat]):
                pass
        successor = port.load(self.next[seat], order="acquire")
        port.store(self.locked[successor - 1], 0, order="release")


class McsLockWithoutWaiting(McsLock):
    """It leaves without waiting for a successor that has joined the queue and has yet to link itself."""

    def release(self, port: AlgorithmPort, seat: int) -> None:
        if successor := port.load(self.next[seat], order="acquire"):
            port.store(self.locked[successor - 1], 0, order="release")
        else:
            port.compare_and_swap(self.tail[0], seat + 1, 0)
