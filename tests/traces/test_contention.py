import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shmcons
from shmcons.examples import CasConsensus
from shmcons.registers.entries import ADDRESS_SHIFT, TIME_SHIFT
from shmcons.traces import contention

LOAD, STORE = 0, 1


def traces_of(processes):
    return [
        np.array(
            [time << TIME_SHIFT | address << ADDRESS_SHIFT | kind for time, address, kind in steps], np.int64
        )
        for steps in processes
    ]


def measure(processes, entered, words):
    found = contention.measure(traces_of(processes), entered, words)
    return found.loads.tolist(), found.stores.tolist(), found.hot_spots.tolist(), found.cost


def test_three_that_wait_on_one_register_pay_for_each_who_goes_before():
    # All are pending from 0. The first delays two, and the second one.
    processes = [[(1, 0, LOAD)], [(2, 0, STORE)], [(3, 0, LOAD)]]
    assert measure(processes, [0, 0, 0], 2) == ([2, 0], [1, 0], [3, 0], 3)


def test_processes_that_take_turns_make_a_register_hot_and_never_contend():
    processes = [[(1, 0, LOAD), (2, 0, STORE)], [(4, 0, LOAD), (5, 0, STORE)]]
    assert measure(processes, [0, 3], 1) == ([2], [2], [1], 0)


def test_an_operation_is_pending_only_from_the_step_before():
    # The second comes to register 1 at time 3: after the store at 2, and before the load at 4.
    processes = [[(2, 1, STORE), (4, 1, LOAD)], [(3, 0, LOAD), (5, 1, LOAD)]]
    assert measure(processes, [0, 0], 2) == ([1, 2], [0, 1], [1, 2], 1)


def test_a_process_without_a_step_counts_for_nothing():
    assert measure([[], [(1, 0, LOAD)]], [0, 0], 1) == ([1], [0], [1], 0)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2), st.integers(0, 1)), max_size=40))
def test_the_measures_equal_a_step_by_step_count(schedule):
    loads, stores, hot_spots, cost = [0] * 3, [0] * 3, [0] * 3, 0
    processes = [[] for _ in range(4)]
    for at, (process, address, kind) in enumerate(schedule):
        next_address = {who: where for who, where, _ in reversed(schedule[at:])}
        pending = list(next_address.values()).count(address)
        (stores if kind else loads)[address] += 1
        hot_spots[address], cost = max(hot_spots[address], pending), cost + pending - 1
        processes[process].append((at + 1, address, kind))
    assert measure(processes, [0] * 4, 3) == (loads, stores, hot_spots, cost)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 19)), max_size=40))
def test_a_lines_hot_spot_equals_a_step_by_step_count(schedule):
    hot_spots, processes = [0] * 3, [[] for _ in range(4)]
    for at, (process, address) in enumerate(schedule):
        next_line = {who: where // 8 for who, where in reversed(schedule[at:])}
        hot_spots[address // 8] = max(hot_spots[address // 8], list(next_line.values()).count(address // 8))
        processes[process].append((at + 1, address, LOAD))
    assert contention.measure(traces_of(processes), [0] * 4, 20).line_hot_spots.tolist() == hot_spots


def test_a_long_trace_gives_the_same_in_chunks(monkeypatch):
    processes = [[(3 * step + seat + 1, step % 2, LOAD) for step in range(10)] for seat in range(3)]
    monkeypatch.setattr(contention, "_CHUNK", 7)
    assert measure(processes, [0] * 3, 2) == ([15, 15], [0, 0], [3, 3], 30)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 19), st.integers(0, 1))), st.randoms())
def test_the_count_for_simulations_equals_the_general_one_whenever_processes_arrive(schedule, random):
    processes = [[] for _ in range(4)]
    for time, (process, address, kind) in enumerate(schedule, 1):
        processes[process].append((time, address, kind))
    arrivals = [random.randrange(steps[0][0]) if steps else 0 for steps in processes]
    traces = [bytearray(trace) for trace in traces_of(processes)]
    dense, general = (how(traces, arrivals, 20) for how in (contention.measure_simulated, contention.measure))
    assert all(map(np.array_equal, dense, general))


@pytest.mark.parametrize(
    "how",
    [*({"schedule": name} for name in ("lockstep", "random", "trap")), {"machine": "coherent"}],
    ids=str,
)
def test_all_who_arrive_together_queue_for_their_first_access(how):
    report = shmcons.simulate(protocol=CasConsensus, procs=32, seed=1, **how)
    assert (report.hot_spot, report.line_hot_spot, report.contention_cost) == (32, 32, 32 * 31 // 2)


@pytest.mark.slow
def test_real_processes_arrive_when_they_are_all_let_go():
    assert shmcons.run(protocol=CasConsensus, procs=6).hot_spot == 6


def test_a_successor_arrives_when_its_seat_is_free():
    for seed in range(20):
        assert shmcons.simulate(protocol="conciliator", procs=4, restart=3, seed=seed).hot_spot <= 4


@pytest.mark.parametrize(
    ("schedule", "least", "most"),
    [("solo", 1, 1), ("coherent+spread=1000000000", 1, 1), ("coherent+spread=1600", 2, 31)],
)
def test_nobody_queues_before_arriving_in_the_report_or_in_the_replay(tmp_path, schedule, least, most):
    report = shmcons.simulate(
        protocol=CasConsensus, procs=32, schedule=schedule, seed=1, save=tmp_path / "saved"
    )
    assert least <= report.hot_spot <= most
    assert shmcons.replay(tmp_path / "saved")._page().heat["worst"]["queue"] == report.hot_spot
