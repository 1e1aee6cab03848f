import numpy as np
import pytest
from protocols.protocol_support import PROCS, STARVED, run

from shmcons.protocols.binary.cells import BIAS, EMPTY

SEAT_BITS = 12  # a tag is (BIAS + value, seat)


def values(registers):
    """0 for an empty register or garbage."""
    valid = (registers == registers[:, :1]).all(axis=1) & (registers[:, 0] != EMPTY)
    return np.where(valid, (registers[:, 0] >> SEAT_BITS) - BIAS, 0)


def test_an_output_is_the_sum_of_all_inputs():
    done = run(
        schedule="solo", counting_cells=64, counting_inputs=4, counting_input_fills=60, counting_fills=30
    )
    assert set(values(done["W.out"])) == {values(done["W.in"]).sum()} != {0}


@pytest.mark.slow
def test_corollary_19_witnesses_agree_even_when_the_votes_do_not():
    sides, split = [], 0
    for seed in range(60):
        done = run(
            schedule="random", seed=seed, **STARVED | {"clock_cells": 8}, counting_cells=2, counting_inputs=1
        )
        estimates = [(word >> SEAT_BITS) - BIAS for _, index, word in done.stores("W.out") if word > 1]
        sides.append({estimate > 0 for estimate in estimates if 2 * abs(estimate) > len(done["W.in"])})
        split += len(set(done["C"][-1]) - {EMPTY}) == 2
    assert split >= 10
    assert {frozenset(each) for each in sides} == {frozenset(), frozenset({False}), frozenset({True})}


@pytest.mark.parametrize("bit", [0, 1])
def test_equal_inputs_give_estimates_of_their_own_sign(bit):
    estimates = values(run((bit,) * PROCS)["W.out"]) * (2 * bit - 1)
    assert estimates.min() >= 0 < estimates.max()
