"""The handshake between the champion's value and those who give up, on a cache line for each group of seats.

An announcer stores a group's FIRST and then loads its CONTESTED. One who gives up does the reverse. So if the
announcer finds no contest, the group is *clear*: whoever in it ever gives up will find the champion's value.

The two finalists announce that one value from opposite ends. Each marks how far it has found the groups
clear, so the other can stop there. Neither waits: one that is alone goes all the way. A notice with both
ends' marks shows that every group is clear. So in the end each finalist adds the other's mark to its notices,
and then a caller whose winner has stalled finds the decision there, and needs no slow path.
"""

from shmcons.protocols.binary.cells import EMPTY, damaged
from shmcons.protocols.binary.roles import NOTICES
from shmcons.protocols.binary.tournament.words import CLEAR, CONTESTED, FIRST, SET, VALUE
from shmcons.registers.layout import LINE_WORDS, Layout
from shmcons.registers.port import Port


class Notices:
    def __init__(self, procs: int, layout: Layout, values: int, group: int) -> None:
        self.values, self.group, self.groups = values, group, (procs + group - 1) // group
        self.start = layout.add("NOTICE", self.groups, LINE_WORDS, stage="notices", role=NOTICES).start

    def announce(self, port: Port, value: int, side: int) -> int:
        """Whether every group is clear. Only the champion's value may ever be announced."""
        cleared = 0
        while cleared < self.groups and port.load(self.from_end(side, cleared) + CLEAR + 1 - side) == EMPTY:
            words = self.from_end(side, cleared)
            port.store(words + FIRST, VALUE + value)
            port.fence()  # FIRST before the load of CONTESTED; mutant notice-no-first-fence
            if port.load(words + CONTESTED) != EMPTY:
                return False
            port.store(words + CLEAR + side, SET)
            cleared += 1
        for group in range(cleared):  # these are still in our cache
            port.store(self.from_end(side, group) + CLEAR + 1 - side, SET)
        return True

    def decision(self, port: Port, seat: int) -> int:
        """VALUE + the champion's value, if the seat's notice shows every group clear; or else EMPTY."""
        words = self.from_end(0, seat // self.group)
        if port.load(words + CLEAR) == EMPTY or port.load(words + CLEAR + 1) == EMPTY:
            return EMPTY
        return self.first(port, words)

    def contest(self, port: Port, value: int, seat: int) -> int:
        """What a caller that gives up must propose on the slow path, in place of its own `value`."""
        words = self.from_end(0, seat // self.group)
        port.store(words + CONTESTED, SET)
        port.fence()  # CONTESTED before the load of FIRST; mutant notice-no-contested-fence
        first = self.first(port, words)
        return value if first == EMPTY else first - VALUE

    def first(self, port: Port, words: int) -> int:
        word = port.load(words + FIRST)
        if word != EMPTY and not VALUE <= word < VALUE + self.values:
            raise damaged("NOTICE")
        return word

    def from_end(self, side: int, group: int) -> int:
        """Where a notice begins, if the groups are counted from this side's end."""
        return self.start + LINE_WORDS * (group if side == 0 else self.groups - 1 - group)
