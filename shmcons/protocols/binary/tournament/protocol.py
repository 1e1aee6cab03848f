"""A call of tournament: up a tree of matches, announcing the champion's value, and back down the tree.

A loser waits for the decision, but only for `patience` tries in its whole call. Then it gives up and, unless
its group's notice has the decision, takes the *slow path*, a wait-free protocol. Nobody depends on anybody.

There is at most one champion, so at most one value is announced. It is decided at once only if every group is
clear, and then all who ever take the slow path propose it there, where validity leaves no other. Otherwise
every decision comes from the slow path. Nothing in this depends on the patience.
"""

from collections.abc import Callable

from shmcons.protocols.binary.cells import EMPTY
from shmcons.protocols.binary.tournament.matches import Matches
from shmcons.protocols.binary.tournament.notices import Notices
from shmcons.protocols.binary.tournament.words import FINAL, UNSETTLED, VALUE, WON
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port, Proposer


class Tournament(Proposer):
    """It must be laid out first, so that its registers begin on a cache line."""

    def __init__(
        self, procs: int, layout: Layout, constants: dict[str, int], lay_out_slow_path: Callable[[], Proposer]
    ) -> None:
        self.patience = constants["tournament_patience"]
        self.matches = Matches(procs, layout, constants["gossip_values"])
        self.notices = Notices(procs, layout, constants["gossip_values"], constants["tournament_group"])
        self.slow_path = lay_out_slow_path()

    def decide(self, port: Port, value: int, seat: int) -> int:
        leaf, wins, tries_left = self.matches.leaves + seat, 0, self.patience
        while True:
            place = leaf >> wins
            outcome = self.matches.enter(port, place)
            while outcome == UNSETTLED and tries_left > 0:
                outcome = self.matches.try_again(port, place)
                tries_left -= 1
            if outcome != WON or place >> 1 == FINAL:
                break
            wins += 1
        decision = self.conclude(port, place, outcome, value, seat)
        for height in range(wins, 0, -1):  # the highest loser first, since the most wait behind it
            self.matches.post(port, leaf >> height, decision)
        return decision

    def conclude(self, port: Port, place: int, outcome: int, value: int, seat: int) -> int:
        """For a caller that climbs no further. The final's result is only the champion's value."""
        if outcome == WON:
            self.matches.post(port, FINAL, value)
        elif outcome >= VALUE:
            value = outcome - VALUE
            if place >> 1 != FINAL:
                return value
        else:
            return self.give_up(port, value, seat)
        all_clear = self.notices.announce(port, value, place & 1)
        return value if all_clear else self.decide_slowly(port, value, seat)

    def give_up(self, port: Port, value: int, seat: int) -> int:
        decided = self.notices.decision(port, seat)
        if decided != EMPTY:
            return decided - VALUE
        return self.decide_slowly(port, self.notices.contest(port, value, seat), seat)

    def decide_slowly(self, port: Port, value: int, seat: int) -> int:
        port.note_fallback()
        return self.slow_path.decide(port, value, seat)
