from collections import Counter

import pytest
from protocols.protocol_support import constants, run

CLOCK = "clock.convergence"
DEFAULT = constants()


def hotness(done):
    return max(Counter(index for _, index, _ in done.accesses(CLOCK)).values())


@pytest.mark.parametrize("schedule", ["lockstep", "random", "solo", "hold"])
def test_the_clock_does_not_stall(schedule):
    done = run(schedule=schedule)
    assert done[CLOCK].any(axis=2).all()
    assert max(attempt.steps for attempt in done.attempts) < DEFAULT["budget"]


def test_a_process_never_returns_to_an_array():
    arrays = {}
    for seat, index, _ in run(schedule="random").stores(CLOCK):
        arrays.setdefault(seat, []).append(index[:2])
    assert len(arrays) == 16
    assert all(visited == sorted(visited) for visited in arrays.values())


@pytest.mark.slow
@pytest.mark.parametrize("schedule", ["lockstep", "solo"])
def test_the_papers_clock_takes_a_number_of_updates_proportional_to_its_cells(schedule):
    updates = Counter(
        index[0] for _, index, _ in run(schedule=schedule, aimed_clock=0, coins=3).stores(CLOCK)
    )
    cells = DEFAULT["clock_arrays"] * DEFAULT["clock_cells"]
    assert len(updates) == 4
    assert all(cells <= count <= 6 * cells for count in updates.values())


def test_a_process_alone_sets_each_cell_of_the_aimed_clock_once_and_leaves_three_quarters_set():
    done = run(schedule="solo")
    assert set(Counter(index for _, index, _ in done.stores(CLOCK)).values()) == {1}
    assert done[CLOCK].mean(axis=2).min() >= 3 / 4


@pytest.mark.slow
def test_lemma_24_the_unfolded_clock_gets_no_hotter_with_more_phases():
    assert hotness(run(coins=31)) < 1.5 * hotness(run(coins=3))


@pytest.mark.slow
def test_the_folded_clock_gets_hotter_with_every_phase():
    assert hotness(run(coins=31, folded_clock=1)) > 4 * hotness(run(coins=3, folded_clock=1))


@pytest.mark.parametrize("schedule", ["lockstep", "solo"])
def test_the_folded_clock_passes_through_every_phase_in_three_arrays(schedule):
    done = run(schedule=schedule, folded_clock=1)
    assert done[CLOCK].shape == (1, 3, 32)
    assert done["C"].any(axis=1).all()
    assert (len(done.decisions), done.fallbacks) == (1, 0)


@pytest.mark.slow
def test_each_array_of_the_folded_clock_holds_its_own_residue_modulo_3():
    words = {word for _, _, word in run(folded_clock=1).stores(CLOCK)}  # each is its value, less its array
    assert len(words) > DEFAULT["coins"]
    assert all(word % 3 == 0 for word in words)
