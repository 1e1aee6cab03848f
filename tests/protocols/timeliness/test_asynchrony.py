import json
import mmap
import os
import signal
import time

import pytest
from support import eventually

from shmcons.live.lifetime import end_children, fork_child
from shmcons.protocols.timeliness.asynchrony import (
    MAX_PROCS,
    InlineMonitor,
    asynchrony,
    period_for,
    words_needed,
)
from shmcons.registers.port import Port

START = 10**9


def memory(procs):
    return Port(mmap.mmap(-1, 8 * words_needed(procs)))


def report(schedules, delays=(0, 0, 0, 0), survivors=None):
    """Each worker beats at the times of its schedule, and finishes at the last."""
    procs = len(schedules)
    port = memory(procs)
    pulses = [InlineMonitor(port, procs, seat, START, delays[seat]) for seat in range(procs)]
    for now, seat in sorted((now, seat) for seat, times in enumerate(schedules) for now in times):
        (pulses[seat].finish if now == schedules[seat][-1] else pulses[seat].beat)(START + now)
    return json.loads(json.dumps(asynchrony(port, procs, range(procs) if survivors is None else survivors)))


PUNCTUAL = range(0, 50_000, 100)


def test_workers_that_start_and_finish_at_different_times_are_not_late():
    found = report([range(0, 3000, 100), PUNCTUAL, range(20_000, 30_000, 100)])
    assert (found["accusations"], found["leader_changes"], found["delta_star"]) == (0, 0, 0)
    assert [process["lateness_max"] for process in found["processes"]] == [0, 0, 0]
    assert [process["samples"] for process in found["processes"]] == [2, 49, 9]


def test_delta_star_ignores_one_delayed_worker_and_not_a_delay_of_everyone():
    jittery = [range(0, 50_000, 1100 + 100 * seat) for seat in range(4)]
    assert report(jittery)["delta_star"] == 0.0001
    one = report(jittery, [0, 0, 7000, 0])
    assert one["delta_star"] == 0.0001
    assert one["accusations"] > 0
    assert report(jittery, [7000] * 4)["delta_star"] == 0.0071


def test_a_stalled_leader_is_accused_replaced_and_reported_late():
    stalled = [*range(0, 10_001, 1000), *range(31_000, 50_000, 1000)]
    found = report([stalled, PUNCTUAL, PUNCTUAL])
    assert found["processes"][0] | {"samples": 0} == {
        "seat": 0,
        "samples": 0,
        "lateness_p50": 0,
        "lateness_p99": 0.02,
        "lateness_max": 0.02,
        "accusations": 0,
        "leader_changes": 1,
    }
    assert found["accusations"] >= 2 * 18
    assert found["delta_star"] == 0


def test_delta_star_is_over_the_survivors_only_and_a_late_starter_cannot_root_the_tree():
    slow = range(0, 50_000, 4000)
    assert report([PUNCTUAL, slow, slow])["delta_star"] == 0
    assert report([PUNCTUAL, slow, slow], survivors=[1, 2])["delta_star"] == 0.003
    assert report([[40_000], slow, slow])["delta_star"] == 0.003


def test_percentiles_are_at_most_a_sixteenth_too_high():
    times = [0]
    for lateness in range(37, 37 * 201, 37):
        times.append(times[-1] + 1000 + lateness)
    (process,) = report([times])["processes"]
    assert 3700 <= process["lateness_p50"] * 1e6 <= 3700 * 17 / 16
    assert 37 * 198 <= process["lateness_p99"] * 1e6 <= 37 * 200
    assert process["lateness_max"] == 0.0074


def test_where_there_is_no_data_the_report_says_none():
    found = report([[0], []])
    assert found["delta_star"] is None
    assert {process["lateness_p50"] for process in found["processes"]} == {None}


def test_a_successor_continues_its_seats_record():
    port = memory(2)
    first = InlineMonitor(port, 2, 0, START)
    first.beat(START)
    first.beat(START + 1500)
    InlineMonitor(port, 2, 0, START + 9000).finish(START + 9500)
    process = asynchrony(port, 2, [0])["processes"][0]
    assert (process["samples"], process["lateness_max"]) == (2, 0.007)


def test_the_limit_on_workers_is_usable_and_enforced():
    port = memory(MAX_PROCS)
    for seat in (0, MAX_PROCS - 1):
        InlineMonitor(port, MAX_PROCS, seat, START).finish(START)
    assert asynchrony(port, MAX_PROCS, range(MAX_PROCS))["period"] == period_for(MAX_PROCS) / 1e6
    with pytest.raises(ValueError, match="from 1 to 64, not 65"):
        words_needed(MAX_PROCS + 1)


@pytest.mark.parametrize("delayed", [{0}, {0, 1, 2, 3}])
def test_delta_star_among_real_processes_one_of_which_is_killed(delayed):
    port, delay = memory(4), 20  # seconds: beyond any lateness of a loaded machine

    def work(seat):
        def now():
            return time.monotonic_ns() // 1000

        pulse = InlineMonitor(port, 4, seat, now(), delay * 10**6 * (seat in delayed))
        for beat in range(50):
            pulse.beat(now())
            time.sleep(0.001)
            if seat == 3 and beat == 20:
                os.kill(os.getpid(), signal.SIGKILL)
        pulse.finish(now())

    pids = [fork_child(lambda seat=seat: work(seat)) for seat in range(4)]
    try:
        eventually(lambda: all(os.waitid(os.P_PID, p, os.WEXITED | os.WNOHANG | os.WNOWAIT) for p in pids))
    finally:
        end_children(pids)
    found = asynchrony(port, 4, [0, 1, 2])
    assert [process["samples"] for process in found["processes"]] == [50, 50, 50, 20]
    assert (found["delta_star"] >= delay) == (len(delayed) == 4)
