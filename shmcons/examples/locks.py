"""Mutual exclusion from loads and stores. Each lock has the fences that x86-TSO needs."""

import shmcons
from shmcons import AlgorithmPort, Layout


class Peterson(shmcons.Algorithm):
    """Peterson, 1981: raise your flag, give way, and wait while the other wants in and has the right."""

    most_procs = 2

    def __init__(self, procs: int, layout: Layout) -> None:
        self.flag, self.turn = layout.add("FLAG", 2), layout.add("TURN", 1)

    def process(self, port: AlgorithmPort, seat: int) -> None:
        self.announce(port, seat)
        while port.load(self.flag[1 - seat]) and port.load(self.turn[0]) != seat:
            pass
        with port.critical():
            pass
        port.store(self.flag[seat], 0)

    def announce(self, port: AlgorithmPort, seat: int) -> None:
        port.store(self.flag[seat], 1)
        port.store(self.turn[0], 1 - seat)
        port.fence()


class PetersonWithoutFence(Peterson):
    """As the textbooks print it. Under TSO both flags can still be in their buffers when they are read."""

    def announce(self, port: AlgorithmPort, seat: int) -> None:
        port.store(self.flag[seat], 1)
        port.store(self.turn[0], 1 - seat)


class Dekker(shmcons.Algorithm):
    """Dekker, in Dijkstra, 1965: on a collision, the one whose turn it is not backs off."""

    most_procs = 2

    def __init__(self, procs: int, layout: Layout) -> None:
        self.flag, self.turn = layout.add("FLAG", 2), layout.add("TURN", 1)

    def process(self, port: AlgorithmPort, seat: int) -> None:
        port.store(self.flag[seat], 1)
        port.fence()
        while port.load(self.flag[1 - seat]):
            if port.load(self.turn[0]) != seat:
                port.store(self.flag[seat], 0)
                self.wait_for_turn(port, seat)
                port.store(self.flag[seat], 1)
                port.fence()
        with port.critical():
            pass
        self.pass_turn(port, seat)
        port.store(self.flag[seat], 0)

    def wait_for_turn(self, port: AlgorithmPort, seat: int) -> None:
        while port.load(self.turn[0]) != seat:
            pass

    def pass_turn(self, port: AlgorithmPort, seat: int) -> None:
        port.store(self.turn[0], 1 - seat)


class DekkerWithoutTurns(Dekker):
    """The turn stays with seat 0, so seat 1 backs off once and then waits for ever."""

    def wait_for_turn(self, port: AlgorithmPort, seat: int) -> None:
        """The same spin as a wait, so that a run, and not only a search, can call it a deadlock."""
        port.wait_until(lambda: port.load(self.turn[0]) == seat)

    def pass_turn(self, port: AlgorithmPort, seat: int) -> None:
        pass


class Bakery(shmcons.Algorithm):
    """Lamport, 1974: take a ticket above all that you see, and wait for those with lower ones."""

    def __init__(self, procs: int, layout: Layout) -> None:
        self.procs = procs
        self.choosing, self.ticket = layout.add("CHOOSING", procs), layout.add("TICKET", procs)
        self.typical_steps = 3 * procs + 4

    def process(self, port: AlgorithmPort, seat: int) -> None:
        port.store(self.choosing[seat], 1)
        port.fence()
        ticket = 1 + max(port.load(self.ticket[other]) for other in range(self.procs))
        if ticket > 2 * self.procs:  # tickets have no bound if processes come back
            raise shmcons.IncompleteError("the tickets have run out")
        port.store(self.ticket[seat], ticket)
        port.store(self.choosing[seat], 0)
        port.fence()
        for other in range(self.procs):
            if other != seat:
                self.wait_for(port, other, (ticket, seat))
        with port.critical():
            pass
        port.store(self.ticket[seat], 0)

    def wait_for(self, port: AlgorithmPort, other: int, place: tuple[int, int]) -> None:
        while port.load(self.choosing[other]):
            pass
        self.wait_for_ticket(port, other, place)

    def wait_for_ticket(self, port: AlgorithmPort, other: int, place: tuple[int, int]) -> None:
        while (theirs := port.load(self.ticket[other])) and (theirs, other) < place:
            pass


class BakeryWithoutChoosing(Bakery):
    """It overlooks a process that has read the tickets and has yet to show its own."""

    def wait_for(self, port: AlgorithmPort, other: int, place: tuple[int, int]) -> None:
        self.wait_for_ticket(port, other, place)


class FastLock(shmcons.Algorithm):
    """Lamport, 1987: seven accesses when nobody contends. It never deadlocks, but it can starve a process."""

    def __init__(self, procs: int, layout: Layout) -> None:
        self.procs = procs
        self.busy, self.x, self.y = layout.add("B", procs), layout.add("X", 1), layout.add("Y", 1)

    def process(self, port: AlgorithmPort, seat: int) -> None:
        while not self.try_to_enter(port, seat):
            while port.load(self.y[0]):
                pass
        with port.critical():
            pass
        port.store(self.y[0], 0)
        port.store(self.busy[seat], 0)

    def try_to_enter(self, port: AlgorithmPort, seat: int) -> bool:
        port.store(self.busy[seat], 1)
        port.store(self.x[0], seat + 1)
        port.fence()
        if port.load(self.y[0]):
            port.store(self.busy[seat], 0)
            return False
        port.store(self.y[0], seat + 1)
        port.fence()
        if port.load(self.x[0]) == seat + 1:
            return True
        port.store(self.busy[seat], 0)
        self.wait_for_contenders(port)
        return port.load(self.y[0]) == seat + 1

    def wait_for_contenders(self, port: AlgorithmPort) -> None:
        for other in range(self.procs):
            while port.load(self.busy[other]):
                pass


class FastLockWithoutWaiting(FastLock):
    """On the slow path it trusts Y before everyone who may yet write it has done so."""

    def wait_for_contenders(self, port: AlgorithmPort) -> None:
        pass
