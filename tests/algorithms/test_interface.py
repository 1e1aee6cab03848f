"""What an Algorithm may say, and what each driver makes of it."""

import json
import subprocess
import sys
from functools import partial
from typing import NamedTuple

import pytest
from support import command, command_json, refusal

import shmcons
from shmcons import examples
from shmcons.harnesses.reduction import ValueAgreement

DRIVERS = pytest.mark.parametrize("driver", [shmcons.simulate, shmcons.run])


def algorithm(body, **claims):
    """Two registers, X[0] and X[1], and `body(port, seat)`."""

    def lay_out(self, procs, layout):
        layout.add("X", 2)

    members = {
        "__init__": lay_out,
        "process": lambda self, port, seat: body(port, seat),
        "__module__": __name__,
    }
    return type("Mine", (shmcons.Algorithm,), members | claims)


def breach(driver, protocol, **options):
    with pytest.raises(shmcons.ViolationError) as caught:
        driver(protocol=protocol, **{"procs": 2, **options})
    return caught.value.report


def test_a_region_gives_addresses():
    layout = shmcons.Layout()
    one, grid = layout.add("ONE"), layout.add("GRID", 2, 3)
    assert (one[0], grid[0, 0], grid[1, 2], list(grid), len(grid)) == (0, 1, 6, [1, 2, 3, 4, 5, 6], 6)
    for index in (0, (2, 0), (0, -1), (0, 0, 0)):
        with pytest.raises(IndexError, match="GRID"):
            grid[index]


class Pair(NamedTuple):
    seat: int
    text: str


@DRIVERS
@pytest.mark.slow
def test_results_come_back_as_the_callers_own_types(driver):
    mine = algorithm(lambda port, seat: Pair(seat, "x" * 5000) if seat else not port.load(0))
    report = driver(protocol=mine, procs=2)
    assert report.results == [True, Pair(1, "x" * 5000)] and type(report.results[1]) is Pair
    assert report.results[0] is True
    assert json.loads(json.dumps(report.to_dict()))["results"] == [True, [1, "x" * 5000]]


@DRIVERS
@pytest.mark.slow
def test_holds_sees_none_for_the_killed(driver):
    mine = algorithm(lambda port, seat: port.load(0) + 7, holds=lambda self, results: None not in results)
    assert driver(protocol=mine, procs=2).results == [7, 7]
    report = breach(driver, mine, kill=1)
    assert (report.broken, sorted(report.results, key=str)) == ("property", [7, None])
    assert [shmcons.check(mine, kills=kills).broken for kills in (0, 1)] == [None, "property"]


def wait_for_each_other(port, seat):
    port.wait_until(lambda: port.load(1 - seat))
    port.store(seat, 1)


@DRIVERS
@pytest.mark.slow
def test_a_wait_that_nobody_ends_is_a_deadlock(driver):
    report = breach(driver, algorithm(wait_for_each_other))
    assert report.violation == "deadlock: seats 0 and 1 wait for ever"


def hand_over(port, seat):
    return port.wait_until(lambda: port.load(0)) if seat else port.store(0, 5)


@DRIVERS
@pytest.mark.slow
def test_a_wait_gives_its_answer_and_is_not_a_hang(driver):
    assert driver(protocol=algorithm(hand_over, max_steps=1), procs=4).results == [None, 5, 5, 5]


@pytest.mark.slow
def test_a_stopped_process_is_resumed_for_those_who_wait():
    for seed in range(4):
        report = shmcons.run(protocol=examples.Bakery, procs=3, stop=2, resume=True, seed=seed)
        assert [event["kind"] for event in report.events] == ["enter", "leave"] * 3


def test_a_blocked_process_takes_no_steps():
    class Backwards(shmcons.Scheduler):
        def pick(self):
            return self.view.runnable[-1]

    assert shmcons.simulate(protocol=algorithm(hand_over), procs=2, schedule=Backwards).work == 3


@pytest.mark.slow
def test_a_real_run_sees_two_in_a_critical_section():
    def intrude(port, seat):
        with port.critical():
            port.store(seat, 1)
            port.wait_until(lambda: port.load(1 - seat))

    assert breach(shmcons.run, algorithm(intrude)).broken == "mutex"


@DRIVERS
@pytest.mark.slow
def test_a_history_is_judged_and_reported(driver):
    class Forgetful(examples.MaxRegister):
        def write_max(self, port, seat, value):
            pass

    report = breach(driver, Forgetful, procs=1)
    assert report.broken == "linearizability" and "read_max() return 0" in report.violation
    assert [(event["kind"], event["operation"], event.get("result")) for event in report.events][2:] == [
        ("invoke", "read_max", None),
        ("respond", "read_max", 0),
    ]


