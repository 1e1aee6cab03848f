from collections import Counter
from itertools import combinations, product
from statistics import median

import pytest
from protocols.protocol_support import SPLIT, fresh_port, run

import shmcons
from shmcons.protocols.binary.cells import ZERO
from shmcons.protocols.binary.gossip.quorum_tree import QuorumTree
from shmcons.protocols.binary.gossip.tuning import TUNING
from shmcons.protocols.binary.registry import build
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port
from shmcons.sim.registry import VALUE_OBLIVIOUS

GOSSIP = {"protocol": "gossip"}


def rounds_used(done):
    return done["RUMOUR"].any(axis=(1, 2)).sum()


def node(arity, values):
    layout = Layout()
    sizes = {"gossip_tiers": 1, "gossip_arity": arity, "gossip_copies": 1, "gossip_tier_cells": 1}
    return QuorumTree(
        layout, TUNING.resolve(2, {"gossip_rounds": 1, "gossip_values": values, **sizes})
    ), layout


def verdict_of(tree, layout, copies, seed=0):
    """Whether the node commits, and what, when just these children's verdicts have been passed up."""
    port = fresh_port(layout, seed)
    for child, (commits, value) in copies:
        port.store(layout.regions[-1][0, child, 0], ZERO + value + tree.committed * commits)
    return divmod(tree.verdict(port, 1, 0, 0), tree.committed)


@pytest.mark.parametrize("arity", range(2, 33))
def test_after_a_commit_the_worst_other_quorum_has_the_same_value(arity):
    for values, value, other in (2, 0, 1), (2, 1, 0), (4096, 4095, 0), (4096, 7, 4095):
        tree, layout = node(arity, values)
        children = [(child, (1, value if child < tree.quorum else other)) for child in range(arity)]
        for seed in range(4):
            assert verdict_of(tree, layout, children[: tree.quorum], seed) == (1, value)
            assert verdict_of(tree, layout, children[-tree.quorum :], seed)[1] == value


@pytest.mark.parametrize("values", [2, 3])
def test_a_node_commits_only_if_its_whole_quorum_commits_one_value_and_else_adopts_a_majority(values):
    tree, layout = node(4, values)
    possible = list(product((0, 1), range(values)))
    for children, verdicts in product(combinations(range(4), 3), product(possible, repeat=3)):
        commits, value = verdict_of(tree, layout, zip(children, verdicts, strict=True))
        held = Counter(each for _, each in verdicts)
        assert held[value] == max(held.values())
        assert commits == (set(verdicts) == {(1, value)})


@pytest.mark.parametrize("bit", [0, 1])
@pytest.mark.parametrize("schedule", ["lockstep", "hold", "solo"])
def test_equal_inputs_are_committed_in_the_first_round(schedule, bit):
    done = run((bit,) * 16, schedule, **GOSSIP)
    assert (done.decisions, rounds_used(done)) == ({bit}, 1)


@pytest.mark.slow
@pytest.mark.parametrize("schedule", VALUE_OBLIVIOUS)
def test_few_runs_need_a_second_round_and_none_the_race(schedule):
    runs = [run(SPLIT, schedule, seed, **GOSSIP) for seed in range(40)]
    assert sum(rounds_used(done) > 1 for done in runs) <= 10
    assert not any(done.fallbacks for done in runs)


def test_a_scheduler_cannot_tell_the_rumours_from_the_accesses():
    def until_the_tree(inputs, **sizes):
        done = run(inputs, **GOSSIP, **sizes)
        steps = [event[:3] for event in done.events if event[1] in ("load", "store")]
        return steps[: next(at for at, step in enumerate(steps) if step[2] >= done.regions["LEAF"].start)]

    assert until_the_tree(SPLIT) == until_the_tree((1,) * 16) == until_the_tree(SPLIT, gossip_priorities=1)
    assert len(until_the_tree(SPLIT)) > 500


@pytest.mark.parametrize("inputs", ["half", "seats"])
def test_interleaving_moves_the_registers_and_changes_no_step(inputs):
    packed, interleaved = (
        shmcons.simulate(inputs, procs=20, protocol="gossip", seed=0, constants=constants, schedule="echo")
        for constants in (
            shmcons.Constants(gossip_levels=1, gossip_interleaved=interleaved) for interleaved in (0, 1)
        )
    )
    assert packed.attempts == interleaved.attempts
    assert packed.memory["RUMOUR"].any(axis=(1, 2)).sum() > 1
    assert all((words == interleaved.memory[name]).all() for name, words in packed.memory.items())


def test_a_late_arrival_takes_a_few_steps():
    steps = [attempt.steps for attempt in run((0, 1) * 32, "solo", **GOSSIP).attempts]
    assert steps[0] > 2000 and median(steps[32:]) <= 30


def test_those_who_run_out_of_rounds_agree_with_those_who_did_not():
    starved = {"gossip_rounds": 1, "gossip_levels": 1, "gossip_sample": 1, "gossip_tiers": 1}
    runs = [run((0, 1) * 3, "random", seed, "gossip", "tso", restart=2, **starved) for seed in range(150)]
    assert any(0 < done.fallbacks < 6 for done in runs)
    assert {frozenset(done.decisions) for done in runs} == {frozenset({0}), frozenset({1})}


@pytest.mark.parametrize("procs", [1, 2, 4, 5, 17, 65, 129, 257, 385, 1025, 2305, 4096])
def test_a_process_alone_decides_its_input_at_every_shape_of_tree(procs):
    instance = build("gossip", procs, shmcons.Constants())
    port = Port(bytearray(8 * instance.words), procs)
    assert [instance.propose(port, 1, 0), instance.propose(port, 0, procs - 1)] == [1, 1]
    assert port.steps < 200 * max(procs, 8)


@pytest.mark.parametrize(("procs", "work"), [(64, 12_000), (1024, 250_000)])
@pytest.mark.slow
def test_work_and_hot_spot_in_lockstep(procs, work):
    runs = [shmcons.simulate(procs=procs, schedule="lockstep", seed=seed, **GOSSIP) for seed in range(3)]
    assert median(each.work for each in runs) <= work
    assert median(each.hot_spot for each in runs) <= 10


@pytest.mark.slow
def test_the_one_survivor_of_64_real_processes_decides():
    report = shmcons.run(procs=64, hogs=2, kill=32, stop=31, seed=1, **GOSSIP)
    assert report.value is not None and report.violation is None
