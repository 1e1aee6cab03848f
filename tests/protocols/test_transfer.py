import numpy as np
import pytest
from protocol_support import run

from shmcons.protocols.binary.cells import EMPTY, ONE, ZERO


def test_an_array_gets_only_the_outputs_of_its_own_coin():
    done = run(schedule="random")
    outputs = {(index[1], word) for _, index, word in done.stores("B") if index[0] == len(done["B"]) - 1}
    copies = {(index[0], word) for _, index, word in done.stores("R") if word != EMPTY}
    assert {word for _, word in copies} == {ZERO, ONE}
    assert copies <= outputs


@pytest.mark.parametrize("schedule", ["lockstep", "solo", "hold"])
def test_one_phase_fills_nearly_all_of_the_arrays(schedule):
    assert (run(schedule=schedule)["R"] != EMPTY).mean() >= 0.9


def test_corollary_5_most_arrays_are_weak_coins():
    arrays = np.concatenate([run(seed=seed)["R"] for seed in range(8)])
    dominated = [((arrays == side).mean(axis=1) >= 0.75).mean() for side in (ZERO, ONE)]
    assert min(dominated) >= 0.25
    assert sum(dominated) >= 0.5
