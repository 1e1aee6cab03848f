"""What the cell's search cannot show: that a crowd's race ends, far inside its limit of rounds."""

from functools import partial

import pytest

import shmcons
from shmcons.harnesses.cell_programs import CellPrograms


class Rounds(CellPrograms):
    def process(self, port, seat):
        won, race = self.compare_and_set(port, seat, 0, b"x"), self.cell.race
        return won, port.load(race.words + seat) % race.version_span // race.round_span


@pytest.mark.parametrize("schedule", ["lockstep", "random"])
@pytest.mark.parametrize("procs", [2, 3, 32])
def test_a_crowd_has_one_winner_within_a_few_rounds(schedule, procs):
    crowd = partial(Rounds, programs=(), rounds=128, priorities=1 << 32, narrowest=4)
    for seed in range(10):
        results = shmcons.simulate(protocol=crowd, procs=procs, schedule=schedule, seed=seed).results
        wins, rounds = zip(*results, strict=True)
        assert sum(wins) == 1 and 2 <= max(rounds) <= 12
