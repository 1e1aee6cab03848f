"""Locks, semaphores and conditions, named sections and `reach`, in every tool."""

import pytest
from algorithms.small import line_of, report_of

import shmcons
from shmcons import examples
from shmcons.algorithms.events import BLOCKING, Use
from shmcons.algorithms.holders import Holders

DRIVERS = pytest.mark.parametrize(
    "driver", [shmcons.simulate, pytest.param(shmcons.run, marks=pytest.mark.slow)]
)
MEMORIES = pytest.mark.parametrize("memory", ["sc", "tso", "c11"])


def monitor(process, permits=1, **members):
    """It has a register X, a lock L, a semaphore S and a condition C, and no atomics."""

    def lay_out(self, procs, layout):
        self.x, self.lock = layout.add("X")[0], layout.lock("L")
        self.semaphore, self.condition = layout.semaphore("S", permits), layout.condition("C", self.lock)

    own = {"__init__": lay_out, "process": process, "__module__": __name__}
    return type("Mine", (shmcons.Algorithm,), own | members)


def add(self, port):
    port.store(self.x, port.load(self.x, "plain") + 1, "plain")


def add_with_the_lock(self, port, seat):
    with self.lock.held(port):
        add(self, port)


def add_with_the_semaphore(self, port, seat):
    self.semaphore.acquire(port)
    add(self, port)
    self.semaphore.release(port)


def counts_all(self, results, memory):
    return memory[self.x] == len(results)


@MEMORIES
@pytest.mark.parametrize("process", [add_with_the_lock, add_with_the_semaphore])
def test_each_excludes_and_synchronises(process, memory):
    assert shmcons.check(monitor(process, holds=counts_all), 3, memory=memory)


@DRIVERS
@pytest.mark.parametrize("process", [add_with_the_lock, add_with_the_semaphore])
def test_so_it_does_in_a_run(process, driver):
    assert driver(protocol=monitor(process), procs=6).memory["X"] == 6


@pytest.mark.slow
@pytest.mark.parametrize("machine", ["coherent", "stall"])
def test_and_on_a_machine(machine):
    assert shmcons.simulate(protocol=examples.BoundedBuffer, procs=6, machine=machine, seed=1).time > 0


def test_and_in_the_odds():
    assert shmcons.odds(monitor(add_with_the_lock, holds=counts_all), 3).least == 1
    found = shmcons.odds(monitor(add_with_the_semaphore, permits=2, holds=counts_all))
    assert (found.least, found.most) == (0, 1)


def test_a_semaphore_admits_as_many_as_its_count_and_then_holds_nobody_up():
    assert shmcons.check(monitor(add_with_the_semaphore, permits=2), memory="c11").broken == "data race"

    def pass_through(self, port, seat):
        self.semaphore.acquire(port)
        self.semaphore.release(port)

    assert shmcons.check(monitor(pass_through, permits=2), require="wait-free").most_steps == 2
    assert shmcons.check(monitor(pass_through, permits=2), 3, require="starvation-free").broken


def crossed(self, port, seat):
    first, second = (self.lock, self.semaphore) if seat else (self.semaphore, self.lock)
    first.acquire(port)
    port.store(self.x, port.load(self.x))
    second.acquire(port)


CROSSED = (
    "deadlock: seats 0 and 1 wait for ever; seat 0 holds S and waits for L; seat 1 holds L and waits for S"
)


@MEMORIES
def test_a_deadlock_says_who_holds_and_who_waits(memory):
    found = shmcons.check(examples.PhilosophersLeftFirst, 3, memory=memory)
    assert found.reason.split("; ")[1:] == [
        f"seat {seat} holds FORK{seat} and waits for FORK{(seat + 1) % 3}" for seat in range(3)
    ]


def test_so_it_does_in_a_simulation():
    assert report_of(shmcons.simulate, monitor(crossed), schedule="lockstep").violation == CROSSED


