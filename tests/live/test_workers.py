"""What the two kinds of worker do in different ways must come out the same."""

import os
import signal
import subprocess
import sys
from multiprocessing.shared_memory import SharedMemory

import pytest
from support import needs_linux

import shmcons
from shmcons import examples
from shmcons.live import block, resources
from shmcons.live.portable.worker import LOG_BYTES
from shmcons.traces.contention import decode

LOG_STEPS = LOG_BYTES // 8


def algorithm(process, **claims):
    def __init__(self, procs, layout):
        layout.add("X", 7)

    members = {"__init__": __init__, "process": lambda self, port, seat: process(port, seat), **claims}
    return type("Made", (shmcons.Algorithm,), members)


def walking(steps):
    def walk(port, seat):
        for step in range(steps):
            port.load(step % 7)

    return algorithm(walk, typical_steps=steps)


def is_a_walk(trace, steps):
    times, addresses, _ = decode(trace)
    return addresses.tolist() == [step % 7 for step in range(steps)] and (times[1:] > times[:-1]).all()


@pytest.mark.parametrize("steps", [LOG_STEPS, LOG_STEPS + 1, 2 * LOG_STEPS + 5])
def test_a_long_trace_is_whole_and_in_order(warm_run, steps):
    report = warm_run(protocol=walking(steps), procs=1, yield_every=0)
    assert is_a_walk(report.evidence.outcome.traces[0], steps)


def test_a_victims_trace_is_whole_up_to_its_fault(warm_run):
    report = warm_run(protocol=walking(4 * LOG_STEPS), procs=5, kill=3, stop=1, seed=2, yield_every=0)
    steps = [each["steps"] for each in report.attempts]
    assert any(LOG_STEPS < each < 4 * LOG_STEPS for each in steps)
    assert all(map(is_a_walk, report.evidence.outcome.traces, steps))


def test_a_run_that_outgrows_its_trace_goes_on_and_says_so(warm_run, monkeypatch):
    monkeypatch.setattr("shmcons.runs.run.TRACE_LIMIT", LOG_STEPS)
    report = warm_run(protocol=walking(3 * LOG_STEPS), procs=2, yield_every=0)
    assert (report.work, report.hotness) == (6 * LOG_STEPS, None) and "outgrew" in report.incomplete


def test_events_and_large_results_come_back(warm_run):
    def process(port, seat):
        port.wait_until(lambda: port.load(0) == seat)
        with port.critical():
            pass
        port.store(0, seat + 1)
        return bytes([seat]) * 1_000_000

    report = warm_run(protocol=algorithm(process), procs=2)
    assert report.results == [b"\0" * 1_000_000, b"\1" * 1_000_000]
    assert [(each["seat"], each["kind"]) for each in report.events] == [
        (seat, kind) for seat in (0, 1) for kind in ("enter", "leave")
    ]


def test_a_lock_of_atomics_holds_through_stops(warm_run):
    report = warm_run(protocol=examples.TicketLock, procs=3, stop=2, resume=True, seed=1)
    assert [each["kind"] for each in report.events] == ["enter", "leave"] * 3


def test_a_wait_that_nobody_ends_is_a_deadlock(warm_run):
    with pytest.raises(shmcons.ViolationError) as caught:
        warm_run(protocol=algorithm(lambda port, seat: port.wait_until(lambda: port.load(0))), procs=2)
    assert caught.value.report.broken == "deadlock"


def test_a_worker_that_exits_has_crashed_and_one_that_a_user_kills_was_killed(warm_run):
    with pytest.raises(shmcons.ViolationError, match="seat 1 failed: it ended with status 7"):
        warm_run(protocol=algorithm(lambda port, seat: os._exit(7) if seat else port.load(0)), procs=2)
    killed = algorithm(lambda port, seat: os.kill(os.getpid(), signal.SIGTERM) if seat else port.load(0))
    assert [each["fault"] for each in warm_run(protocol=killed, procs=2).attempts] == [None, "kill"]


def test_workers_stay_warm_and_portable_ones_are_fresh_interpreters(warm_run, portable):
    def process(port, seat):
        port.load(0)
        return os.getpid(), "shmcons.live.supervisor" in sys.modules

    runs = [warm_run(protocol=algorithm(process), procs=2).results for _ in range(12)]
    assert len({pid for results in runs for pid, _ in results}) < 12
    assert {is_a_fork for results in runs for _, is_a_fork in results} == {not portable}


@pytest.mark.slow
def test_a_small_run_keeps_its_words_for_the_page(portable):
    def process(port, seat):
        port.store(0, 40)
        return port.fetch_add(0, 2), port.load(0)

    report = shmcons.run(protocol=algorithm(process, atomics=True), procs=1, portable=portable)
    assert (report.results, report.portable, report.to_dict()["portable"]) == ([(40, 42)], portable, portable)
    told = repr(report.evidence.retell())
    assert "fetch_add" in told and "42" in told


@pytest.mark.slow
def test_a_program_that_has_closed_its_streams_runs(portable, tmp_path):
    program = f"""if True:
        import os, sys, shmcons
        os.closerange(0, 3)
        os._exit(41 + shmcons.consensus([1, 1], portable={portable}))
    """
    assert subprocess.run([sys.executable, "-c", program]).returncode == 42


def test_a_block_that_only_has_the_right_name_is_refused():
    """Windows gives one to an attacher that comes after the last handle has closed."""
    other = SharedMemory(create=True, size=4096)
    try:
        with pytest.raises(shmcons.IncompleteError, match="is gone"):
            block.attach(block.Address(other.name, 8))
    finally:
        other.close()
        other.unlink()


@pytest.mark.parametrize(("option", "cause"), [({"cpus": [0]}, "--cpus"), ({"nice": True}, "--nice")])
def test_an_option_that_the_system_cannot_honour_is_refused_by_name(monkeypatch, option, cause):
    monkeypatch.setattr(resources, "pinnable_cpus", list)
    monkeypatch.setattr(resources, "HAS_NICENESS", False)
    with pytest.raises(ValueError, match=cause):
        shmcons.run(**option)


@needs_linux
@pytest.mark.slow
@pytest.mark.parametrize(
    ("mount", "flags", "said"),
    [
        ("mount -t tmpfs -o size=8k tmpfs /dev/shm", ["--procs=64"], "--shm-size"),
        (
            "mount -t tmpfs tmpfs /dev && touch /dev/null",
            ["stress", "--runs=2", "--seed=1", "-n2"],
            "no violation",
        ),
    ],
)
def test_a_small_dev_shm_is_named_and_forked_workers_need_none(mount, flags, said):
    if subprocess.run(["sh", "-c", "unshare --mount true"], capture_output=True).returncode:
        pytest.skip("this user cannot make namespaces")
    line = ["unshare", "--mount", "sh", "-c", f'{mount} && exec "$@"', "sh", sys.executable, "-m", "shmcons"]
    done = subprocess.run([*line, *flags], capture_output=True, text=True)
    assert said in done.stdout + done.stderr
