"""The reduction over real binary instances, with calls that pause or die at each of its lines."""

import itertools
import sys
from contextlib import suppress

import pytest
from handles.agreement_support import before_line
from hypothesis import given
from hypothesis import strategies as st

from shmcons import BlockError, Constants, ViolationError
from shmcons.protocols.binary.registry import BUILT_IN, build
from shmcons.protocols.values import reduction as reduction_module
from shmcons.protocols.values.outcomes import SHORT_BYTES
from shmcons.protocols.values.reduction import Instances, Reduction
from shmcons.registers.layout import Layout
from shmcons.registers.payload import load_bytes, store_bytes
from shmcons.registers.port import Port


class Died(Exception):
    pass


def die():
    raise Died


class Table:
    def __init__(self, procs, protocol="conciliator", max_bytes=100, slots=1):
        binary, layout = build(protocol, procs, Constants()), Layout()
        self.instances_run = 0

        def propose_bit(port, bit, seat):
            self.instances_run += 1
            return binary.propose(port, bit, seat)

        self.reduction = Reduction(
            procs, layout, max_bytes, lambda count: Instances(layout, count, binary.words, propose_bit), slots
        )
        self.memory = bytearray(8 * layout.words)
        self.port = Port(self.memory)

    def propose(self, value, seat, slot=0):
        return self.reduction.propose(Port(self.memory, seat), value, seat, slot)

    def propose_with(self, line, action, value, seat):
        """None if the call died."""
        with suppress(Died), before_line(line, action, reduction_module.__file__):
            return self.propose(value, seat)

    def close_shortcut(self):
        self.port.store(self.reduction.door, 1)


def test_a_caller_that_meets_nobody_runs_no_instance():
    table = Table(64)
    assert table.reduction.peek(table.port) is None
    assert table.propose(b"alone", 37) == (b"alone", True)
    assert (table.reduction.peek(table.port), table.instances_run) == (b"alone", 0)


@pytest.mark.parametrize("protocol", BUILT_IN)
@pytest.mark.parametrize(("procs", "bits"), [(1, 0), (2, 1), (3, 2), (4, 2), (5, 3), (64, 6), (65, 7)])
def test_a_contest_takes_one_instance_for_each_bit_of_a_seat(protocol, procs, bits):
    table = Table(procs, protocol)
    table.close_shortcut()
    assert table.propose(b"last", procs - 1) == (b"last", True)
    assert table.instances_run == bits
    assert table.propose(b"late", 0) == (b"last", False)


@pytest.mark.parametrize(("first", "second"), list(itertools.permutations(range(5), 2)))
def test_the_instances_alone_lead_a_loser_to_the_winner(first, second):
    table = Table(5)
    table.close_shortcut()
    table.propose(b"first", first)
    table.port.store(table.reduction.decided, 0)  # as if it had died just before that store
    assert table.propose(b"second", second) == (b"first", False)


@pytest.mark.parametrize("contested", [False, True])
def test_a_successor_never_wins_with_what_a_dead_caller_published(contested):
    outcomes = set()
    for line in itertools.count(1):
        table = Table(3)
        if contested:
            table.close_shortcut()
        if table.propose_with(line, die, b"d" * 90, 2):
            break
        published = table.reduction.has_published(table.port, 2, 0)
        outcome = table.propose(b"heir", 2)
        assert outcome == ((b"d" * 90, False) if published else (b"heir", True))
        outcomes.add(outcome)
    assert len(outcomes) == 2


def overtake(pause, death):
    """Seat 1 pauses at one line. Meanwhile seat 2 dies at another, and seat 0 runs to its end."""
    table, answers = Table(3), {}

    def meanwhile():
        # A trace function is not itself traced, unless it asks.
        answers[b"c"] = sys.call_tracing(table.propose_with, (death, die, b"c", 2))
        answers[b"a"] = table.propose(b"a", 0)

    answers[b"b"] = table.propose_with(pause, meanwhile, b"b", 1)
    return {value: answer for value, answer in answers.items() if answer}


def test_paused_dead_and_running_callers_agree_and_at_most_one_wins():
    endings = set()
    for pause, death in itertools.product(range(1, 25), range(1, 60)):
        answers = overtake(pause, death)
        (decided,) = {value for value, _ in answers.values()}
        winners = [value for value, (_, won) in answers.items() if won]
        assert winners == ([decided] if decided in answers else [])
        endings.add((decided, bool(winners)))
    assert endings == {(b"a", True), (b"b", True), (b"c", True), (b"c", False)}


def test_an_instance_that_invents_a_bit_is_a_violation():
    layout = Layout()
    reduction = Reduction(2, layout, 8, lambda count: lambda port, instance, bit, seat: 1 - bit)
    with pytest.raises(ViolationError, match="validity"):
        reduction.contest(Port(bytearray(8 * layout.words)), 0, 0)


@pytest.mark.parametrize("length", [0, 1, 8, 9, SHORT_BYTES, SHORT_BYTES + 1, 99])
def test_no_value_overlaps_another(length):
    table = Table(3, max_bytes=99, slots=3)
    values = {
        place: bytes([1 + index]) * length
        for index, place in enumerate(itertools.product(range(3), range(3)))
    }
    for (seat, slot), value in reversed(values.items()):
        assert table.reduction.publish(table.port, value, seat, slot)
    assert {place: table.reduction.value_of(table.port, *place) for place in values} == values
    assert [table.propose(b"", slot, slot)[0] for slot in range(3)] == [
        values[slot, slot] for slot in range(3)
    ]


@pytest.mark.parametrize("word", [1000, 2**62, 2**63, 2**64 - 1])
@pytest.mark.parametrize("register", ["decided", "published"])
def test_a_damaged_register_never_sends_a_reader_outside_the_block(register, word):
    table = Table(1, "aspnes-herlihy")
    table.propose(b"value", 0)
    table.port.store(getattr(table.reduction, register), word)
    with pytest.raises(BlockError, match="damaged"):
        table.reduction.peek(table.port)


@given(st.binary(max_size=40))
def test_bytes_lie_little_endian_and_padded(data):
    memory = bytearray(56)
    store_bytes(Port(memory), 1, data)
    assert memory == (bytes(8) + data).ljust(56, b"\0")
    assert load_bytes(Port(memory), 1, len(data)) == data


def test_bytes_that_do_not_fit_are_not_stored():
    memory = bytearray(16)
    with pytest.raises(ValueError, match="do not fit"):
        store_bytes(Port(memory), 1, b"123456789")
    assert not any(memory)
