"""Locks as the textbooks print them. Each has its counterpart in Promela beside this file."""

import shmcons
from shmcons.examples import Bakery, McsLock, TicketLock

__all__ = ["Bakery", "FilterLock", "McsLock", "TicketLock", "TtasLock"]


class TtasLock(shmcons.Algorithm):
    atomics = True

    def __init__(self, procs, layout):
        self.held = layout.add("HELD", 1)[0]

    def process(self, port, seat):
        while port.load(self.held) or port.swap(self.held, 1):
            pass
        with port.critical():
            pass
        port.store(self.held, 0)


class FilterLock(shmcons.Algorithm):
    def __init__(self, procs, layout):
        self.procs, self.room, self.last = procs, layout.add("ROOM", procs), layout.add("LAST", procs)

    def process(self, port, seat):
        for room in range(1, self.procs):
            port.store(self.room[seat], room)
            port.store(self.last[room], seat)
            for other in set(range(self.procs)) - {seat}:
                while port.load(self.room[other]) >= room and port.load(self.last[room]) == seat:
                    pass
        with port.critical():
            pass
        port.store(self.room[seat], 0)
