"""The paper's lemmas at the default constants, with their own thresholds, under every attack on a stage.

A test that is "short of" a lemma holds the bound of tuning.py instead; docs/evidence.md says why.
"""

import math
from functools import cache
from statistics import fmean

import pytest
from claims.stages import SCHEDULES, observe

import shmcons

SIZES = 16, 64
observed = cache(observe)
everywhere = pytest.mark.parametrize("procs", SIZES)


def seen(procs, measure):
    return [observed(procs, schedule, seed)[measure] for seed, schedule in enumerate(SCHEDULES)]


def holes_allowed(procs, cells):
    """As a multiple of n: the held stores, and the cells that no round visits."""
    return 1.25 + cells / 64 / procs


@pytest.mark.slow
@everywhere
def test_no_phase_has_over_14_n_rounds_and_at_most_1_in_n_has_under_6_n(procs):
    assert max(seen(procs, "most rounds")) <= 14
    assert fmean(seen(procs, "short phases")) <= 1 / procs


@everywhere
def test_lemma_2_at_most_2_n_inputs_of_the_coins_are_not_filled_in_their_phase(procs):
    assert max(seen(procs, "coin input holes")) <= 2


@everywhere
def test_short_of_lemmas_2_and_17_a_later_level_has_no_more_holes_than_the_budget_buys(procs):
    sizes = shmcons.Constants().resolve(procs)
    assert (
        1 / math.log2(procs) < max(seen(procs, "sum holes")) <= holes_allowed(procs, sizes["counting_cells"])
    )
    assert max(seen(procs, "coin holes")) <= holes_allowed(procs, sizes["coins"] * sizes["coin_cells"])


@pytest.mark.slow
@pytest.mark.parametrize("schedule", ["lockstep", "freeze@B/holes=150"])
@pytest.mark.parametrize("side", ["0-dominated", "1-dominated"])
def test_lemma_4_each_side_dominates_a_butterfly_with_constant_probability(schedule, side):
    assert 1 / 4 <= fmean(observed(64, schedule, seed)[side] for seed in range(6)) <= 3 / 4


@everywhere
def test_corollary_5_half_of_the_coins_are_weak_coins(procs):
    assert min(seen(procs, "weak coins")) >= 1 / 2


@everywhere
def test_lemma_9_each_phase_writes_nine_tenths_of_its_votes(procs):
    assert min(seen(procs, "votes filled")) >= 0.9


@pytest.mark.slow
def test_lemma_10_a_majority_and_its_coin_turn_every_vote_only_if_the_samples_are_large():
    def least_turned(**samples):
        return min(observe(64, "hold", seed, coins=2, **samples)["turned"] for seed in range(6))

    assert least_turned(vote_sample=300, coin_sample=100) == 1 > least_turned() >= 1 / 2


@everywhere
def test_lemma_11_nine_tenths_of_the_last_votes_are_filled_and_all_of_those_agree(procs):
    assert min(seen(procs, "last votes")) >= 0.9 and max(seen(procs, "last dissent")) == 0


@everywhere
@pytest.mark.parametrize("registers", ["garbage inputs", "garbage outputs"])
def test_lemma_16_under_a_quarter_are_garbage_although_the_attacks_make_some(procs, registers):
    assert 1 / 20 < max(seen(procs, registers)) < 1 / 4


@everywhere
def test_lemma_18_half_of_the_outputs_are_witnesses_for_the_decision(procs):
    assert min(seen(procs, "witnesses")) >= 1 / 2


@pytest.mark.parametrize(("procs", "most"), [(16, 326_000), (64, 1_008_000), (256, 4_750_000)])
def test_work_in_lockstep_is_bounded_and_under_half_of_one_processs_budget(procs, most):
    report = shmcons.simulate(procs=procs, schedule="lockstep", seed=0, trace=False)
    assert report.work <= min(most, report.constants["budget"] / 2)
