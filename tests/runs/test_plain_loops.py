"""A plain spin loop ends under every schedule and on real processes, or is reported as a hang."""

import itertools
import time

import pytest

import shmcons
from shmcons.sim.registry import SCHEDULES


class Countdown(shmcons.Algorithm):
    """The seats go in turn, the last first, so each must wait for one that a scheduler may never want."""

    max_steps = 100_000

    def __init__(self, procs, layout):
        self.turn, self.other = layout.add("TURN", initial=procs), layout.add("OTHER", procs)

    def process(self, port, seat):
        self.wait(port, seat)
        with port.critical():
            port.store(self.other[seat], 1)
        port.store(self.turn[0], seat)
        return seat

    def wait(self, port, seat):
        while port.load(self.turn[0]) != seat + 1:
            pass


class ByAGenerator(Countdown):
    def wait(self, port, seat):
        while not all(port.load(self.other[later]) for later in range(seat + 1, len(self.other))):
            pass
        super().wait(port, seat)


class ByAnAtomic(Countdown):
    atomics = True

    def wait(self, port, seat):
        while port.compare_and_swap(self.turn[0], seat + 1, 99) != seat + 1:
            port.store(self.other[seat], 0)


class Counting(Countdown):
    def wait(self, port, seat):
        for _ in itertools.count():
            if port.load(self.turn[0]) == seat + 1:
                return


class Never(Countdown):
    max_steps = 5_000

    def wait(self, port, seat):
        super().wait(port, seat + 100)


@pytest.mark.parametrize("memory", ["sc", "tso"])
@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("algorithm", [Countdown, ByAGenerator])
def test_a_spin_ends_soon_under_any_schedule(algorithm, schedule, memory):
    report = shmcons.simulate(protocol=algorithm, procs=4, schedule=schedule, memory=memory, seed=1)
    assert report.results == [0, 1, 2, 3] and report.work < 3_000


@pytest.mark.parametrize("algorithm", [ByAnAtomic, Counting])
def test_so_does_one_that_writes_in_vain_or_counts(algorithm):
    assert shmcons.simulate(protocol=algorithm, procs=3, schedule="solo").results == [0, 1, 2]


def test_a_bounded_loop_is_no_wait():
    class Delay(Countdown):
        def process(self, port, seat):
            for _ in itertools.repeat(None, 1_000):
                port.load(self.turn[0])
            return port.load(self.other[0]) or port.store(self.other[0], seat + 1)

    assert shmcons.simulate(protocol=Delay, procs=2, schedule="solo").results == [None, 1]


def test_a_loop_that_only_seems_to_spin_is_not_called_a_deadlock():
    ticks = itertools.count()

    def clock():
        return next(ticks)

    class ByAClock(Countdown):
        def wait(self, port, seat):
            while clock() < 2_000:
                port.load(self.turn[0])

    assert shmcons.simulate(protocol=ByAClock, procs=1).work == 2_002


@pytest.mark.parametrize("procs", [1, 64])
def test_a_spin_that_nobody_ends_is_a_hang(procs):
    with pytest.raises(shmcons.IncompleteError, match="so it hangs") as caught:
        shmcons.simulate(protocol=Never, procs=procs)
    assert caught.value.report.violation is None


def test_so_it_is_on_real_processes(warm_run):
    with pytest.raises(shmcons.IncompleteError, match="so it hangs") as caught:
        warm_run(protocol=Never, procs=3)
    assert caught.value.report.violation is None


@pytest.mark.slow
def test_a_real_process_may_spin_for_longer_than_its_steps_while_another_is_at_work(warm_run):
    class Slow(Countdown):
        max_steps = 2_000

        def wait(self, port, seat):
            time.sleep(0.2 * seat)
            super().wait(port, seat)

    report = warm_run(protocol=Slow, procs=2)
    assert report.results == [0, 1] and report.attempts[0]["steps"] > Slow.max_steps


@pytest.mark.slow
def test_a_stopped_process_is_resumed_once_the_others_only_spin(warm_run, portable):
    class Stoppable(Countdown):
        max_steps, survives = 2_000, ("stop",)

    assert warm_run(protocol=Stoppable, procs=3, stop=2, resume=True, seed=1).results == [0, 1, 2]
    found = shmcons.stress(protocol=Stoppable, procs=3, runs=4, seed=1, portable=portable)
    assert found.failure is None


class WritesWhileItWaits(Countdown):
    max_steps = 20_000

    def wait(self, port, seat):
        while port.load(self.turn[0]) != seat + 1:
            port.store(self.other[seat], port.below(2))


class WritesInItsCondition(WritesWhileItWaits):
    def wait(self, port, seat):
        port.wait_until(lambda: port.store(self.other[seat], 0) or port.load(self.turn[0]) == seat + 1)


@pytest.mark.parametrize("algorithm", [WritesWhileItWaits, WritesInItsCondition])
@pytest.mark.slow
def test_steps_spent_waiting_for_a_stopped_process_are_no_hang(warm_run, algorithm):
    for seed in range(20):
        report = warm_run(protocol=algorithm, procs=2, stop=1, resume=True, seed=seed, timeout=20)
        assert report.results == [0, 1]
        if report.attempts[0]["steps"] > algorithm.max_steps:
            return
    pytest.fail("nobody ever waited for a stopped process")


def test_a_loop_that_goes_on_after_the_resumption_is_a_hang(warm_run):
    class Restless(Countdown):
        max_steps = 2_000

        def wait(self, port, seat):
            while True:
                port.store(self.other[seat], 1)

    with pytest.raises(shmcons.IncompleteError, match="so it hangs"):
        warm_run(protocol=Restless, procs=2, stop=1, resume=True, seed=1)


@pytest.mark.slow
def test_a_stop_lasts_for_good_only_if_the_algorithm_claims_to_survive_a_kill(tmp_path, monkeypatch):
    class Patient(Countdown):
        max_steps, survives = 2_000, ("stop",)
        typical_steps = 1  # so that a victim stops before it can pass the turn on

    class Boastful(Patient):
        survives = ("stop", "kill")

    monkeypatch.chdir(tmp_path)
    mix = {"procs": 3, "runs": 1, "seed": 9}  # two stops, no kill, and no resumption
    assert shmcons.stress(protocol=Patient, **mix).failure is None
    assert shmcons.stress(protocol=Boastful, **mix).hangs == 1
