"""What was not verified is never a pass, in any tool."""

import time

import numpy as np
import pytest
from algorithms.small import algorithm, line_of, report_of
from support import command

import shmcons
from shmcons import examples
from shmcons.algorithms import linearizability, watchdog

DRIVERS = [shmcons.simulate, pytest.param(shmcons.run, marks=pytest.mark.slow)]


def look(port, seat):
    return port.load(0)


def test_a_search_is_true_only_if_it_holds():
    found = [
        shmcons.check(examples.Peterson),
        shmcons.check(examples.PetersonWithoutFence),
        shmcons.check(examples.Peterson, max_states=5),
        shmcons.explore([lambda port: port.load(0)]),
        shmcons.explore([lambda port: port.load(0)], invariant=lambda *_: False),
        shmcons.odds(examples.Splitter),
        shmcons.odds(examples.SplitterDoorFirst),
        shmcons.odds(examples.Splitter, max_states=2),
        shmcons.odds(examples.TicketLockByLoadAndStore),
    ]
    assert list(map(bool, found)) == [True, False, False, True, False, True, False, False, False]


@pytest.mark.slow
@pytest.mark.parametrize("truth", [True, False])
def test_so_is_a_run_or_a_campaign(truth, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mine = algorithm(look, holds=lambda self, results: truth)
    assert bool(report_of(shmcons.simulate, mine)) is bool(shmcons.attack(mine, procs=2, runs=2)) is truth
    assert bool(shmcons.stress(protocol=mine, procs=2, runs=1)) is truth
    assert bool(shmcons.sweep(protocol=mine, procs=2, seeds=1)) is truth


@pytest.mark.parametrize("answer", [(False,), [False], iter([False]), "no", None, 2, np.array([False])])
def test_only_a_truth_value_will_do(answer):
    def answering(*_):
        return answer

    for ask in (
        lambda: shmcons.check(algorithm(look, holds=answering)),
        lambda: shmcons.check(algorithm(look, invariant=answering)),
        lambda: shmcons.simulate(protocol=algorithm(look, holds=answering), procs=2),
        lambda: shmcons.odds(algorithm(look), event=answering),
        lambda: shmcons.explore([lambda port: port.load(0)], invariant=answering),
    ):
        with pytest.raises(TypeError, match=f"must give True or False.*{line_of(answering, 0)}"):
            ask()


@pytest.mark.parametrize("answer", [True, 1, np.True_, False, 0, np.False_])
def test_a_bit_or_numpys_bool_is_one(answer):
    assert bool(shmcons.check(algorithm(look, holds=lambda self, results: answer))) == answer


class Register:
    value = 0

    def read(self):
        return self.value


def locked_out(port, seat):
    if port.load(0):
        with port.critical():
            pass


IDLE = {
    "no process loads or stores": algorithm(lambda port, seat: None),
    "no operation was performed": algorithm(look, spec=Register),
    "nobody ever enters": algorithm(locked_out),
}


@pytest.mark.parametrize("why", IDLE)
def test_nothing_judged_is_incomplete(why):
    for options in {}, {"require": "deadlock-free"}, {"forever": True}:
        found = shmcons.check(IDLE[why], **options)
        assert (found.verdict, why in found.reason) == ("incomplete", True)
    assert why in shmcons.attack(IDLE[why], procs=2, runs=2).incomplete
    with pytest.raises(shmcons.IncompleteError, match=why):
        shmcons.simulate(protocol=IDLE[why], procs=2)


@pytest.mark.slow
def test_so_it_is_on_real_processes_and_in_a_sweep():
    why = "no operation was performed"
    assert why in report_of(shmcons.run, IDLE[why]).incomplete
    assert why in shmcons.stress(protocol=IDLE[why], procs=2, runs=2).failure
    assert why in shmcons.sweep(protocol=IDLE[why], procs=2, seeds=1).rows[0]["incomplete"]


def test_an_attack_goes_on_past_a_run_in_which_nobody_enters():
    def try_lock(port, seat):
        port.store(seat, 1)
        if not port.load(1 - seat):
            with port.critical():
                pass

    assert not report_of(shmcons.simulate, algorithm(try_lock), schedule="lockstep")
    assert shmcons.attack(algorithm(try_lock), procs=2, runs=20, seed=1, schedules=["solo"])


def test_a_consensus_class_has_its_other_properties_judged_too():
    for name in "holds", "invariant":
        strict = type("Strict", (examples.CasConsensus,), {name: lambda self, seen: False})
        assert shmcons.check(strict).broken == report_of(shmcons.simulate, strict).broken == "property"


def test_a_logger_makes_no_lock():
    def logging(port, seat, logger=None):
        if port.load(0):
            logger.critical("never")

    assert shmcons.check(algorithm(logging))


def blink(port, seat):
    while True:
        port.swap(seat, 1 - port.load(seat))


def test_holds_is_not_judged_if_no_run_ends():
    mine = algorithm(blink, holds=lambda self, results: True)
    for found in shmcons.check(mine), shmcons.check(mine, kills=2), shmcons.odds(mine):
        assert (found.verdict, found.reason) == ("incomplete", "no run ends, so holds was never judged")
    assert shmcons.explore([lambda port: blink(port, 0)]).reason == "no run ends, so there is no outcome"


def test_a_history_too_crowded_to_judge_is_incomplete(monkeypatch):
    monkeypatch.setattr(linearizability, "_MOST_PREFIXES", -1_000)
    with pytest.raises(shmcons.IncompleteError, match="too many operations overlapped"):
        shmcons.simulate(protocol=examples.MaxRegister, procs=3)
    assert not shmcons.attack(examples.MaxRegister, procs=3, runs=2)


def only_seat_zero(port, seat):
    if port.load(0) == seat:
        with port.critical():
            pass


@pytest.mark.parametrize("require", ["deadlock-free", "starvation-free", "lock-free", "wait-free", None])
def test_a_lock_does_not_get_on_by_returning(require):
    found = shmcons.check(algorithm(only_seat_zero), require=require, forever=not require)
    assert found.broken == (require or "starvation")
    assert "seat 1 can return for ever without entering" in found.reason


def test_no_progress_is_passed_if_a_run_is_cut_off():
    def counting(port, seat):
        if port.fetch_add(0, 1) > 3:
            raise shmcons.IncompleteError("enough")

    for options in {"require": "wait-free"}, {"require": "obstruction-free"}, {"forever": True}:
        found = shmcons.check(algorithm(counting), **options)
        assert (found.verdict, "cut off at a bound" in found.reason) == ("incomplete", True)


@pytest.mark.parametrize("memory", ["sc", "tso", "c11"])
def test_a_loop_does_not_hide_where_a_process_may_stop(memory):
    def turns(port, seat, says_so):
        while True:
            while port.load(0) != seat:
                pass
            with port.critical():
                pass
            port.store(0, 1 - seat)
            if says_so:
                port.may_stop()

    silent, frank = (algorithm(lambda *it, says=says: turns(*it, says)) for says in (False, True))
    assert "call port.may_stop()" in shmcons.check(silent, memory=memory, require="deadlock-free").reason
    assert shmcons.check(frank, memory=memory, require="deadlock-free").broken == "deadlock-free"
    assert shmcons.check(silent, memory=memory)
    assert "stops for good" in str(shmcons.check(frank, memory=memory))


def test_a_pass_says_what_it_covers():
    def first_line(*arguments, **options):
        return str(shmcons.check(*arguments, **options)).partition(" (")[0]

    def giving_up(port, seat):
        if port.swap(0, 1) and port.load(1):
            raise shmcons.IncompleteError("gave up")
        port.store(1, 1)

    assert first_line(examples.Splitter, 3, kills=1) == (
        "Holds for 3 processes, one lap each, up to 1 kill, under tso, with no bound"
    )
    assert first_line(examples.Peterson, memory="sc", require="starvation-free") == (
        "Holds for 2 processes, any number of laps, under sc, with no bound"
    )
    assert first_line(algorithm(giving_up)).endswith(
        "up to the algorithm's own bound, where 2 runs were cut off"
    )
    assert "up to the memory model's bound" in first_line(examples.TicketLock, memory="c11", forever=True)


def dine(port, forks):
    for fork in forks:
        while port.swap(fork, 1):
            pass
    for fork in forks:
        port.swap(fork, 0)


def diners(order, marks=False):
    def silently(port, seat):
        while True:
            dine(port, order(seat))

    def with_marks(port, seat):
        while True:
            dine(port, order(seat))
            port.progress()
            port.may_stop()

    return algorithm(with_marks if marks else silently)


@pytest.mark.parametrize("memory", ["sc", "tso", "c11"])
@pytest.mark.parametrize("marks", [False, True])
def test_some_who_are_stuck_while_another_works_are_deadlocked(memory, marks):
    found = shmcons.check(diners([(0, 1), (1, 0), (2,)].__getitem__, marks), 3, memory=memory)
    assert found.reason.startswith("deadlock: seats 0 and 1 wait for ever")
    assert marks or found.reason.endswith(", while seat 2 keeps working")


@pytest.mark.parametrize("memory", ["sc", "tso", "c11"])
def test_an_endless_loop_that_changes_memory_is_no_deadlock(memory):
    assert shmcons.check(diners(lambda seat: (0, 1)), memory=memory)
    found = shmcons.check(diners(lambda seat: (0, 1)), memory=memory, require="deadlock-free")
    assert (found.verdict, "call port.progress()" in found.reason) == ("incomplete", True)
    assert shmcons.check(diners(lambda seat: (0, 1), marks=True), memory=memory, require="deadlock-free")
    assert shmcons.check(diners(lambda seat: (seat, 1 - seat)), memory=memory, require="deadlock-free").broken


def fidget(port):
    while not port.load(0):
        port.swap(1, 1 - port.load(1))


def enter(port):
    with port.critical():
        pass


def fidget_before_entering(port, seat):
    while True:
        fidget(port)
        enter(port)


@pytest.mark.parametrize("body", [lambda port, seat: fidget(port), fidget_before_entering])
def test_a_wait_is_deadlocked_although_it_changes_memory(body):
    found = shmcons.check(algorithm(body), 1)
    assert found.broken == "deadlock" and "the steps repeat for ever" in str(found)


def stale_spin(port, seat):
    is_set = port.load(0)
    while not is_set:
        seat += 1  # nothing, not even Ctrl-C, interrupts a loop of CPython 3.10 that begins with `try`
        try:  # noqa: SIM105
            seat = abs(seat)
        except:  # noqa: E722
            pass


@pytest.mark.slow
def test_a_loop_that_never_touches_the_port_is_named(monkeypatch):
    monkeypatch.setattr(watchdog, "PATIENCE", 0)
    where = f"{line_of(stale_spin, 2)}, never touches the port"
    for found in shmcons.check(algorithm(stale_spin)), shmcons.odds(algorithm(stale_spin)):
        assert (found.verdict, where in found.reason) == ("incomplete", True)
    with pytest.raises(shmcons.IncompleteError, match=where):
        shmcons.simulate(protocol=algorithm(stale_spin), procs=2)


@pytest.mark.slow
def test_a_timeout_bounds_a_whole_search():
    began = time.monotonic()
    found = shmcons.check(examples.Bakery, 8, max_states=10**8, timeout=0.2)
    assert found.reason == "the time ran out; timeout (--timeout) raises that cap"
    assert line_of(stale_spin, 2) in shmcons.check(algorithm(stale_spin), timeout=0.2).reason
    assert time.monotonic() - began < watchdog.PATIENCE
    done = command("check", "--timeout", "0.2")
    assert (done.returncode, "the time ran out" in done.stdout) == (3, True)
