"""The race, with any coin at all and a bound on rounds; and its shared coin."""

from array import array
from collections.abc import Callable, Hashable

from shmcons.checker.graph import call
from shmcons.checker.relay import RelayProposer
from shmcons.checker.system import CUT_OFF, Role, Standing, System
from shmcons.errors import IncompleteError
from shmcons.proofs.scenario import ANY, EACH_BIT_WINS, Racing, Scenario, consensus
from shmcons.protocols.binary.cells import UNDECIDED
from shmcons.protocols.binary.coin import Coin, SharedCoin
from shmcons.protocols.binary.race import Race
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port

_HANDED_OVER = 100  # plus the bit: no protocol returns this of its own accord


class BoundedRace:
    """The production race, a turn at a time. A process that runs out of rounds stops."""

    def __init__(self, procs: int, layout: Layout, rounds: int) -> None:
        self.race = Race(procs, layout, Coin(), rounds)

    def enter(self, port: Port, bit: int, seat: int) -> Hashable:
        self.race.enter(port, bit, seat)
        return call(self.turn, seat)

    def turn(self, port: Port, seat: int) -> Hashable:
        try:
            decision = self.race.turn(port, seat)
        except IncompleteError:
            return CUT_OFF
        return call(self.turn, seat) if decision == UNDECIDED else decision

    def is_in_last_round(self, standing: Standing) -> bool:
        return standing.words[self.race.rounds] >> 2 == self.race.last_round


class HandOver:
    """Takes the race's place behind another protocol. With no `race`, a process stops as it would enter."""

    def __init__(self, race: BoundedRace | None) -> None:
        self.race = race
        self.backup = RelayProposer(lambda port, bit, seat: _HANDED_OVER + bit)

    def follow(self, returned: int, seat: int) -> Hashable:
        """What to do once the protocol in front has returned."""
        if returned < _HANDED_OVER:
            return returned
        bit = returned - _HANDED_OVER
        return Racing(bit) if self.race is None else call(self.race.enter, bit, seat)

    def happened(self, standing: Standing) -> bool:
        if self.race is None:
            return any(isinstance(result, Racing) for result in standing.returned)
        return self.race.is_in_last_round(standing)


def proposers(procs: int, propose: Callable[[Port, int, int], Hashable]) -> list[list[Role]]:
    return [
        [Role(call(propose, bit, seat), f"proposes {bit}", bit) for bit in (0, 1)] for seat in range(procs)
    ]


def race(procs: int, rounds: int) -> Scenario:
    layout = Layout()
    bounded = BoundedRace(procs, layout, rounds)
    system = System(proposers(procs, bounded.enter), (0,) * layout.words, restarts=ANY)
    sometimes = {**EACH_BIT_WINS, "the last round is reached": bounded.is_in_last_round}
    return Scenario(system, layout.regions, consensus, sometimes)


def coin(procs: int, batches: int) -> Scenario:
    """Past the quorum, each seat casts at most one batch. The coin's odds and its word both need that.

    The search starts with `batches` from each seat already cast.
    """
    layout = Layout()
    shared = SharedCoin(procs, layout)
    quorum, words = procs * procs, array("Q", [0] * procs)
    for seat in list(range(procs)) * batches:
        shared.cast(Port(words), words[seat], seat)
    most = quorum - (procs - 1) * batches * shared.batch  # of our own: any collect then ends the loop

    def cast(standing: Standing) -> int:
        return sum(shared.flips_in(word) for word in standing.words)

    def judge(standing: Standing) -> str | None:
        if cast(standing) >= quorum + procs * shared.batch:
            return f"{cast(standing)} votes were cast, where the quorum is {quorum}"
        return None

    def vote(port: Port, mine: int, seat: int) -> Hashable:
        """The loop of `SharedCoin.vote`, a batch at a time."""
        if shared.flips_in(mine) < most and shared.is_short(shared.collect(port, 0)):
            return call(vote, shared.cast(port, mine, seat), seat)
        return None

    seats = [[Role(call(vote, words[seat], seat), "votes")] for seat in range(procs)]
    sometimes = {"votes are cast past the quorum": lambda standing: cast(standing) > quorum}
    return Scenario(System(seats, tuple(words)), layout.regions, judge, sometimes)