@DRIVERS
def test_a_lock_that_is_never_released_names_its_holder(driver):
    def keep(self, port, seat):
        self.lock.acquire(port)

    assert "waits for L; seat " in (reason := report_of(driver, monitor(keep)).violation)
    assert reason.endswith(" holds L")


def test_a_killed_holder_keeps_its_lock():
    assert shmcons.check(monitor(add_with_the_lock), kills=1).reason.endswith(" holds L")


def release_anothers(self, port, seat):
    self.lock.release(port) if seat else self.lock.acquire(port)


@pytest.mark.parametrize("process", [release_anothers, lambda self, port, seat: self.condition.wait(port)])
def test_releasing_a_lock_that_one_does_not_hold_is_a_violation(process):
    found = shmcons.check(monitor(process))
    assert found.broken == report_of(shmcons.simulate, monitor(process)).broken == "lock not held"
    assert found.counterexample.steps[-1]["kind"] in ("not_held", "return")
    assert "releases L, which it does not hold" in found.reason
    with pytest.raises(ValueError, match="which it does not hold"):
        shmcons.odds(monitor(process))


def waking(notify):
    """Seat 0 waits until all the others wait, and notifies once. Each gives its place among the woken."""

    def process(self, port, seat):
        if seat == 0:
            port.wait_until(lambda: port.load(self.x) == self.waiters)
        with self.lock.held(port):
            if seat:
                add_atomically(self, port)
                self.condition.wait(port)
                notify(self.condition, port)
                return add_atomically(self, port) - self.waiters
            return notify(self.condition, port)

    return process


def add_atomically(self, port):
    port.store(self.x, count := port.load(self.x) + 1)
    return count


@MEMORIES
@pytest.mark.slow
def test_the_search_tries_every_waiter_that_notify_could_wake(memory):
    for first in 1, 2, 3:
        never_first = monitor(
            waking(shmcons.Condition.notify), waiters=3, holds=lambda self, got, first=first: got[first] != 1
        )
        found = shmcons.check(never_first, 4, memory=memory)
        assert f"notifies C: wakes seat {first}" in str(found)


def test_notify_wakes_one_and_notify_all_every_one():
    def process(self, port, seat):
        if seat == 0:
            port.wait_until(lambda: port.load(self.x) == 2)
        with self.lock.held(port):
            if seat == 0:
                return self.notify(port)
            add_atomically(self, port)
            return self.condition.wait(port)

    assert shmcons.check(monitor(process, notify=lambda self, port: self.condition.notify_all(port)), 3)
    found = shmcons.check(monitor(process, notify=lambda self, port: self.condition.notify(port)), 3)
    assert found.broken == "deadlock" and found.reason.endswith("waits on C")


@pytest.mark.parametrize("notify", [shmcons.Condition.notify, shmcons.Condition.notify_all])
def test_a_condition_has_room_for_more_seats_than_a_word_has_bits(notify):
    report = shmcons.simulate(protocol=monitor(waking(notify), waiters=69), procs=70, seed=1, trace=False)
    assert sorted(report.results[1:]) == list(range(1, 70))


@pytest.mark.parametrize("twin", [examples.BoundedBufferWithIf, examples.BoundedBufferOneCondition])
@MEMORIES
def test_a_broken_buffer_is_shown_in_30_steps_and_each_operation_is_one(twin, memory):
    steps = shmcons.check(twin, 3, memory=memory).counterexample.steps
    assert len(steps) <= 30 and {step["register"] for step in steps} == {None, "ITEM"}
    assert all("self." in step["source"] for step in steps if step["kind"] in BLOCKING)


def holders_after(steps):
    holders = Holders()
    for step in steps:
        holders.hear(step["seat"], step["kind"], Use(**step["value"]) if step["kind"] in BLOCKING else None)
        assert all(len(seats) <= 1 for seats in holders.holding.values())
    return holders


