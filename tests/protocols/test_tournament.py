import gzip
import zlib
from statistics import mean, median

import pytest
from handles.agreement_support import file_of, fresh_name
from protocols.protocol_support import run
from support import ROOT

import shmcons
from shmcons.blocks.named import open_named
from shmcons.handles.agreement.plan import plan_of
from shmcons.protocols.binary.registry import build
from shmcons.protocols.binary.tournament.words import CONTESTED, FIRST
from shmcons.registers.port import Port

name = pytest.fixture(fresh_name)


def simulate(procs, schedule, seed=1, inputs="half", **more):
    return shmcons.simulate(inputs, protocol="tournament", procs=procs, schedule=schedule, seed=seed, **more)


@pytest.mark.parametrize(
    ("procs", "share"), [(16, 1.0), (64, 0.4), pytest.param(1024, 0.07, marks=pytest.mark.slow)]
)
def test_it_takes_a_share_of_the_time_of_one_compare_and_swap(procs, share):
    runs = [simulate(procs, "coherent", seed, trace=False) for seed in range(3)]
    rival = shmcons.simulate(protocol=shmcons.examples.CasConsensus, procs=procs, machine="coherent")
    assert median(each.time for each in runs) <= share * rival.time
    assert not any(each.fallbacks for each in runs)


def test_with_spread_arrivals_a_caller_pays_a_few_misses():
    assert mean(simulate(1024, "coherent+spread=100000", trace=False).latencies) <= 600


@pytest.mark.parametrize("procs", [1, 2, 3, 5, 16, 17, 33, 100])
def test_no_fair_run_outlasts_the_patience(procs):
    machines = [f"coherent+spread={spread}" for spread in (0, 200, 1000, 3000)]
    for schedule in "lockstep", "random", "solo", "stall", "coherent+parallel_reads", *machines:
        assert not any(simulate(procs, schedule, seed, "seats", trace=False).fallbacks for seed in range(3))


@pytest.mark.parametrize("procs", [3, 64, 1024])
def test_in_lockstep_no_more_than_two_meet_anywhere(procs):
    report = simulate(procs, "lockstep")
    assert (report.hot_spot, report.line_hot_spot, report.fallbacks) == (2, 2, 0)


@pytest.mark.parametrize("procs", [1, 2, 7, 1024, 4096])
def test_a_lone_caller_pays_for_its_path_and_the_groups_and_a_late_one_for_less(procs):
    instance = build("tournament", procs, shmcons.Constants(gossip_values=9))
    memory = bytearray(8 * instance.words)
    first, late = Port(memory), Port(memory)
    assert [instance.propose(first, 8, 0), instance.propose(late, 3, procs - 1)] == [8, 8]
    groups = instance.regions[1].shape[0]
    assert late.steps < first.steps <= 6 * procs.bit_length() + 5 * groups
    assert not any(memory[8 * instance.regions[2].start :])


@pytest.mark.slow
@pytest.mark.parametrize("patience", [0, 1, 3, 20])
def test_restarts_and_any_patience_leave_one_decision(patience):
    sizes = {"tournament_patience": patience, "tournament_group": 2, "gossip_values": 6}
    runs = [run(tuple(range(6)), "random", seed, "tournament", "tso", 3, **sizes) for seed in range(60)]
    assert all(len(done.decisions) == 1 for done in runs)
    assert len({min(done.decisions) for done in runs}) > 3
    assert any(done.fallbacks for done in runs)


def test_a_seat_may_call_again_and_again_with_another_bit():
    with shmcons.Consensus(5, protocol="tournament") as consensus:
        assert consensus.propose(1, seat=3) == 1
        assert {consensus.propose(0, seat=seat) for seat in [3, 0, 4, 0, 1, 2, 3]} == {1}


def test_with_the_champion_stalled_all_the_others_use_up_their_patience_once():
    report = simulate(64, "depose")
    waiting = 2 * report.constants["tournament_patience"]
    assert sum(waiting < each["steps"] < waiting + 1000 for each in report.attempts) == 63
    assert (report.fallbacks, report.warning) == (64, None)


def test_a_champion_may_be_stalled_half_way_through_the_groups():
    sizes = {"tournament_patience": 50, "tournament_group": 2}
    done = run((0, 1) * 8, "depose/announced=50", 0, "tournament", **sizes)
    words = [index[1] for _, index, _ in done.stores("NOTICE")]
    assert words[: words.index(CONTESTED)].count(FIRST) == 4


def test_those_behind_a_stalled_winner_give_up_and_find_the_decision_in_their_notice():
    report = simulate(64, "ambush", inputs="seats")
    gave_up = sum(each["steps"] > 2 * report.constants["tournament_patience"] for each in report.attempts)
    assert 8 <= gave_up <= 48 and report.fallbacks == 0


@pytest.mark.slow
def test_a_stampede_queues_one_group_and_costs_less_than_the_papers_protocol_does_in_lockstep():
    report = simulate(1024, "stampede")
    assert (
        report.regions["NOTICE"]["hot_spot"] == report.constants["tournament_group"] <= report.hot_spot <= 64
    )
    assert report.fallbacks == 1024 and report.work < 16_000_000


def test_attack_finds_its_way_to_the_slow_path():
    found = shmcons.attack("tournament", procs=16, maximise="fallbacks", runs=2, seed=1)
    assert (found.lockstep, found.worst) == (0, 16)


@pytest.mark.slow
def test_the_one_survivor_of_64_real_processes_decides():
    report = shmcons.run("seats", protocol="tournament", procs=64, hogs=2, kill=32, stop=31, seed=1)
    assert report.value in range(64)


def test_a_stored_block_finishes_as_its_dead_champions_decided(name):
    file_of(name).touch(0o600)
    file_of(name).write_bytes(gzip.decompress((ROOT / "tests/blocks/tournament/tournament.gz").read_bytes()))
    with shmcons.Agreement(name, create=False) as agreement:
        assert [agreement.peek(slot) for slot in range(3)] == [None] * 3
        assert [agreement.propose("newcomer", slot) for slot in range(3)] == [("seat 37", False)] * 3
    instance = plan_of(open_named(name)).binary  # processes of the release that made it may share the block
    port = Port(memory := bytearray(8 * instance.words))
    assert [instance.propose(port, seat, seat) for seat in (37, 0)] == [37, 37]
    assert (port.steps, zlib.crc32(memory)) == (70, 2370771910)
