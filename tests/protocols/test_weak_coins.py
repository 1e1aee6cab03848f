from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from protocols.protocol_support import run

from shmcons.protocols.binary.aumann_bender.butterfly import Butterfly
from shmcons.protocols.binary.cells import EMPTY, ONE, ZERO


@given(st.integers(2, 300), st.integers(2, 8), st.data())
def test_one_path_joins_each_input_to_each_output(cells, radix, data):
    wiring = Butterfly(cells, radix)
    paths = [data.draw(st.integers(0, wiring.width - 1))]
    for level in range(wiring.depth, 0, -1):
        offsets = [digit * wiring.stride[level] for digit in range(wiring.fan_in[level])]
        paths = [wiring.first_predecessor(level, cell) + offset for cell in paths for offset in offsets]
    assert sorted(paths) == list(range(wiring.width))


def test_an_output_is_the_or_of_its_own_inputs():
    levels = run(schedule="solo", coins=24, coin_input_fills=48, coin_fills=48)["B"]
    expected = levels[0].max(axis=1)
    assert set(expected) == {ZERO, ONE}
    assert (levels[-1] == expected[:, None]).all()


@pytest.mark.slow
def test_a_scheduler_cannot_tell_the_coins_from_the_accesses():
    heads, tails = run(coin_odds=1), run(coin_odds=1 << 24)
    assert (set(heads["B"][-1].flat) - {EMPTY}, set(tails["B"][-1].flat) - {EMPTY}) == ({ONE}, {ZERO})

    def until_counting(done):
        steps = [event[:3] for event in done.events if event[1] in ("load", "store")]
        counting = done.regions["W.in"]
        return steps[: next(at for at, step in enumerate(steps) if counting.start <= step[2] < counting.stop)]

    assert until_counting(heads) == until_counting(tails)


@pytest.mark.slow
def test_lemma_8_the_accesses_to_a_level_are_spread_over_its_cells():
    accesses = Counter(index for _, index, _ in run().accesses("B") if index[0] == 1)
    assert max(accesses.values()) <= 2 * sum(accesses.values()) / run()["B"][1].size
