import asyncio
import ctypes
import gc
import mmap
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing

import pytest
from handles.agreement_support import Child, file_of, fresh_name, private_folder, python, resources, together
from handles.cell_support import Flag, as_another, holder, is_free, state_of, stop
from support import eventually

from shmcons import BlockError, Lease, LeaseLost
from shmcons.handles.lease.contender import Contender
from shmcons.handles.lease.record import has_released, read_record

name, own_folder = pytest.fixture(fresh_name), pytest.fixture(private_folder)


def test_a_term_excludes_others_until_it_is_released(name):
    lease = Lease(name)
    with lease.acquire() as first:
        first.check()
        assert not first.lost
        with pytest.raises(TimeoutError, match=f"held by pid {os.getpid()} after 0.02 s"):
            as_another(lease.acquire, timeout=0.02)
    with pytest.raises(LeaseLost, match="released"):
        first.check()
    with pickle.loads(pickle.dumps(lease)).acquire(timeout=0) as second:
        first.release()
        assert first.lost and not second.lost and second.token > first.token


def test_a_dropped_term_is_still_held_and_closing_releases_it(name):
    Lease(name).close()  # the folder's high-water mark stays mapped
    before = resources(), len(os.listdir("/proc/self/task"))
    with closing(Lease(name)) as lease:
        lease.acquire()
        gc.collect()
        assert not is_free(name)
    assert is_free(name)
    eventually(lambda: (resources(), len(os.listdir("/proc/self/task"))) <= before)
    with pytest.raises(BlockError, match="closed"):
        lease.acquire()


