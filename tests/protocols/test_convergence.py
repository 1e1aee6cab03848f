from collections import Counter

import pytest
from protocols.protocol_support import PROCS, STARVED, constants, fresh_port, run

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
    return Counter(stage.vote(port, stage.start, coin) for _ in range(200))


@pytest.mark.parametrize(
    ("ones", "coin", "vote"),
    [(5, 0, ONE), (5, 1, ZERO), (2, 0, ZERO), (2, 1, ZERO), (8, 0, ONE), (8, 1, ONE)],
)
def test_short_of_lemma_10_votes_far_from_the_threshold_are_unanimous_with_a_large_sample(ones, coin, vote):
    # The nearest threshold is 6 standard deviations away.
    assert votes([ONE] * ones + [ZERO] * (10 - ones), coin, sample=400).keys() == {vote}


@pytest.mark.parametrize(("coin", "vote"), [(0, ONE), (1, ZERO)])
def test_short_of_lemma_10_the_default_sample_turns_an_even_split_three_quarters_one_way(coin, vote):
    assert votes([ONE, ZERO] * 5, coin, constants()["vote_sample"])[vote] >= 150


def test_votes_at_the_threshold_stay_split():
    assert votes([ONE, ZERO, ZERO], coin=0, sample=400).keys() == {ZERO, ONE}


def test_a_process_alone_stores_each_vote_once():
    assert set(Counter(index for _, index, _ in run(schedule="solo").stores("C")).values()) == {1}


@pytest.mark.slow
@pytest.mark.parametrize("bit", [0, 1])
def test_lemma_12_every_vote_is_an_input_even_when_the_clock_runs_ahead(bit):
    runs = [run((bit,) * PROCS, "random", seed, **{**STARVED, "vote_cells": 64}) for seed in range(10)]
    assert {word for done in runs for _, _, word in done.stores("C")} == {ZERO + bit}


@pytest.mark.parametrize("coin", [0, 1])
def test_empty_cells_count_for_neither_side(coin):
    assert votes([EMPTY] * 4, coin, sample=4).keys() == {EMPTY}
    assert votes([ONE, EMPTY, EMPTY, EMPTY], coin, sample=4).keys() == {ONE, EMPTY}
    assert votes([ZERO, EMPTY, EMPTY, EMPTY], coin, sample=4).keys() == {ZERO, EMPTY}