def test_a_replay_file_says_who_holds_and_awaits_each_lock(tmp_path):
    shmcons.check(examples.PhilosophersLeftFirst).counterexample.save(tmp_path / "found")
    report_of(shmcons.simulate, examples.PhilosophersLeftFirst, schedule="lockstep", save=tmp_path / "run")
    for name in "found", "run":
        recording = shmcons.replay(tmp_path / name)
        assert recording.about["blocking"] == [["FORK0", "lock", 0], ["FORK1", "lock", 0]]
        assert holders_after(recording).describe(1) == "seat 1 holds FORK1 and waits for FORK0"


@DRIVERS
def test_a_runs_steps_never_show_two_holders(driver):
    steps = [each._asdict() for each in driver(protocol=examples.BoundedBuffer, procs=5).evidence.retell()]
    assert [step["kind"] for step in steps].count("acquire") == 8
    assert not any(holders_after(steps).holding.values())


@pytest.mark.slow
def test_three_philosophers_eat_on_real_processes():
    events = shmcons.run(protocol=examples.Philosophers, procs=3).events
    assert sorted(event["name"] for event in events if event["kind"] == "enter") == [0, 0, 1, 1, 2, 2]


def without_the_port(self, port, seat):
    with self.lock:
        pass


def without_with(self, port, seat):
    self.lock.held(port)


def with_the_seat(self, port, seat):
    self.semaphore.acquire(seat)


def without_arguments(self, port, seat):
    self.condition.notify()


def unknown_method(self, port, seat):
    self.condition.signal(port)


@pytest.mark.parametrize(
    "slip", [without_the_port, without_with, with_the_seat, without_arguments, unknown_method]
)
def test_a_slip_is_refused_with_its_line(slip):
    with pytest.raises(TypeError, match=line_of(slip, 1)):
        shmcons.check(monitor(slip))


@pytest.mark.parametrize(
    ("lay_out", "cause"),
    [
        (lambda layout: layout.lock(0), "a name must be text"),
        (lambda layout: layout.semaphore("S", -1), "the count of semaphore 'S'"),
        (lambda layout: layout.condition("C", "L"), "needs a lock"),
    ],
)
def test_a_bad_layout_names_its_cause(lay_out, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        lay_out(shmcons.Layout())


def test_each_name_is_a_section_of_its_own():
    def transfer(self, port, seat):
        with port.critical(("own", seat)), self.lock.held(port), port.critical("bank"):
            pass
        with port.critical(self.last(seat)):
            pass

    assert shmcons.check(monitor(transfer, last=lambda self, seat: seat))
    shared = monitor(transfer, last=lambda self, seat: "till")
    assert "seats 0 and 1 are in the critical section 'till' at once" in shmcons.check(shared).reason
    assert "enters the critical section 'bank'" in str(shmcons.check(shared))


def test_a_section_does_not_nest_in_itself():
    def twice(self, port, seat):
        with port.critical("a"), port.critical("a"):
            pass

    with pytest.raises(ValueError, match="is in the critical section 'a' already"):
        shmcons.check(monitor(twice), 1)


def test_a_label_that_no_run_reaches_is_a_violation():
    class OneAtATime(examples.ReadersWriters):
        def begin_reading(self, port):
            self.room.acquire(port)
            self.count(port, +1)

        def end_reading(self, port):
            self.count(port, -1)
            self.room.release(port)

    assert "must_reach" in shmcons.check(examples.ReadersWriters, 3).checked
    for options in {}, {"require": "deadlock-free"}:
        found = shmcons.check(OneAtATime, 3, **options)
        assert (found.verdict, found.broken) == ("violated", "must_reach")
        assert str(found) == "Violated: no run reaches 'two readers'." and "two readers" in found.to_html()
    assert shmcons.check(OneAtATime, 3, max_states=20).verdict == "incomplete"
    with pytest.raises(ValueError, match="must_reach must be a tuple"):
        shmcons.check(monitor(add_with_the_lock, must_reach="two"))