@pytest.mark.parametrize(
    "bad", [{"frozen_after": 0}, {"frozen_after": 1e300}, {"floor": -1}, {"floor": 1 << 63}]
)
def test_bad_settings_are_refused(name, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        Lease(name, **bad)


@pytest.mark.slow
def test_more_waiters_than_seats_each_get_a_turn_alone(name):
    shared, lease = memoryview(mmap.mmap(-1, 16)).cast("q"), Lease(name, None)

    def turn():
        with lease.acquire() as term:
            count, last = shared
            time.sleep(0.001)
            shared[0], shared[1] = count + 1, term.token
        return term.token > last

    assert together([turn] * 70) == [True] * 70
    assert shared[0] == 70


@pytest.mark.slow
def test_a_death_wakes_a_sleeping_waiter(name, monkeypatch):
    looks, look = [], Contender.look
    with holder(name) as child, Child(lambda: (time.sleep(0.3), os.kill(child.pid, signal.SIGKILL))):
        token = state_of(name)["holder"]["token"]
        monkeypatch.setattr("shmcons.handles.cell.waiting._LONGEST_NAP", 600)
        monkeypatch.setattr(Contender, "look", lambda self: (looks.append(1), look(self))[1])
        with Lease(name).acquire() as term:
            assert term.token > token and len(looks) <= 3


def test_a_frozen_holder_is_deposed_by_its_own_setting_and_learns_of_it(name):
    woken = Flag()

    def carry_on(term):
        woken.wait()
        with Lease(name).acquire() as later, pytest.raises(LeaseLost, match="another has taken"):
            assert term.lost and not later.lost
            term.check()
        return term.token, later.token

    with holder(name, 0.2, carry_on) as child:
        stop(child)
        with Lease(name, frozen_after=None).acquire(timeout=30) as term:
            woken.set()
        before, after = child.result()
    assert before < term.token < after


def test_one_try_deposes_a_holder_that_froze_long_ago(name):
    with holder(name, 0.05) as child:
        stop(child)
        time.sleep(0.1)
        assert is_free(name)


@pytest.mark.parametrize("frozen_after", [None, 60])
def test_a_waiters_own_setting_deposes_nobody(name, frozen_after):
    with holder(name, frozen_after) as child, pytest.raises(TimeoutError):
        stop(child)
        Lease(name, frozen_after=0.01).acquire(timeout=0.2)


@pytest.mark.slow
def test_holding_the_gil_is_not_a_freeze(name):
    with holder(name, 0.6, lambda term: ctypes.PyDLL(None).sleep(600)), pytest.raises(TimeoutError):
        Lease(name).acquire(timeout=1.2)


def test_a_child_does_not_hold_the_term_and_cannot_release_it(name):
    lease = Lease(name)

    def in_child():
        with pytest.raises(LeaseLost, match="forked"), term:
            term.check()
        return is_free(name)

    with lease.acquire() as term:
        assert Child(in_child).result() is False
        waiter = Child(lambda: lease.acquire().token)
        assert not term.lost
    assert waiter.result() > term.token


def test_a_surviving_child_does_not_keep_a_dead_parents_lease(name):
    forked, finish = Flag(), Flag()

    def fork(term):
        if os.fork() == 0:
            forked.set()
            finish.wait()
            os._exit(0)
        time.sleep(600)

    with holder(name, None, fork):
        forked.wait()
    try:
        Lease(name).acquire(timeout=30).release()
    finally:
        finish.set()


def test_removal_ends_the_term_and_every_handle_follows_the_name(name):
    old = Lease(name)
    with old.acquire() as first:
        Lease(name).remove()
        with pytest.raises(LeaseLost, match="removed"):
            first.check()
        with Lease(name).acquire(timeout=0) as second, pytest.raises(TimeoutError):
            assert second.token > first.token
            as_another(old.acquire, timeout=0)


@pytest.mark.usefixtures("own_folder")
def test_tokens_rise_from_a_floor(name):
    with Lease(name, floor=1 << 60).acquire() as first:
        assert first.token == (1 << 60) + 1
    with Lease(name).acquire() as second:
        assert second.token == first.token + 1


@pytest.mark.slow
@pytest.mark.parametrize("date", ["2001-01-01", "2200-01-01"])
def test_a_faked_clock_spoils_neither_tokens_nor_patience(name, date):
    source = """if True:
        import contextvars, sys, freezegun
        with freezegun.freeze_time(sys.argv[2]):
            import shmcons
            lease = shmcons.Lease(sys.argv[1], 30)
            with lease.acquire() as term:
                try:
                    contextvars.Context().run(lease.acquire, 0.05)
                except TimeoutError:
                    print(term.token)
    """
    before = time.time_ns() // 1000
    assert before < int(python(source, name, date)) < time.time_ns() // 1000


@pytest.mark.slow
def test_a_waiter_whose_clock_runs_ahead_deposes_only_a_frozen_holder(name):
    ahead = ["unshare", "--time", "--fork", "--monotonic", "100000"]
    if not shutil.which("unshare") or subprocess.run([*ahead, "true"], capture_output=True).returncode:
        pytest.skip("this user cannot make a time namespace")
    source = "import sys, shmcons; shmcons.Lease(sys.argv[1]).acquire(float(sys.argv[2]))"
    with holder(name, 1) as child:
        refused = subprocess.run([*ahead, sys.executable, "-c", source, name, "0"], capture_output=True)
        assert b"TimeoutError" in refused.stderr
        stop(child)
        subprocess.run([*ahead, sys.executable, "-c", source, name, "30"], check=True)


@pytest.mark.slow
@pytest.mark.parametrize("order", ["{patch}; {load}", "{load}; {patch}"], ids=["patch first", "import first"])
@pytest.mark.parametrize(
    "patch",
    ["import gevent.monkey as m; m.patch_all()", "import eventlet as m; m.monkey_patch()"],
    ids=["gevent", "eventlet"],
)
def test_green_threads_wait_in_turn_and_a_busy_one_still_beats(name, order, patch):
    head = order.format(patch=patch, load="from shmcons import Cell, Lease, once")
    body = """if True:
        import sys, threading, time
        from shmcons.handles.lease.state import describe
        name, log = sys.argv[1], []
        cell, lease = Cell(name), Lease(name + " lease", 0.5)
        def work():
            log.append(once(name + " once", lambda: (time.sleep(0.02), log.append("ran"), "result")[2]))
            with lease.acquire():
                time.sleep(0.01)
                cell.update(lambda n: n + 1)
        threads = [threading.Thread(target=work) for _ in range(3)]
        [each.start() for each in threads]
        version = 0
        while version < 3:
            version, _ = cell.wait(version)
        with lease.acquire() as term:
            ages = [0]
            while ages[-1] >= max(ages):  # never yields, and ends at the first new beat
                ages.append(describe(lease._spec.lease().block)["holder"]["last_beat"])
        print(*log)
    """
    try:
        line = [sys.executable, "-W", "ignore", "-c", f"{head}\n{body}", name]
        assert subprocess.check_output(line, text=True, timeout=60) == "ran result result result\n"
    finally:
        for suffix in " lease", " once":
            file_of(name + suffix).unlink(missing_ok=True)


def test_tasks_take_turns_and_a_cancelled_one_holds_nothing(name):
    lease, inside = Lease(name), []

    async def turn():
        async with lease.acquire_async() as term:
            inside.append(term.token)
            await asyncio.sleep(0.001)
            assert inside[-1] == term.token

    async def main():
        with await lease.acquire_async():
            cancelled = asyncio.create_task(lease.acquire_async())
            turns = asyncio.gather(*(turn() for _ in range(10)))
            with pytest.raises(TimeoutError):
                await asyncio.create_task(lease.acquire_async(timeout=0.02))
        cancelled.cancel()  # just as the lease comes free
        await turns
        assert cancelled.cancelled()

    asyncio.run(main())
    assert inside == sorted(set(inside)) and len(inside) == 10
    assert state_of(name)["held_seats"] == [] and is_free(name)


def test_only_a_release_leaves_the_mark_that_spares_asking_the_kernel(name):
    with closing(Lease(name)) as lease:
        slot = lease._spec.lease().slot(0)
        with lease:
            assert not has_released(slot, read_record(slot)[1])
        assert has_released(slot, read_record(slot)[1])
        if not (child := os.fork()):
            lease.acquire()
            os._exit(0)
        os.waitpid(child, 0)
        dead = read_record(slot)[1]
        assert dead.pid == child and not has_released(slot, dead) and is_free(name)