def count_up(port, seat):
    return port.fetch_add(0, -1), port.swap(1, seat + 1), port.compare_and_swap(1, 99, 0)


@DRIVERS
@pytest.mark.slow
def test_atomics_give_the_old_word_modulo_2_to_the_64(driver):
    report = driver(protocol=algorithm(count_up, atomics=True), procs=8)
    assert sorted(first for first, _, _ in report.results) == [0, *range(2**64 - 7, 2**64)]
    assert (report.memory["X"][0], report.work) == (2**64 - 8, 24)
    assert sorted([int(report.memory["X"][1]), *(second for _, second, _ in report.results)]) == list(
        range(9)
    )


@pytest.mark.slow
def test_real_atomics_lose_no_update():
    def add(port, seat):
        for _ in range(20_000):
            port.fetch_add(0, 1)

    report = shmcons.run(protocol=algorithm(add, atomics=True), procs=4, trace=False, yield_every=0)
    assert report.memory["X"][0] == 80_000


def test_atomics_need_asking_for():
    with pytest.raises(TypeError, match="atomics = True"):
        shmcons.check(algorithm(count_up))


def test_an_atomic_drains_the_buffer():
    def swap_then_load(port, seat):
        port.store(seat, 1)
        port.fetch_add(seat, 0)
        return port.load(1 - seat)

    assert (
        shmcons.check(algorithm(swap_then_load, atomics=True, holds=lambda self, got: any(got))).verdict
        == "holds"
    )


def spin_lock(port, seat, releases=True):
    port.wait_until(lambda: port.swap(0, 1) == 0)
    with port.critical():
        pass
    if releases:
        port.store(0, 0)


@pytest.mark.slow
def test_a_test_and_set_lock_starves_and_one_that_is_kept_deadlocks():
    assert [shmcons.check(algorithm(spin_lock, atomics=True), forever=each).broken for each in (0, 1)] == [
        None,
        "starvation",
    ]
    kept = algorithm(partial(spin_lock, releases=False), atomics=True)
    assert (
        shmcons.check(kept).broken
        == breach(shmcons.simulate, kept).broken
        == breach(shmcons.run, kept).broken
        == "deadlock"
    )


def test_a_lock_that_gives_up_says_how_often():
    def polite(port, seat):
        port.store(seat, 1)
        port.fence()
        if port.load(1 - seat):
            raise shmcons.IncompleteError("gave up")
        port.store(seat, 0)

    found = shmcons.check(algorithm(polite))
    assert (found.verdict, found.cut_off) == ("holds", 3) and "3 runs were cut off" in str(found)


def test_a_search_in_which_every_run_is_cut_off_is_no_pass():
    def give_up(port, seat):
        raise shmcons.IncompleteError("at once")

    found = shmcons.check(algorithm(give_up))
    assert (found.verdict, found.reason) == ("incomplete", "every run is cut off at a bound")


class CountingPeterson(examples.Peterson):
    def process(self, port, seat):
        self.announce(port, seat)
        tries = 0
        while port.load(self.flag[1 - seat]) and port.load(self.turn[0]) != seat:
            tries += 1
        with port.critical():
            pass
        port.store(self.flag[seat], 0)
        return tries


@pytest.mark.slow
def test_a_spin_that_counts_is_named_and_hides_no_violation():
    found = shmcons.check(CountingPeterson, max_steps=100)
    line = CountingPeterson.process.__code__.co_firstlineno + 3
    assert found.verdict == "incomplete"
    assert f"test_interface.py, line {line}; tries keeps changing" in found.spin
    unfenced = type("Unfenced", (CountingPeterson, examples.PetersonWithoutFence), {})
    assert shmcons.check(unfenced).broken == "mutex"


def test_a_long_bounded_loop_is_not_taken_for_a_spin():
    assert (
        shmcons.check(algorithm(lambda port, seat: sum(port.load(0) for _ in range(60)))).verdict == "holds"
    )


def test_a_checkpoint_that_forgets_something_changes_no_verdict():
    def forgetful(port, seat):
        port.store(0, seat)
        seen = port.load(0)
        port.checkpoint()
        port.load(1)
        return seen

    for results in (0, 0), (0, 1), (1, 1):
        mine = algorithm(forgetful, holds=lambda self, got, results=results: got != results)
        assert shmcons.check(mine, memory="sc").broken == "property"


