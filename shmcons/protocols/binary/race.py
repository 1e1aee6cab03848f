"""Aspnes and Herlihy's race, in one single-writer word per seat.

Each process publishes a round and a preference, and adopts the leaders' preference if they have just one.
A leader decides once everyone who disagrees is two rounds behind: each of those must read the leaders
before it can draw level. A turn keeps nothing outside ROUND[seat], so a successor just carries on.
"""

from shmcons.errors import IncompleteError
from shmcons.protocols.binary.cells import EMPTY, UNDECIDED, ZERO, damaged
from shmcons.protocols.binary.coin import Coin
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port, Proposer

LAST_ROUND = (1 << 13) - 1  # the largest that the coin's tag can hold


class Race(Proposer):
    def __init__(
        self, procs: int, layout: Layout, coin: Coin, last_round: int = LAST_ROUND, ending: str = ""
    ) -> None:
        self.procs = procs
        self.rounds = layout.add("ROUND" + ending, procs, stage="race").start  # 4 * round + preference
        self.coin = coin
        self.last_round = last_round

    def decide(self, port: Port, bit: int, seat: int) -> int:
        self.enter(port, bit, seat)
        decision = UNDECIDED
        while decision == UNDECIDED:
            decision = self.turn(port, seat)
        return decision

    def enter(self, port: Port, bit: int, seat: int) -> int:
        if port.load(self.rounds + seat) == EMPTY:
            self.publish(port, seat, 1, ZERO + bit)
        return 0

    def turn(self, port: Port, seat: int) -> int:
        mine = self.standing(port, seat)
        round, preference = mine >> 2, mine & 3
        top, leaders_prefer = round, preference
        contested = False
        for other in range(self.procs):
            if other == seat:
                continue
            theirs = self.standing(port, other)
            if theirs & 3 != preference and theirs >> 2 > round - 2:
                contested = True
            if theirs >> 2 > top:
                top, leaders_prefer = theirs >> 2, theirs & 3
            elif theirs >> 2 == top and theirs & 3 != leaders_prefer:
                leaders_prefer = EMPTY
        if preference != EMPTY and top == round and not contested:
            return preference - ZERO
        if leaders_prefer != EMPTY:
            self.publish(port, seat, round + 1, leaders_prefer)
        elif preference != EMPTY:
            self.publish(port, seat, round, EMPTY)  # warn the others before switching
        elif top > round + 1:  # split leaders this far ahead: our round's shared coin has failed already
            self.publish(port, seat, round + 1, ZERO + port.below(2))
        else:
            self.publish(port, seat, round + 1, ZERO + self.coin.toss(port, round, seat))
        return UNDECIDED

    def standing(self, port: Port, seat: int) -> int:
        word = port.load(self.rounds + seat)
        if word < 0 or word >> 2 > self.last_round or word & 3 == 3:
            raise damaged("ROUND")
        return word

    def publish(self, port: Port, seat: int, round: int, preference: int) -> int:
        if round > self.last_round:
            self.give_up()
        port.store(self.rounds + seat, 4 * round + preference)
        port.fence()  # ROUND[seat] before the next turn's loads; mutant race-no-fence
        return 0

    def give_up(self) -> int:
        raise IncompleteError(f"the race has used all of its {self.last_round} rounds")
