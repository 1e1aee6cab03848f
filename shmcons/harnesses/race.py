"""The race, with any coin at all and a bound on rounds; and its shared coin."""

from collections.abc import Hashable, Sequence

from shmcons.algorithms.base import Standing
from shmcons.algorithms.port import AlgorithmPort
from shmcons.checker.callbacks import CallbackProposer
from shmcons.harnesses.common import EACH_BIT_WINS, Part, Racing, beforehand, consensus
from shmcons.protocols.binary.cells import UNDECIDED
from shmcons.protocols.binary.coin import Coin, SharedCoin
from shmcons.protocols.binary.race import Race
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port

_HANDED_OVER = 100  # plus the bit: no protocol returns this of its own accord


class BoundedRace(Part):
    """The production race. Its loop is in Python, where the checker sees that a turn leaves nothing."""

    def __init__(self, procs: int, layout: Layout, rounds: int) -> None:
        self.race = Race(procs, layout, Coin(), rounds)
        self.sometimes = {**EACH_BIT_WINS, "the last round is reached": self.is_in_last_round}

    def inputs(self, seat: int, successor: bool) -> Sequence[Hashable]:
        return 0, 1

    def process(self, port: AlgorithmPort, seat: int) -> int:
        return self.decide(port.raw, port.input, seat)

    def decide(self, port: Port, bit: int, seat: int) -> int:
        self.race.enter(port, bit, seat)
        while (decision := self.race.turn(port, seat)) == UNDECIDED:
            pass
        return decision

    def judge(self, standing: Standing) -> str | None:
        return consensus(standing)

    def is_in_last_round(self, standing: Standing) -> bool:
        return standing.words[self.race.rounds] >> 2 == self.race.last_round


class BeforeTheRace(Part):
    """A protocol that hands over to the race. With no `race_rounds`, a process stops as it would enter."""

    def __init__(self, procs: int, layout: Layout, race_rounds: int) -> None:
        self.race = BoundedRace(procs, layout, race_rounds) if race_rounds else None
        self.backup = CallbackProposer(lambda port, bit, seat: _HANDED_OVER + bit)
        self.sometimes = {**EACH_BIT_WINS, "the race is entered": self.has_raced}

    def inputs(self, seat: int, successor: bool) -> Sequence[Hashable]:
        return 0, 1

    def follow(self, port: Port, returned: int, seat: int) -> Hashable:
        """What comes after the protocol in front has returned."""
        if returned < _HANDED_OVER:
            return returned
        bit = returned - _HANDED_OVER
        return Racing(bit) if self.race is None else self.race.decide(port, bit, seat)

    def judge(self, standing: Standing) -> str | None:
        return consensus(standing)

    def has_raced(self, standing: Standing) -> bool:
        if self.race is None:
            return any(isinstance(result, Racing) for result in standing.returned)
        return self.race.is_in_last_round(standing)


class Voting(Part):
    """Past the quorum, each seat casts at most one batch. The coin's odds and its word both need that.

    The search starts with `batches` from each seat already cast.
    """

    def __init__(self, procs: int, layout: Layout, batches: int) -> None:
        self.coin, self.procs, self.quorum = SharedCoin(procs, layout), procs, procs * procs
        self.first_words = [0] * procs
        with beforehand(layout) as port:
            for seat in list(range(procs)) * batches:
                self.first_words[seat] = self.coin.cast(port, self.first_words[seat], seat)
        self.most = self.quorum - (procs - 1) * batches * self.coin.batch  # any collect then ends the loop
        self.sometimes = {
            "votes are cast past the quorum": lambda standing: self.cast(standing) > self.quorum
        }

    def process(self, port: AlgorithmPort, seat: int) -> None:
        """The loop of `SharedCoin.vote`."""
        coin, mine = self.coin, self.first_words[seat]
        while coin.flips_in(mine) < self.most and coin.is_short(coin.collect(port.raw, 0)):
            mine = coin.cast(port.raw, mine, seat)

    def cast(self, standing: Standing) -> int:
        return sum(map(self.coin.flips_in, standing.words))

    def judge(self, standing: Standing) -> str | None:
        if self.cast(standing) >= self.quorum + self.procs * self.coin.batch:
            return f"{self.cast(standing)} votes were cast, where the quorum is {self.quorum}"
        return None