def test_a_wait_that_counts_its_tries_is_followed():
    def counting(port, seat):
        tries = []
        port.wait_until(lambda: tries.append(1) or port.load(0)) if seat else port.store(0, 1)
        return len(tries)

    assert shmcons.check(algorithm(counting, holds=lambda self, got: got[1] < 9)).broken == "property"
    assert "tries keeps changing" in shmcons.check(algorithm(counting), max_steps=50).spin


def test_an_exception_is_a_counterexample_with_its_line():
    def fragile(port, seat):
        port.store(0, seat)
        assert port.load(0) == seat, "overwritten"

    found, line = shmcons.check(algorithm(fragile)), fragile.__code__.co_firstlineno + 2
    assert found.broken == "exception" and f"line {line})" in found.reason
    assert found.counterexample.steps[-1]["line"] == line
    assert breach(shmcons.simulate, algorithm(fragile), schedule="lockstep").broken == "exception"


@pytest.mark.slow
def test_a_counterexample_is_saved_and_replayed(tmp_path):
    found = shmcons.check(examples.FastLock, forever=True)
    found.counterexample.save(tmp_path / "lasso")
    again = shmcons.replay(tmp_path / "lasso")
    assert (again.steps, again.about["broken"]) == (found.counterexample.steps, "starvation")
    arguments = "--protocol", "shmcons.examples:FastLock", "--forever", "--memory", "tso"
    assert command_json("check", *arguments, "--save", tmp_path / "too", status=1)["broken"] == "starvation"
    shown = command("replay", tmp_path / "too").stdout
    assert "repeat for ever" in shown and "locks.py:" in shown


@pytest.mark.slow
def test_check_takes_todays_protocols():
    assert shmcons.check("aspnes-herlihy", memory="sc").verdict == "holds"
    assert "agreement is broken" in shmcons.check("protocols.faulty_protocols:Stubborn").reason


@pytest.mark.slow
def test_a_class_from_a_prompt_works_in_every_tool():
    source = """
import shmcons
class Mine(shmcons.Algorithm):
    def __init__(self, procs, layout): self.x = layout.add("X", procs)
    def process(self, port, seat): port.store(self.x[seat], OFFSET + seat); return port.load(self.x[seat])
OFFSET = 10
print(shmcons.check(Mine).verdict, shmcons.run(protocol=Mine, procs=2).results)
print(shmcons.stress(protocol=Mine, procs=2, runs=2).failure)
rows = shmcons.sweep(protocol=Mine, procs=2, schedule=["solo", "os"], seeds=1).rows
print([(row["protocol"], row["work"]) for row in rows])
"""
    done = subprocess.run([sys.executable, "-"], input=source, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("holds [10, 11]\nNone\n[('Mine', 4), ('Mine', 4)]\n", "")


@DRIVERS
@pytest.mark.parametrize("protocol", ["conciliator", "aumann-bender"])
@pytest.mark.slow
def test_agreement_on_values_is_an_algorithm_too(driver, protocol):
    report = driver(protocol=partial(ValueAgreement, protocol=protocol), procs=5, restart=2, seed=4)
    assert len({reply.value for reply in report.results}) == 1


@pytest.mark.parametrize(
    ("protocol", "options", "error", "cause"),
    [
        (shmcons.Algorithm, {}, ValueError, r"process\(port, seat\)"),
        (examples.Peterson, {"procs": 3}, ValueError, "from 1 to 2"),
        (examples.Peterson, {"inputs": [0, 1]}, ValueError, "no inputs"),
        (examples.Peterson(2, shmcons.Layout()), {}, TypeError, "not an instance"),
        (7, {}, TypeError, "a name or a class"),
        (algorithm(hand_over, survives="kill"), {}, ValueError, "survives"),
        (algorithm(lambda port, seat: []), {}, ValueError, "hashable"),
        (algorithm(lambda port, seat: port.wait_until(1)), {}, ValueError, "takes a function"),
        (algorithm(hand_over, holds=lambda self, got: 1 / 0), {}, ValueError, r"holds failed.*line \d"),
    ],
)
def test_bad_input_names_its_cause(protocol, options, error, cause):
    with pytest.raises(error, match=cause):
        shmcons.simulate(protocol=protocol, **options)


@pytest.mark.slow
def test_the_commands_take_an_algorithm():
    assert "Peterson held: 2 of 2" in command("--protocol", "shmcons.examples:Peterson").stdout
    shown = command_json(
        "simulate",
        "--protocol",
        "shmcons.examples:TicketLockByLoadAndStore",
        "--schedule",
        "lockstep",
        status=1,
    )
    assert shown["broken"] == "mutex"
    assert "only for your own" in refusal("check", "--forever")
