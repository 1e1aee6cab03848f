"""Real processes, real signals and real shared memory."""

import os
import pickle
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

import shmcons
from shmcons.live.crew import Crew
from shmcons.protocols.binary.registry import BUILT_IN, DEFAULT
from shmcons.runs.run import plan_run


def faults(report):
    return Counter(attempt["fault"] for attempt in report.attempts if attempt["fault"])


@pytest.mark.parametrize("procs", [1, 2, 3, 8, 64, 65])
def test_everyone_decides_one_input(procs):
    report = shmcons.run(procs=procs, seed=procs)
    assert report.decisions == [report.value] * procs
    assert report.value in report.inputs
    assert report.work == sum(int(counts.sum()) for counts in report.accesses.values())
    assert report.hotness == max(counts.max() for counts in report.accesses.values())
    assert 1 <= report.hot_spot <= report.overlap <= procs


@pytest.mark.parametrize("protocol", BUILT_IN)
@pytest.mark.parametrize("bit", [0, 1])
def test_equal_inputs_are_decided(protocol, bit):
    assert shmcons.run([bit] * 5, protocol=protocol).decisions == [bit] * 5


@pytest.mark.parametrize("inputs", [(1, 1), [True, True], np.ones(2, int), np.ones(2, bool), iter([1, 1])])
def test_consensus_takes_any_sequence_of_bits(inputs):
    assert shmcons.consensus(inputs) == 1


def test_consensus_works_from_a_command_line_program_and_prints_nothing():
    program = "import shmcons; print(shmcons.consensus([0, 0, 0]))"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("0\n", "")


def test_threads_can_run_at_once_and_leave_no_process():
    before = psutil.Process().children()
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(shmcons.consensus, [[0, 0], [1, 1], [0, 0]])) == [0, 1, 0]
    assert psutil.Process().children() == before


def test_an_untraced_run_measures_work_alone():
    report = shmcons.run([0, 1], trace=False)
    assert report.work > 0
    assert (report.hotness, report.hot_spot, report.contention_cost, report.accesses) == (None,) * 4


def test_a_report_can_be_pickled():
    report = shmcons.run([0, 1])
    copy = pickle.loads(pickle.dumps(report))
    assert copy == report
    assert (copy.accesses["C"] == report.accesses["C"]).all()


def test_with_no_budget_everyone_takes_alternate():
    report = shmcons.run(procs=16, budget=0)
    assert (report.fallbacks, report.decisions) == (16, [report.value] * 16)


def test_some_exit_normally_while_others_take_alternate():
    with Crew() as crew:
        for seed in range(3000):
            constants = shmcons.Constants(budget=int(3000 * 1.02 ** (seed % 120)))
            plan = plan_run("half", procs=8, seed=seed, protocol=DEFAULT, constants=constants, trace=False)
            report = plan.report(plan.carry_out(crew))
            assert report.decisions in ([0] * 8, [1] * 8)
            if 0 < report.fallbacks < 8:
                return
    pytest.fail("no run was mixed")


def test_one_survivor_of_64_decides_among_hogs():
    report = shmcons.run(procs=64, hogs=8, kill=32, stop=31, seed=1)
    assert report.value in (0, 1)
    assert faults(report)["kill"] + faults(report)["stop"] == report.decisions.count(None) >= 56


@pytest.mark.parametrize("protocol", BUILT_IN)
def test_a_successor_decides_in_its_predecessors_seat(protocol):
    report = shmcons.run(procs=6, restart=5, protocol=protocol, seed=2)
    assert len(report.attempts) == 11
    assert faults(report)["restart"] >= 3
    assert report.decisions == [report.value] * 6


@pytest.mark.parametrize("resume", [False, True])
def test_a_stopped_process_decides_only_if_it_is_resumed(resume):
    report = shmcons.run(procs=6, stop=5, resume=resume, seed=3)
    stopped = [attempt["decision"] for attempt in report.attempts if attempt["fault"]]
    assert set(stopped) == {report.value if resume else None}


def test_pinning_and_priorities_leave_the_caller_as_it_was():
    before = os.sched_getaffinity(0), os.nice(0)
    report = shmcons.run(procs=8, cpus=[min(before[0])], nice=True, hogs=1)
    assert report.decisions == [report.value] * 8
    assert (os.sched_getaffinity(0), os.nice(0)) == before


@pytest.mark.parametrize(
    ("protocol", "inputs", "error", "cause"),
    [
        ("Stubborn", [0, 1], shmcons.ViolationError, "agreement is broken"),
        ("Contrary", [0, 0], shmcons.ViolationError, "validity is broken"),
        ("Crashing", [0, 1], shmcons.IncompleteError, "faulty_protocols.py, line"),
        ("Endless", [0, 1], shmcons.IncompleteError, "time-out of 2 s"),
    ],
)
def test_a_run_checks_itself(protocol, inputs, error, cause):
    with pytest.raises(error, match=cause) as caught:
        shmcons.run(inputs, protocol=f"faulty_protocols:{protocol}", timeout=2, trace=False)
    assert (caught.value.report.inputs, caught.value.report.value) == (inputs, None)


@pytest.mark.parametrize(
    ("inputs", "options", "error", "cause"),
    [
        ([], {}, ValueError, "from 1 to 4096"),
        ([0] * 4097, {}, ValueError, "from 1 to 4096"),
        ([0, 2], {}, ValueError, "each input"),
        ([0, "1"], {}, TypeError, "each input"),
        (5, {}, TypeError, "sequence of bits"),
        ([0, 1], {"procs": 3}, ValueError, "procs is 3"),
        ([0, 1], {"kill": 1, "stop": 1}, ValueError, "spare none"),
        ([0, 1], {"cpus": [1 << 20]}, ValueError, "not available"),
        ([0, 1], {"timeout": float("nan")}, ValueError, "timeout"),
        ([0, 1], {"constants": {"coins": 3}}, TypeError, "shmcons.Constants"),
    ],
)
def test_a_bad_argument_is_refused(inputs, options, error, cause):
    with pytest.raises(error, match=cause):
        shmcons.run(inputs, **options)


def test_a_python_built_without_memfd_create_runs(monkeypatch):
    monkeypatch.delattr("os.memfd_create", raising=False)
    assert shmcons.run([1, 1]).value == 1
