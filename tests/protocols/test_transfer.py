import pytest
from protocols.protocol_support import run

from shmcons.protocols.binary.cells import EMPTY, ONE, ZERO


def test_an_array_gets_only_the_outputs_of_its_own_coin():
    done = run(schedule="random")
    outputs = {(index[1], word) for _, index, word in done.stores("B") if index[0] == len(done["B"]) - 1}
    copies = {(index[0], word) for _, index, word in done.stores("R") if word != EMPTY}
    assert {word for _, word in copies} == {ZERO, ONE}
    assert copies <= outputs


@pytest.mark.parametrize("schedule", ["lockstep", "solo", "hold"])
def test_one_phase_fills_nearly_all_of_the_arrays(schedule):
    assert (run(schedule=schedule)["R"] != EMPTY).mean() >= 0.9
