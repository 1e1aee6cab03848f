"""The coins that the race tosses when its leaders disagree.

The shared coin is Bracha and Rachman's: everyone votes at random until n² votes are in, and takes the
majority. Those votes usually stray from a tie by more than the adversary can hide by holding processes
back, so with constant probability all see one side. Agreement does not depend on the coin.
"""

import math

from shmcons.registers.layout import Layout
from shmcons.registers.port import Port

# VOTE[seat] is (round, flips, ones) in 13, 25 and 25 bits. The counts of all seats add up without a
# carry: past the quorum of n² <= 2^24, each seat casts at most one more batch.
COUNT_BITS = 25
COUNT_MASK = (1 << COUNT_BITS) - 1
TAG_SHIFT = 2 * COUNT_BITS
OVERTAKEN = 1 << 62


class Coin:
    """A private flip. To the checker, which follows every draw, this is any coin at all."""

    def toss(self, port: Port, round: int, seat: int) -> int:
        return port.below(2)


class SharedCoin(Coin):
    def __init__(self, procs: int, layout: Layout, ending: str = "") -> None:
        self.procs = procs
        self.votes = layout.add("VOTE" + ending, procs, stage="race").start
        self.batch = max(1, int(procs / math.log2(max(procs, 2))))

    def toss(self, port: Port, round: int, seat: int) -> int:
        return self.vote(port, round, seat)

    def vote(self, port: Port, round: int, seat: int) -> int:
        mine = port.load(self.votes + seat)  # a successor resumes its predecessor's count
        if mine >> TAG_SHIFT != round:
            mine = round << TAG_SHIFT
        counts = self.collect(port, round)
        while self.is_short(counts):
            mine = self.cast(port, mine, seat)
            counts = self.collect(port, round)
        if counts != OVERTAKEN:
            counts = self.collect(port, round)
        if counts == OVERTAKEN:
            return port.below(2)
        return 2 * (counts & COUNT_MASK) > counts >> COUNT_BITS

    def is_short(self, counts: int) -> int:
        return counts != OVERTAKEN and counts >> COUNT_BITS < self.procs * self.procs

    def cast(self, port: Port, mine: int, seat: int) -> int:
        """Add a batch of votes to our word."""
        for _ in range(self.batch):
            mine += COUNT_MASK + 1 + port.below(2)
            port.store(self.votes + seat, mine)
            port.fence()  # or a buffer hides more votes than a stop could; mutant coin-no-fence
        return mine

    def flips_in(self, word: int) -> int:
        return word >> COUNT_BITS & COUNT_MASK

    def collect(self, port: Port, round: int) -> int:
        """This round's (flips, ones) over all seats, or OVERTAKEN if a later round has replaced some."""
        counts = 0
        for seat in range(self.procs):
            word = port.load(self.votes + seat)
            if word >> TAG_SHIFT > round:
                return OVERTAKEN
            if word >> TAG_SHIFT == round:
                counts += word - (round << TAG_SHIFT)
        return counts
