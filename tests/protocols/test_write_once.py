import pytest
from protocols.protocol_support import fresh_port, run_part

from shmcons.protocols.binary.aumann_bender.write_once import WriteOnceArray
from shmcons.protocols.binary.cells import EMPTY
from shmcons.registers.layout import Layout


def registers(count=1):
    layout = Layout()
    return WriteOnceArray(layout, "W", count), layout


@pytest.mark.parametrize("value", [-50_000, -1, 0, 1, 50_000])
@pytest.mark.parametrize("seat", [0, 4095])
def test_the_first_value_stays(value, seat):
    array, layout = registers()
    port = fresh_port(layout)
    array.write(port, 0, value, seat)
    array.write(port, 0, 7, 1)
    assert array.read(port, 0) != EMPTY
    assert array.value_of(array.read(port, 0)) == array.total(port, 0, 1) == value


def test_an_erased_register_cannot_be_written():
    array, layout = registers()
    port = fresh_port(layout)
    array.erase(port, 0)
    array.write(port, 0, 1, 0)
    assert array.read(port, 0) == EMPTY


def test_lemma_15_a_register_never_shows_two_values():
    array, layout = registers(200)
    seen = [set() for _ in range(array.count)]

    def write_and_read(port, bit, seat):
        for index in range(array.count):
            array.write(port, index, seat, seat)
            seen[index].add(array.read(port, index))
        return 0

    run_part(write_and_read, layout, [0] * 4, "random", 1)
    assert {len(tags - {EMPTY}) for tags in seen} == {0, 1}  # some duels spoil a register
    assert len(set().union(*seen) - {EMPTY}) == 4
