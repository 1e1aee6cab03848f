import pytest
from protocols.protocol_support import PROCS, fresh_port, run

from shmcons.protocols.binary.aumann_bender.alternate import Alternate
from shmcons.protocols.binary.aumann_bender.exit_stage import ExitStage
from shmcons.protocols.binary.aumann_bender.write_once import WriteOnceArray
from shmcons.protocols.binary.cells import EMPTY, UNDECIDED, ZERO
from shmcons.registers.layout import Layout
from shmcons.registers.port import Proposer


def exit_with(estimate):
    """One output, which counts ten inputs."""
    layout = Layout()
    outputs = WriteOnceArray(layout, "W.out", 1)
    stage = ExitStage(2, layout, outputs, 10)
    port = fresh_port(layout)
    outputs.write(port, 0, estimate, 0)
    return stage, port


@pytest.mark.parametrize(
    ("estimate", "result"), [(6, 1), (5, UNDECIDED), (0, UNDECIDED), (-5, UNDECIDED), (-6, 0)]
)
def test_a_witness_is_beyond_half_of_the_inputs(estimate, result):
    stage, port = exit_with(estimate)
    assert stage.probe(port, 0) == result


@pytest.mark.parametrize("bit", [0, 1])
def test_lemma_21_alternate_starts_from_the_bit_that_anyone_left_on(bit):
    stage, port = exit_with(20 * bit - 10)
    assert stage.probe(port, 1) == bit
    assert Alternate(stage, Proposer()).starting_bit(port, 1 - bit) == bit


def test_nobody_exits_after_the_erase():
    stage, port = exit_with(10)
    assert Alternate(stage, Proposer()).starting_bit(port, 0) == 0
    assert stage.probe(port, 1) == UNDECIDED


@pytest.mark.slow
@pytest.mark.parametrize("schedule", ["lockstep", "random", "solo", "hold"])
def test_lemma_20_everyone_exits_on_a_witness_and_leaves_the_race_untouched(schedule):
    done = run(schedule=schedule)
    (decision,) = done.decisions
    assert done["V"].tolist() == [ZERO + decision] * PROCS
    assert (done.fallbacks, done.accesses("ROUND")) == (0, [])


def test_with_no_budget_everyone_goes_straight_to_alternate():
    done = run(schedule="random", budget=0)
    assert (done.fallbacks, len(done.decisions), done.accesses("C")) == (PROCS, 1, [])
    assert done["W.out"].all() and (done["V"] == EMPTY).all()


@pytest.mark.slow
@pytest.mark.parametrize("memory", ["sc", "tso"])
def test_those_who_exit_and_those_who_take_alternate_agree(memory):
    mixed = 0
    for seed in range(3):
        steps = sorted(each.steps for each in run(schedule="random", seed=seed, memory=memory).attempts)
        done = run(schedule="random", seed=seed, memory=memory, budget=steps[-3])
        assert len(done.decisions) == 1
        mixed += 0 < done.fallbacks < PROCS
    assert mixed
