import pytest
from protocols.protocol_support import SPLIT, run

rivals = pytest.mark.parametrize("protocol", ["conciliator", "lean"])


@pytest.mark.parametrize("bit", [0, 1])
@pytest.mark.parametrize(("protocol", "region", "rounds"), [("conciliator", "FLAG", 1), ("lean", "MARK", 2)])
def test_equal_inputs_are_decided_at_once(protocol, region, rounds, bit):
    done = run((bit,) * 8, "random", protocol=protocol)
    assert (done.decisions, done[region].any(axis=1).sum()) == ({bit}, rounds)


@pytest.mark.slow
@rivals
def test_each_bit_can_win_under_tso_with_restarts(protocol):
    runs = [run(SPLIT, "random", seed, protocol, "tso", restart=4) for seed in range(40)]
    assert {frozenset(done.decisions) for done in runs} == {frozenset({0}), frozenset({1})}


@rivals
def test_those_who_run_out_of_rounds_agree_with_those_who_did_not(protocol):
    runs = [run((0, 1, 0, 1), "random", seed, protocol, "tso", rival_rounds=2) for seed in range(200)]
    assert any(0 < done.fallbacks < 4 for done in runs)
    assert all(len(done.decisions) == 1 for done in runs)


@rivals
def test_with_no_rounds_everyone_races(protocol):
    done = run((0, 1, 1), protocol=protocol, rival_rounds=0)
    assert (done.fallbacks, len(done.decisions)) == (3, 1)


def test_lock_step_keeps_lean_consensus_tied_until_the_race():
    done = run((0, 1), protocol="lean")
    assert done["MARK"].all()
    assert (done.fallbacks, len(done.decisions)) == (2, 1)


def test_the_conciliator_ends_lock_step_in_a_few_rounds():
    rounds = [run(seed=seed, protocol="conciliator")["FLAG"].any(axis=1).sum() for seed in range(20)]
    assert sum(rounds) / len(rounds) <= 4
