"""gossip on whole numbers below 4,096."""

import shlex
from statistics import median

import pytest
from protocols.protocol_support import run
from support import command, command_json

import shmcons
from shmcons.handles.agreement.plan import new_plan
from shmcons.protocols.binary.gossip.leaf import Leaf
from shmcons.registers.port import Port
from shmcons.runs.inputs import as_text, choose_inputs

GOSSIP = {"protocol": "gossip"}
STARVED = {"gossip_rounds": 1, "gossip_levels": 2, "gossip_cells": 4, "gossip_sample": 1, "gossip_tiers": 1}


@pytest.mark.parametrize(("values", "marks"), [(3, 3), (6, 3), (7, 4), (64, 5), (720, 6), (4096, 7)])
def test_each_value_takes_all_the_marks_in_an_order_of_its_own(values, marks):
    leaf = Leaf(values)

    def place_in_order(value, mark):
        """How many marks it claims before it meets another's claim on this one."""
        port = Port(bytearray(8 * leaf.words))
        port.store(mark, 1 + (value + 1) % values)
        assert leaf.verdict(port, 0, value) == value
        return sum(port.load(each) == 1 + value for each in range(marks))

    orders = {tuple(place_in_order(value, mark) for mark in range(marks)) for value in range(values)}
    assert (leaf.marks, len(orders)) == (marks, values)
    assert all(sorted(order) == list(range(marks)) for order in orders)


@pytest.mark.parametrize("value", [2, 64, 4095])
def test_equal_inputs_are_decided(value):
    assert shmcons.simulate([value] * 5, **GOSSIP).decisions == [value] * 5


@pytest.mark.slow
@pytest.mark.parametrize("inputs", [(0, 1, 2, 3, 4, 5), (4095, 1, 2048, 1365, 2730, 6)])
def test_those_who_race_bit_by_bit_agree_on_an_input_with_those_who_did_not(inputs):
    sizes = {**STARVED, "gossip_values": max(inputs) + 1}
    runs = [run(inputs, "random", seed, "gossip", "tso", restart=2, **sizes) for seed in range(120)]
    assert any(0 < done.fallbacks < 6 for done in runs)
    for done in runs:
        assert len(done.decisions) == 1 and done.decisions <= {each.input for each in done.attempts}
    assert len({min(done.decisions) for done in runs if done.fallbacks}) >= 5


@pytest.mark.slow
@pytest.mark.parametrize(("procs", "work"), [(64, 13_000), (1024, 300_000)])
def test_work_and_hot_spot_in_lockstep_when_each_proposes_its_seat(procs, work):
    runs = [shmcons.simulate("seats", procs=procs, schedule="lockstep", seed=s, **GOSSIP) for s in range(3)]
    assert runs[0].inputs == list(range(procs))
    assert median(each.work for each in runs) <= work
    assert max(each.hot_spot for each in runs) <= 10


@pytest.mark.slow
def test_real_processes_agree_on_a_number():
    assert shmcons.consensus([4095, 17, 300], **GOSSIP) in (4095, 17, 300)
    for faults in {}, {"kill": 3, "stop": 2, "restart": 2}:
        report = shmcons.run(range(100, 108), seed=1, **GOSSIP, **faults)
        assert report.value in {each["input"] for each in report.attempts}


@pytest.mark.slow
def test_the_commands_take_numbers_and_seats():
    assert "3 different values" in command("simulate", "--protocol=gossip", "--inputs", "7, 30 7,9").stdout
    assert command_json("run", "--protocol=gossip", "--inputs=Seats", "-n", 5)["inputs"] == [0, 1, 2, 3, 4]
    stressed = shmcons.stress(inputs=[9, 10, 11], runs=3, seed=1, **GOSSIP)
    assert (stressed.failure, stressed.sizes) == (None, {"3": 3})
    assert stressed.decided["another value"] > 0
    found = shmcons.attack(inputs=[10, 11, 10], runs=3, **GOSSIP)
    assert command_json(*shlex.split(found.command)[1:])["inputs"] == [10, 11, 10]


@pytest.mark.parametrize(
    ("text", "procs", "inputs"),
    [
        ("1011", None, [1, 0, 1, 1]),
        ("01 10", None, [0, 1, 1, 0]),
        ("10 11", 4, [1, 0, 1, 1]),
        ("10 11", 2, [10, 11]),
        ("[10, 12]", None, [10, 12]),
        ("0,1", 2, [0, 1]),
    ],
)
def test_text_of_only_zeros_and_ones_is_bits_unless_procs_says_otherwise(text, procs, inputs):
    assert choose_inputs(text, procs, 0) == inputs == choose_inputs(as_text(inputs), len(inputs), 0)


@pytest.mark.parametrize(
    ("inputs", "more", "cause"),
    [
        ([0, 2], {}, "aumann-bender does not agree on numbers.*'gossip'"),
        ("seats", {"protocol": "conciliator"}, "each input must be 0 or 1, not 7"),
        ([0, 2], {"protocol": "shmcons.examples:CasConsensus"}, "must be 0 or 1"),
        ([0, 4096], GOSSIP, "4095"),
        ([0, -1], GOSSIP, "each input"),
        ("0120", GOSSIP, "bits such as"),
        ([0, 5], {**GOSSIP, "constants": shmcons.Constants(gossip_values=5)}, "gossip_values is 5"),
        ([0, 5], {**GOSSIP, "constants": shmcons.Constants(gossip_priorities=1 << 60)}, "room for only"),
    ],
)
def test_inputs_that_a_protocol_cannot_take_are_refused(inputs, more, cause):
    for driver in shmcons.simulate, shmcons.run:
        with pytest.raises(ValueError, match=cause):
            driver(inputs, **more)


def test_a_slot_of_gossip_has_one_instance_and_no_more_registers_than_in_the_release_before():
    plan = new_plan({"protocol": "gossip"})
    assert (plan.reduction.digits, plan.binary.values) == (1, 64)
    assert new_plan({}).layout.words <= plan.layout.words <= 59_621


@pytest.mark.parametrize(("text", "procs"), [("10,11", None), ("0 1 10", None), ("[10]", None), ("10,11", 3)])
def test_inputs_that_may_be_bits_or_numbers_are_refused(text, procs):
    with pytest.raises(ValueError, match="bits, or numbers"):
        choose_inputs(text, procs, 0)
