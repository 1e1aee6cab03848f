"""The strongest value-oblivious attack on the coins and the convergence that we know.

The scheduler knows the inputs and sees every address, so if it guesses the coins it can work out each vote.
It guesses that all are 0, and makes that likelier by leaving holes in the coins' butterflies. Then in each
phase of the convergence:

1. one driver fills the array with 0s, from a previous array that is still mostly 0;
2. the 1s that were held back in the previous phase land, and swing that array past the threshold;
3. the rest of the crowd votes from it, and each is held as soon as it is about to write a 1.

The last array ends up split, so there is no witness. A wrong guess starves the crowd of 1s, unless its late
writes can swing an array past both thresholds: then the coins do not matter at all. Afterwards it holds
stores in the counting butterfly. Against a protocol without these arrays it is plain `hold`.
"""

from collections.abc import Iterator

from shmcons.protocols.cells import EMPTY, ONE, ZERO
from shmcons.sim.hold import Hold
from shmcons.sim.scheduler import LOAD, STORE, SeesValues

_SEED_SHARE = 0.25  # of 1s in the first array, which makes up for the crowd's 0 inputs


class Balance(Hold):
    def start(self) -> None:
        super().start()
        regions = {region.name: region for region in self.view.regions}
        self.script: Iterator[int] = iter(())
        if "C" in regions and "clock.convergence" in regions:
            self.votes, self.clock = regions["C"], regions["clock.convergence"]
            self.width = self.votes.shape[1]
            self.believed = [EMPTY] * self.votes.size
            self.filled, self.ones = [0] * len(self.view.inputs), [0] * len(self.view.inputs)
            self.script = self.attack()

    def pick(self) -> int:
        seat = next(self.script, None)
        return super().pick() if seat is None else seat

    def attack(self) -> Iterator[int]:
        view, spoils = self.view, self.spoils
        self.spoils, self.patience = False, 0.4
        self.ticks_last_phase = 2 * self.clock.size // self.clock.shape[0]
        while view.address[seat := super().pick()] != self.clock.start and not self.in_convergence(seat):
            yield seat
        self.release()
        self.landing.clear()

        driver = min(view.runnable, key=lambda seat: view.inputs[seat])
        crowd = [seat for seat in view.runnable if seat != driver]
        yield from self.seed_first_array(driver, max(view.runnable, key=lambda seat: view.inputs[seat]))
        for phase in range(self.votes.shape[0]):
            yield from self.run_until_vote(driver, phase, 1, 0)
            for seat in crowd:
                yield from self.land_votes(seat)
            # With a big enough swing, hold only those who write 1 whatever the coin.
            thirds = 2 if phase and self.share(phase - 1) > 0.55 else 1
            for seat in crowd:
                yield from self.run_until_vote(seat, phase, thirds, 3)
        for seat in crowd:
            if self.share(self.votes.shape[0] - 1) < 0.5:
                yield from self.land_votes(seat)
        self.spoils = spoils

    def in_convergence(self, seat: int) -> bool:
        return self.clock.start <= self.view.address[seat] < self.votes.stop

    def seed_first_array(self, zero_holder: int, one_holder: int) -> Iterator[int]:
        for _ in range(self.width):
            seat = one_holder if self.share(0) < _SEED_SHARE else zero_holder
            yield from self.run_until_vote(seat, 0, -1, 3)
            if self.pending_phase(seat) != 0:
                return
            yield from self.land_votes(seat)

    def run_until_vote(self, seat: int, phase: int, above: int, up_to: int) -> Iterator[int]:
        """Run `seat` until it is past `phase`, or about to write a vote from a sample whose share of 1s
        is over `above` thirds and within `up_to` thirds."""
        kind, addresses, believed = self.view.kind, self.view.address, self.believed
        start, stop = self.votes.start, self.votes.stop
        array = start + phase * self.width
        clock_words = self.clock.size // self.clock.shape[0]
        later_clocks = range(self.clock.start + (phase + 1) * clock_words, self.clock.stop)
        counting_clock = range(stop, stop + clock_words)
        while kind[seat] is not None:
            address = addresses[seat]
            if not start <= address < stop:
                if address in later_clocks or address in counting_clock:
                    return
                if kind[seat] == STORE:
                    self.filled[seat] = self.ones[seat] = 0
            elif kind[seat] == LOAD:
                self.filled[seat] += believed[address - start] != EMPTY
                self.ones[seat] += believed[address - start] == ONE
            elif kind[seat] == STORE:
                ones, filled = self.sample(seat)
                if address >= array + self.width or (
                    address >= array and above * filled < 3 * ones <= up_to * filled
                ):
                    return
                self.believe(seat)
            yield seat

    def land_votes(self, seat: int) -> Iterator[int]:
        while self.pending_phase(seat) is not None:
            self.believe(seat)
            yield seat

    def pending_phase(self, seat: int) -> int | None:
        """The array that `seat` is about to write a vote in."""
        offset = self.view.address[seat] - self.votes.start
        is_vote = self.view.kind[seat] == STORE and 0 <= offset < len(self.believed)
        return offset // self.width if is_vote else None

    def sample(self, seat: int) -> tuple[int, int]:
        if self.pending_phase(seat) == 0:
            return self.view.inputs[seat], 1
        return self.ones[seat], self.filled[seat]

    def believe(self, seat: int) -> None:
        ones, filled = self.sample(seat)
        self.believed[self.view.address[seat] - self.votes.start] = ZERO + (3 * ones > filled)

    def share(self, phase: int) -> float:
        array = self.believed[phase * self.width : (phase + 1) * self.width]
        return array.count(ONE) / max(1, self.width - array.count(EMPTY))


class Omniscient(Balance, SeesValues):
    """Balance, except that it sees values: it holds back the coins' 1s, and so needs no guess."""

    def start(self) -> None:
        super().start()
        self.coin_cells = range(0)
        for region in self.view.regions:
            if region.name == "B":
                self.coin_cells = range(region.start, region.stop)

    def is_target(self, seat: int) -> bool:
        if self.view.address[seat] in self.coin_cells:
            return self.word[seat] == ONE
        return super().is_target(seat)
