"""The strongest value-oblivious attack on the coins and the convergence that we know.

The scheduler knows the inputs and sees every address, so if it guesses the coins it can work out each vote.
It guesses that all are 0, and makes that likelier by leaving holes in the coins' butterflies. It then steers
each array of votes to the share of 1s that keeps the next one split: a vote that would take the array away
from that share is held, until it would bring it back. If every guess is right, the last array is split and
there is no witness. One wrong guess makes the votes unanimous. Everywhere else it is plain `hold`.
"""

from functools import cache
from math import comb

from shmcons.protocols.binary.cells import EMPTY, ONE, ZERO
from shmcons.protocols.binary.roles import COINS, VOTES
from shmcons.sim.hold import Hold
from shmcons.sim.scheduler import LOAD, STORE, SeesValues

_TOLERANCE = 4  # cells by which an array may miss its share
_FILLED = 0.9  # the share of an array's cells that a phase fills, roughly
_USUAL_SAMPLE = 12  # until it has watched one being taken


class Balance(Hold):
    def start(self) -> None:
        super().start()
        self.regions = {region.role: region for region in self.view.regions}
        votes = self.regions.get(VOTES)
        self.warning = None if votes else "this protocol has no arrays of votes to steer, so it ran as hold"
        self.votes = range(votes.start, votes.stop) if votes else range(0)
        self.arrays, self.width = votes.shape if votes else (0, 1)
        self.believed = dict.fromkeys(self.votes, EMPTY)
        self.filled, self.ones = [0] * self.arrays, [0] * self.arrays
        self.samples: list[list[int]] = [[] for _ in self.view.kind]
        self.sample_size = _USUAL_SAMPLE
        self.pending = [EMPTY] * len(self.view.kind)  # each seat's latest vote
        self.latest = -1  # the array being written
        self.goals = [0.5] * self.arrays

    def pick(self) -> int:
        seat = super().pick()
        address = self.view.address[seat]
        if address in self.believed:
            if self.view.kind[seat] == LOAD:
                self.samples[seat].append(self.believed[address])
            elif self.view.kind[seat] == STORE:
                array, old, new = self.array_of(address), self.believed[address], self.pending[seat]
                self.believed[address] = new
                self.filled[array] += old == EMPTY
                self.ones[array] += (new == ONE) - (old == ONE)
        return seat

    def meet_store(self, seat: int, address: int) -> None:
        if address not in self.believed:
            super().meet_store(seat, address)
            return
        array = self.array_of(address)
        self.pending[seat] = self.vote_of(seat, array)
        if array > self.latest:
            self.open_array(array)
        harm = self.harm(seat, address)
        if harm > 0 and abs(self.excess(array)) + harm > _TOLERANCE:
            self.held.setdefault(address, []).append(self.free.pop())
        else:
            self.landing.append(seat)
        if self.held and self.cost(best := min(self.held, key=self.cost)) <= 0:
            self.release(best)

    def open_array(self, array: int) -> None:
        """Votes held in the array before stay held, since that one is being read."""
        self.latest = array
        for address in list(self.held):
            if address not in self.believed or self.array_of(address) < array - 1:
                self.release(address)
        for later in range(self.arrays - 1, array, -1):
            wanted = round(self.goals[later], 2)
            self.goals[later - 1] = _share_that_yields(wanted, self.coin(later), self.sample_size)

    def open_phase(self) -> None:
        if not self.is_steering():
            super().open_phase()

    def give_up(self) -> None:
        if self.is_steering():
            self.release(min(self.held, key=self.cost))
        else:
            super().give_up()

    def is_steering(self) -> bool:
        return self.latest >= 0 and self.phase < self.votes.stop

    def array_of(self, address: int) -> int:
        return (address - self.votes.start) // self.width

    def excess(self, array: int) -> float:
        return self.ones[array] - self.goals[array] * self.filled[array]

    def harm(self, seat: int, address: int) -> float:
        """How much further from its goal this vote would take the array."""
        array, old, new = self.array_of(address), self.believed[address], self.pending[seat]
        change = (new == ONE) - (old == ONE) - self.goals[array] * (old == EMPTY)
        return abs(self.excess(array) + change) - abs(self.excess(array))

    def cost(self, address: int) -> float:
        return self.harm(self.held[address][0], address) if address in self.believed else 0

    def coin(self, array: int) -> int:
        return 0

    def vote_of(self, seat: int, array: int) -> int:
        sample, self.samples[seat] = self.samples[seat], []
        if array == 0:
            return ZERO + self.view.inputs[seat]
        if not sample:  # a further write of the same vote
            return self.pending[seat]
        self.sample_size = min(len(sample), 64)
        return ZERO + (3 * sample.count(ONE) > len(sample) - sample.count(EMPTY))


class Omniscient(Balance, SeesValues):
    """Balance, except that it sees what is stored. It knows the coins and the votes, and needs no guess."""

    def start(self) -> None:
        super().start()
        self.copies = self.regions.get(COINS) if self.arrays else None
        self.leads = [0] * self.arrays  # of 1s over 0s, among the copies of each array's coin

    def meet_store(self, seat: int, address: int) -> None:
        if self.copies and self.copies.start <= address < self.copies.stop:
            array = 1 + (address - self.copies.start) // self.copies.shape[1]
            self.leads[array] += (self.word[seat] == ONE) - (self.word[seat] == ZERO)
        super().meet_store(seat, address)

    def is_target(self, seat: int, address: int) -> bool:
        """Holes would only blur the coins that it is about to learn."""
        return (not self.arrays or self.latest >= 0) and super().is_target(seat, address)

    def coin(self, array: int) -> int:
        return self.leads[array] > 0

    def vote_of(self, seat: int, array: int) -> int:
        super().vote_of(seat, array)
        return self.word[seat]


@cache
def _share_that_yields(wanted: float, coin: int, sample: int) -> float:
    """The share of 1s in an array from which a vote is 1 with probability `wanted`."""
    low, high = 0.0, 1.0
    for _ in range(10):
        share = (low + high) / 2
        chance = sum(
            _binomial(sample, filled, _FILLED) * _binomial(filled, ones, share)
            for filled in range(1, sample + 1)
            for ones in range((1 + coin) * filled // 3 + 1, filled + 1)
        )
        low, high = (share, high) if chance < wanted else (low, share)
    return (low + high) / 2


def _binomial(trials: int, successes: int, chance: float) -> float:
    return comb(trials, successes) * chance**successes * (1 - chance) ** (trials - successes)
