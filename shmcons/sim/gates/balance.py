"""The gate `balance`: it keeps aumann-bender's votes split, for as long as it guesses every coin."""

from functools import cache
from math import comb

from shmcons.protocols.binary.cells import EMPTY, ONE, ZERO
from shmcons.protocols.binary.roles import COINS, VOTES
from shmcons.sim.gates.gate import Gate, Setting
from shmcons.sim.gates.gated import Gated
from shmcons.sim.scheduler import SeesValues


class Balance(Gate):
    """It knows the inputs and what each process has read, so if each coin is `guess` it knows every vote.

    It steers each array to the share of 1s that keeps the next one split, and the last to a half. A voter
    that takes the array more than `slack` cells from there is held, so that others fill the cells that it
    would have. One wrong guess makes the votes unanimous.
    """

    guess = Setting(0, 0, 1)
    slack = Setting(3, 0, 50)
    one_at_a_time = True

    def start(self) -> None:
        (self.votes,) = self.regions(VOTES, "arrays of votes to steer")
        self.arrays, self.width = self.votes.shape
        self.watch(self.votes, self.STORES)
        self.array, self.sample = -1, 12  # the sample is a guess until it has watched one
        self.cast = [EMPTY] * self.procs  # each seat's latest vote

    def stops(self, seat: int, address: int) -> bool:
        array = (address - self.votes.start) // self.width
        self.public.labels[seat] = vote = self.cast[seat] = self.vote_of(seat, array)
        if array > self.array:
            self.open_array(array)
        if array < self.array:
            return False
        old = self.public.marks[address]
        self.excess += (vote == ONE) - (self.goal if old == EMPTY else old == ONE)
        if abs(self.excess) <= self.slack or (self.excess > 0) != (vote == ONE):
            return False
        oldest = next(iter(self.held), None)
        if oldest is not None and self.cast[oldest] != vote:  # holding both sides would waste the budget
            self.release(oldest)
        return True

    def give_way(self) -> None:
        self.release(*list(self.held)[:1])

    def open_array(self, array: int) -> None:
        self.release(*self.held)
        self.array, self.excess, self.goal = array, 0.0, 0.5
        filled = 1.0  # the share of its cells that the phase will fill, going by the phases before
        if array:
            earlier = self.public.marks[self.votes.start : self.votes[array, 0]]
            filled = round(1 - earlier.count(EMPTY) / len(earlier), 2)
        for later in range(self.arrays - 1, array, -1):
            self.goal = _share_that_yields(round(self.goal, 2), self.coin(later), self.sample, filled)

    def coin(self, array: int) -> int:
        return self.guess

    def vote_of(self, seat: int, array: int) -> int:
        if array == 0:
            return ZERO + self.view.inputs[seat]
        first = self.votes[array - 1, 0]
        sample = [mark for address, mark in self.public.reads(seat) if first <= address < first + self.width]
        if not sample:  # a further store of the same vote
            return self.cast[seat]
        self.sample = len(sample)
        return self.judge(seat, sample)

    def judge(self, seat: int, sample: list[int]) -> int:
        return ZERO + (3 * sample.count(ONE) > (1 + self.guess) * (len(sample) - sample.count(EMPTY)))


class _Seeing(Balance):
    def __init__(self, scheduler: SeesValues) -> None:
        super().__init__()
        self.name, self.scheduler = "omniscient", scheduler

    def coin(self, array: int) -> int:
        (copies,) = self.regions(COINS, "coins")
        first = copies[array - 1, 0]
        sample = list(self.scheduler.memory[first : first + min(copies.shape[1], 64)])
        return sample.count(ONE) > sample.count(ZERO)

    def judge(self, seat: int, sample: list[int]) -> int:
        return self.scheduler.word[seat]


class Omniscient(Gated, SeesValues):
    """Balance, except that it sees what is stored. It knows the coins and the votes, and needs no guess."""

    def __init__(self) -> None:
        super().__init__([_Seeing(self)])


@cache
def _share_that_yields(wanted: float, coin: int, sample: int, share_filled: float) -> float:
    """The share of 1s in an array from which a vote is 1 with probability `wanted`."""
    low, high = 0.0, 1.0
    for _ in range(10):
        share = (low + high) / 2
        chance = sum(
            _binomial(sample, filled, share_filled) * _binomial(filled, ones, share)
            for filled in range(1, sample + 1)
            for ones in range((1 + coin) * filled // 3 + 1, filled + 1)
        )
        low, high = (share, high) if chance < wanted else (low, share)
    return (low + high) / 2


def _binomial(trials: int, successes: int, chance: float) -> float:
    return comb(trials, successes) * chance**successes * (1 - chance) ** (trials - successes)
