import pytest
from protocol_support import PROCS, STARVED, constants, fresh_port, run

from shmcons.protocols.binary.aumann_bender.convergence import Convergence
from shmcons.protocols.binary.cells import EMPTY, ONE, ZERO
from shmcons.registers.layout import Layout


def votes(cells, coin, sample):
    """What 200 samples of this array give."""
    layout = Layout()
    stage = Convergence(layout, constants(vote_cells=len(cells), vote_sample=sample), 0)
    port = fresh_port(layout)
    for index, cell in enumerate(cells):
        port.store(stage.start + index, cell)
    return {stage.vote(port, stage.start, coin) for _ in range(200)}


@pytest.mark.parametrize("schedule", ["lockstep", "solo", "hold"])
def test_lemma_9_each_phase_fills_nine_tenths_of_its_array(schedule):
    assert (run(schedule=schedule, vote_writes=3)["C"] != EMPTY).mean(axis=1).min() >= 0.9


@pytest.mark.parametrize(
    ("ones", "coin", "vote"),
    [(5, 0, ONE), (5, 1, ZERO), (2, 0, ZERO), (2, 1, ZERO), (8, 0, ONE), (8, 1, ONE)],
)
def test_lemma_10_votes_far_from_the_coins_threshold_become_unanimous(ones, coin, vote):
    # The nearest threshold is 6 standard deviations away.
    assert votes([ONE] * ones + [ZERO] * (10 - ones), coin, sample=400) == {vote}


def test_votes_at_the_threshold_stay_split():
    assert votes([ONE, ZERO, ZERO], coin=0, sample=400) == {ZERO, ONE}


@pytest.mark.parametrize("schedule", ["lockstep", "random", "hold"])
def test_lemma_11_the_last_array_is_unanimous(schedule):
    runs = [run(schedule=schedule, seed=seed) for seed in range(4)]
    assert all(set(done["C"][0]) >= {ZERO, ONE} for done in runs)
    assert all(len(set(done["C"][-1]) - {EMPTY}) == 1 for done in runs)


@pytest.mark.parametrize("bit", [0, 1])
def test_lemma_12_every_vote_is_an_input_even_when_the_clock_runs_ahead(bit):
    runs = [run((bit,) * PROCS, "random", seed, **{**STARVED, "vote_cells": 64}) for seed in range(10)]
    assert {word for done in runs for _, _, word in done.stores("C")} == {ZERO + bit}


@pytest.mark.parametrize("coin", [0, 1])
def test_empty_cells_count_for_neither_side(coin):
    assert votes([EMPTY] * 4, coin, sample=4) == {EMPTY}
    assert votes([ONE, EMPTY, EMPTY, EMPTY], coin, sample=4) == {ONE, EMPTY}
    assert votes([ZERO, EMPTY, EMPTY, EMPTY], coin, sample=4) == {ZERO, EMPTY}
