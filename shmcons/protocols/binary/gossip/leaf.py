"""An adopt-commit object for many values, over Aspnes and Ellen's conflict detector.

Each value has its own order of k marks, so k marks serve k! values. A caller claims them in that order, and
gives up at one that holds another value. Two values take some pair of marks in opposite orders, and whoever
found one of the pair empty had already filled the other. So at most one value ever passes all the marks.

A caller that passes stores PROPOSAL and then loads CONFLICT. One that gives up does the reverse. So if the
first commits, the second finds its value.
"""

from shmcons.protocols.binary.cells import EMPTY, ZERO, damaged, span_of
from shmcons.registers.port import Port


class Leaf:
    """Its words are the marks, then CONFLICT, then PROPOSAL."""

    def __init__(self, values: int) -> None:
        self.values = values
        self.committed = span_of(values)
        self.marks, orders = 1, 1
        while orders < values:
            self.marks += 1
            orders *= self.marks
        self.words = self.marks + 2

    def verdict(self, port: Port, first: int, value: int) -> int:
        conflict, proposal = first + self.marks, first + self.marks + 1
        if self.passes(port, first, value):
            port.store(proposal, ZERO + value)
            port.fence()  # PROPOSAL before the load of CONFLICT; mutant leaf-no-proposal-fence
            return value + self.committed * (port.load(conflict) == EMPTY)
        port.store(conflict, 1)
        port.fence()  # CONFLICT before the load of PROPOSAL; mutant leaf-no-conflict-fence
        proposed = port.load(proposal)
        if not EMPTY <= proposed < ZERO + self.values:
            raise damaged("LEAF")
        return value if proposed == EMPTY else proposed - ZERO

    def passes(self, port: Port, first: int, value: int) -> int:
        """The digits of `value`, in the factorial base, pick each mark from those that are left."""
        digits, taken = value, 0
        for left in range(self.marks, 0, -1):
            mark = self.untaken(taken, digits % left)
            digits //= left
            taken |= 1 << mark
            claim = port.load(first + mark)
            if claim == EMPTY:
                port.store(first + mark, ZERO + value)
                port.fence()  # this mark before the load of the next; mutant leaf-no-mark-fence
            elif claim != ZERO + value:
                return False
        return True

    def untaken(self, taken: int, skips: int) -> int:
        """The place of a 0 among the bits of `taken`, after `skips` other 0s."""
        place = 0
        while skips > 0 or taken >> place & 1:
            skips -= 1 - (taken >> place & 1)
            place += 1
        return place
