import numpy as np
import pytest
from protocol_support import PROCS, STARVED, run

from shmcons.protocols.binary.cells import BIAS, EMPTY

SEAT_BITS = 12  # a tag is (BIAS + value, seat)
SCHEDULES = ["lockstep", "random", "solo", "hold"]


def values(registers):
    """0 for an empty register or garbage."""
    valid = (registers == registers[:, :1]).all(axis=1) & (registers[:, 0] != EMPTY)
    return np.where(valid, (registers[:, 0] >> SEAT_BITS) - BIAS, 0)


def garbage_and_votes(schedule):
    """The mean shares of the inputs that end as garbage, and that hold a vote."""
    inputs = np.concatenate([run(schedule=schedule, seed=seed)["W.in"] for seed in range(3)])
    return (inputs.any(axis=1) & (values(inputs) == 0)).mean(), (inputs[:, 2] != EMPTY).mean()


def witnesses(schedule, procs=PROCS):
    runs = [run((0, 1) * (procs // 2), schedule, seed) for seed in range(3)]
    signed = [values(done["W.out"]) * (2 * max(done.decisions) - 1) for done in runs]
    return (2 * np.concatenate(signed) > len(runs[0]["W.in"])).mean()


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_lemmas_16_and_17_under_a_quarter_of_the_inputs_are_garbage_and_the_rest_hold_votes(schedule):
    garbage, votes = garbage_and_votes(schedule)
    assert garbage < 1 / 4 and votes > 3 / 4


def test_hold_makes_garbage_and_a_process_alone_makes_none():
    assert garbage_and_votes("hold")[0] > 0.1
    assert garbage_and_votes("solo")[0] == 0


def test_an_output_is_the_sum_of_all_inputs():
    done = run(schedule="solo", counting_input_fills=60, counting_fills=30)
    assert set(values(done["W.out"])) == {values(done["W.in"]).sum()} != {0}


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_lemma_18_half_of_the_outputs_are_witnesses_for_the_decision(schedule):
    assert witnesses(schedule) >= 1 / 2


def test_short_of_lemma_18_hold_leaves_a_quarter_of_the_outputs_as_witnesses_at_64_processes():
    assert witnesses("hold", 64) >= 1 / 4


def test_corollary_19_witnesses_agree_even_when_the_votes_do_not():
    sides, split = [], 0
    for seed in range(60):
        done = run(schedule="random", seed=seed, **STARVED, counting_cells=2, counting_inputs=1)
        estimates = [(word >> SEAT_BITS) - BIAS for _, index, word in done.stores("W.out") if word > 1]
        sides.append({estimate > 0 for estimate in estimates if 2 * abs(estimate) > len(done["W.in"])})
        split += len(set(done["C"][-1]) - {EMPTY}) == 2
    assert split >= 10
    assert {frozenset(each) for each in sides} == {frozenset(), frozenset({False}), frozenset({True})}


@pytest.mark.parametrize("bit", [0, 1])
def test_equal_inputs_give_estimates_of_their_own_sign(bit):
    estimates = values(run((bit,) * PROCS)["W.out"]) * (2 * bit - 1)
    assert estimates.min() >= 0 < estimates.max()
