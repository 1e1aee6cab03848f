"""Each attack that remembers still wins where it should: one that has gone blunt proves nothing."""

import pytest

import shmcons

# For 64 processes: enough in lock-step, and not sized against held stores.
NARROW = {
    "aimed_clock": 0,
    "vote_skips": 0,
    "clock_arrays": 1,
    "clock_cells": 128,
    "clock_sample": 12,
    "clock_zeros": 0,
    "folded_clock": 0,
    "radix": 2,
    "coins": 14,
    "coin_cells": 32,
    "coin_odds": 43,
    "coin_input_fills": 7,
    "coin_fills": 7,
    "transfer_cells": 64,
    "vote_cells": 192,
    "vote_sample": 12,
    "coin_sample": 6,
    "vote_writes": 2,
    "counting_cells": 256,
    "counting_inputs": 4,
    "counting_input_fills": 22,
    "counting_fills": 7,
    "exit_probes": 80,
    "budget": 589_824,
}


def runs(schedule, count, procs=64, protocol="aumann-bender", inputs="half", trace=False, **constants):
    given = {"procs": procs, "protocol": protocol, "schedule": schedule, "trace": trace}
    return [
        shmcons.simulate(inputs, **given, seed=seed, constants=shmcons.Constants(**constants))
        for seed in range(count)
    ]


def raced(reports):
    return sum(report.fallbacks > 0 for report in reports)


@pytest.mark.slow
def test_freeze_beats_narrow_constants_in_most_runs_and_the_defaults_in_none():
    assert raced(runs("freeze", 20, **NARROW)) > 10
    assert raced(runs("freeze", 2) + runs("freeze/holes=150", 2)) == 0


def test_a_trap_in_the_race_then_gathers_everyone():
    assert max(each.hot_spot for each in runs("trap@ROUND[0]+freeze", 3, trace=True, **NARROW)) == 64


@pytest.mark.slow
def test_freeze_needs_far_more_processes_than_the_constants_were_made_for():
    made_for_16 = shmcons.Constants().resolve(16)
    assert raced(runs("freeze/holes=100", 10, 20, **made_for_16)) == 0
    assert raced(runs("freeze/holes=100", 4, 160, **made_for_16)) == 4


@pytest.mark.slow
def test_dawdle_stretches_the_papers_clock_further_than_the_aimed_one():
    def hot_spots(**constants):
        return [each.hot_spot for each in runs("dawdle", 4, trace=True, **constants)]

    assert min(hot_spots(aimed_clock=0)) > 45 >= max(aimed := hot_spots())
    assert min(aimed) >= 18


@pytest.mark.slow
def test_dawdle_gathers_more_on_a_level_of_rumours_than_a_pile_alone():
    def hot_spots(schedule):
        return sum(each.hot_spot for each in runs(schedule, 8, 256, "gossip", trace=True))

    assert hot_spots("dawdle@RUMOUR[0][6]/spare=25") > 1.1 * hot_spots("pile@RUMOUR[0][6]")


@pytest.mark.slow
def test_balance_wins_if_it_can_guess_every_coin_and_omniscient_need_not_guess():
    assert raced(runs("balance", 4, coins=5, coin_odds=1 << 24)) >= 3
    assert raced(runs("balance/guess=1", 2, coins=5, coin_odds=1 << 24)) == 0
    assert raced(runs("omniscient", 4, coins=5)) >= 3


@pytest.mark.slow
@pytest.mark.parametrize("inputs", ["half", "seats"])
def test_echo_fails_single_rounds_of_gossip_but_under_a_third_of_them(inputs):
    def failed(schedule):
        return raced(runs(schedule, 100, 32, "gossip", inputs, gossip_rounds=1))

    assert max(8, 2 * failed("solo")) <= failed("echo") < 100 / 3
    assert (1 / 3) ** shmcons.Constants().resolve(32)["gossip_rounds"] < 1e-9


class SecondReader(shmcons.Gate):
    """Holds whoever is about to load a cell that is empty, once it has found `after` others filled."""

    after = shmcons.Setting(1, 0, 9)

    def start(self):
        self.watch(self.view.addresses(self.target or "RUMOUR[0]"), self.EMPTY_LOADS)

    def stops(self, seat, address):
        return sum(mark > 0 for _, mark in self.public.reads(seat)) >= self.after


def test_a_users_gate_runs_as_a_class_or_by_name_and_attack_varies_its_setting():
    name = f"{__name__}:SecondReader"
    by_class, by_name, plain = (runs(each, 1, 16, "gossip")[0] for each in (SecondReader, name, "lockstep"))
    assert by_class.attempts == by_name.attempts != plain.attempts
    assert by_class.warning is None
    found = shmcons.attack("gossip", procs=8, maximise="work", runs=2, schedules=[f"{name}/after=2+hold"])
    assert f"{name}/after=2+hold" in {each["schedule"] for each in found.ranking}


@pytest.mark.parametrize(
    ("schedule", "cause"),
    [
        ("freeze/hole=3", "freeze has no setting 'hole'; it has holes"),
        ("freeze/holes=999", "freeze's holes must be from 0 to 400"),
        ("freeze/holes=-1", "not a setting with a whole number"),
        ("trap/holes=1", "it has none"),
    ],
)
def test_a_bad_setting_is_refused_by_name(schedule, cause):
    with pytest.raises(ValueError, match=cause):
        runs(schedule, 1)
