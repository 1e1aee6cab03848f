"""Real processes, real signals and real shared memory, with both kinds of worker."""

import os
import pickle
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import psutil
import pytest

import shmcons
from shmcons.live.resources import HAS_NICENESS, pinnable_cpus
from shmcons.protocols.binary.registry import BUILT_IN


def faults(report):
    return Counter(attempt["fault"] for attempt in report.attempts if attempt["fault"])


@pytest.mark.parametrize("procs", [1, 2, 3, 8, 64, 65])
def test_everyone_decides_one_input(warm_run, portable, procs):
    procs = min(procs, 9) if portable else procs  # tests/live has a run of 64 interpreters
    report = warm_run(procs=procs, seed=procs)
    assert report.decisions == [report.value] * procs
    assert report.value in report.inputs
    assert report.work == sum(int(counts.sum()) for counts in report.accesses.values())
    assert report.hotness == max(counts.max() for counts in report.accesses.values())
    assert 1 <= report.hot_spot <= report.overlap <= procs


@pytest.mark.parametrize("protocol", BUILT_IN)
@pytest.mark.parametrize("bit", [0, 1])
def test_equal_inputs_are_decided(warm_run, protocol, bit):
    assert warm_run([bit] * 5, protocol=protocol).decisions == [bit] * 5


@pytest.mark.parametrize("inputs", [(1, 1), [True, True], np.ones(2, int), np.ones(2, bool), iter])
def test_inputs_may_be_any_sequence_of_bits(warm_run, inputs):
    assert warm_run(iter([1, 1]) if inputs is iter else inputs, trace=False).value == 1


@pytest.mark.slow
def test_consensus_works_from_a_command_line_program_and_prints_nothing(portable):
    program = f"import shmcons; print(shmcons.consensus([0, 0], portable={portable}))"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("0\n", "")


@pytest.mark.slow
def test_threads_can_run_at_once_and_leave_no_process(portable):
    before, consensus = psutil.Process().children(), partial(shmcons.consensus, portable=portable)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(consensus, [[0, 0], [1, 1], [0, 0]])) == [0, 1, 0]
    assert psutil.Process().children() == before


def test_an_untraced_run_measures_work_alone(warm_run):
    report = warm_run([0, 1], trace=False)
    assert report.work > 0
    assert (report.hotness, report.hot_spot, report.contention_cost, report.accesses) == (None,) * 4


def test_a_report_can_be_pickled():
    report = shmcons.run([0, 1])
    copy = pickle.loads(pickle.dumps(report))
    assert copy == report
    assert (copy.accesses["C"] == report.accesses["C"]).all()


def test_with_no_budget_everyone_takes_alternate(warm_run):
    report = warm_run(procs=8, constants=shmcons.Constants(budget=0))
    assert (report.fallbacks, report.decisions) == (8, [report.value] * 8)


@pytest.mark.parametrize("protocol", BUILT_IN)
def test_a_successor_decides_in_its_predecessors_seat(warm_run, protocol):
    report = warm_run(procs=4, restart=3, protocol=protocol, seed=2)
    assert len(report.attempts) == 7
    assert faults(report)["restart"] == 3
    assert report.decisions == [report.value] * 4


@pytest.mark.parametrize("resume", [False, True])
def test_a_stopped_process_decides_only_if_it_is_resumed(warm_run, resume):
    report = warm_run(procs=4, stop=3, resume=resume, seed=3)
    stopped = [attempt["decision"] for attempt in report.attempts if attempt["fault"]]
    assert set(stopped) == {report.value if resume else None}


@pytest.mark.parametrize(
    ("protocol", "inputs", "error", "cause"),
    [
        ("Stubborn", [0, 1], shmcons.ViolationError, "agreement is broken"),
        ("Contrary", [0, 0], shmcons.ViolationError, "validity is broken"),
    ],
)
def test_a_run_checks_itself(warm_run, protocol, inputs, error, cause):
    with pytest.raises(error, match=cause) as caught:
        warm_run(inputs, protocol=f"protocols.faulty_protocols:{protocol}", trace=False)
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
        ([0, 1], {"cpus": [1 << 20]}, ValueError, "not available|cannot pin"),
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


@pytest.mark.slow
def test_some_exit_normally_while_others_take_alternate(warm_run):
    for seed in range(300):
        steps = sorted(each["steps"] for each in warm_run(procs=8, seed=seed, trace=False).attempts)
        constants = shmcons.Constants(budget=steps[seed % 8])
        report = warm_run(procs=8, seed=seed, constants=constants, trace=False)
        assert report.decisions in ([0] * 8, [1] * 8)
        if 0 < report.fallbacks < 8:
            return
    pytest.fail("no run was mixed")


@pytest.mark.slow
def test_a_run_ends_at_its_time_out(warm_run):
    warm_run(procs=2)  # so that no start-up counts
    with pytest.raises(shmcons.IncompleteError, match=r"2 of 2 processes .* time-out of 1 s"):
        warm_run([0, 1], protocol="protocols.faulty_protocols:Endless", timeout=1, trace=False)


def test_a_misuse_of_the_port_is_the_callers_error_and_names_its_line(warm_run):
    with pytest.raises(ValueError, match=r"an address .*faulty_protocols.py, line"):
        warm_run([0, 1], protocol="protocols.faulty_protocols:Crashing")


def test_a_protocol_that_raises_has_not_decided(warm_run):
    class Raising:
        def __init__(self, procs, layout):
            layout.add("WORD", 1)

        def propose(self, port, bit, seat):
            return 1 // port.load(0)

    with pytest.raises(shmcons.IncompleteError, match="ZeroDivisionError") as caught:
        warm_run([0, 1], protocol=Raising)
    assert (caught.value.report.inputs, caught.value.report.value) == ([0, 1], None)


class Placed(shmcons.Algorithm):
    def __init__(self, procs, layout):
        self.word = layout.add("WORD", 1)

    def process(self, port, seat):
        port.load(self.word[0])
        return tuple(pinnable_cpus()), os.nice(0)


@pytest.mark.skipif(not (HAS_NICENESS and pinnable_cpus()), reason="this system refuses them")
def test_pinning_and_priorities_reach_the_workers_of_one_run_and_nobody_else(warm_run):
    before = cpus, niceness = tuple(pinnable_cpus()), os.nice(0)
    assert {each[0] for each in warm_run(procs=3, protocol=Placed, cpus=cpus[:1], hogs=1).results} == {
        cpus[:1]
    }
    lowered = warm_run(procs=3, protocol=Placed, nice=True, seed=1).results
    assert max(each[1] for each in lowered) > min(niceness, 18)
    assert warm_run(procs=3, protocol=Placed).results == [before] * 3
    assert (tuple(pinnable_cpus()), os.nice(0)) == before
