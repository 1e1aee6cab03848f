"""Leases with many slots, and with many waiters."""

import asyncio
import mmap
import os
import pickle
import signal
import threading
import time
from contextlib import ExitStack, closing

import pytest
from handles.agreement_support import Child, file_of, fresh_name, resources, together
from handles.cell_support import holder, state_of, stop, wait_until_asleep
from support import eventually

from shmcons import BlockError, Lease, once_async
from shmcons.handles.lease import contender
from shmcons.handles.lease.contender import Contender

name = pytest.fixture(fresh_name)


@pytest.fixture
def looks(monkeypatch):
    """The count of looks, in this process and its forks."""
    count, look = memoryview(mmap.mmap(-1, 8)).cast("q"), Contender.look

    def counted(self):
        count[0] += 1
        return look(self)

    monkeypatch.setattr(Contender, "look", counted)
    return count


@pytest.fixture
def no_clock(monkeypatch):
    """Only a wake-up ends a nap."""
    monkeypatch.setattr("shmcons.handles.cell.waiting._LONGEST_NAP", 600)
    monkeypatch.setattr(contender, "_FIRST_PAUSE", 600)


def threads():
    return len(os.listdir("/proc/self/task"))


def test_each_slot_has_one_holder_and_tokens_of_its_own(name):
    with closing(Lease(name, slots=3)) as lease:
        terms = [lease.acquire(timeout=0) for _ in range(3)]
        assert [term.slot for term in terms] == [0, 1, 2]
        assert [each["token"] for each in state_of(name)["holders"]] == [term.token for term in terms]
        with pytest.raises(TimeoutError):
            lease.acquire(timeout=0)
        terms[1].release()
        with pickle.loads(pickle.dumps(lease)).acquire(timeout=0) as later:
            assert later.slot == 1 and later.token > terms[1].token
            assert [term.lost for term in terms] == [False, True, False]
    assert not file_of(name).exists()


def test_all_must_give_the_same_number_of_slots(name):
    for bad in 0, 1025:
        with pytest.raises(ValueError, match="slots"):
            Lease(name, slots=bad)
    with Lease(name, slots=2), pytest.raises(BlockError, match="slots=2, not slots=1"):
        Lease(name)


@pytest.mark.slow
def test_processes_and_their_tasks_never_share_a_slot(name):
    tokens = memoryview(mmap.mmap(-1, 24)).cast("q")

    async def turn():
        async with Lease(name, None, slots=3).acquire_async() as term:
            before, tokens[term.slot] = tokens[term.slot], term.token
            await asyncio.sleep(0.001)
            assert before < term.token == tokens[term.slot]

    async def turns():
        return len(await asyncio.gather(*(turn() for _ in range(10))))

    assert together([lambda: asyncio.run(turns())] * 8) == [10] * 8 and all(tokens)


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_the_slot_of_a_dead_or_frozen_holder_passes_on(name, fault):
    with holder(name, None, slots=2), holder(name, 0.05, slots=2) as second:
        os.kill(second.pid, fault)
        with Lease(name, slots=2).acquire(timeout=30) as term:
            assert term.slot == 1


def test_a_free_slot_is_preferred_to_a_frozen_holders(name):
    with holder(name, 0.01, slots=2) as child, closing(Lease(name, slots=2)) as lease:
        stop(child)
        time.sleep(0.05)
        assert [lease.acquire(timeout=0).slot for _ in range(2)] == [1, 0]


@pytest.mark.slow
def test_a_release_wakes_one_waiter_and_no_frozen_one(name, looks, no_clock):
    with closing(Lease(name, None)) as lease, ExitStack() as children:
        term, waiters = lease.acquire(), []
        for _ in range(8):
            waiters.append(children.enter_context(Child(lambda: (lease.acquire(), time.sleep(600)))))
            wait_until_asleep(waiters[-1])
        stop(waiters[0])
        looks[0] = 0
        term.release()
        assert eventually(lambda: state_of(name)["holder"])["pid"] != waiters[0].pid
        time.sleep(0.05)
        assert looks[0] == 1


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_a_waiter_that_is_struck_just_after_its_wake_up_holds_nobody_up(name, monkeypatch, fault):
    monkeypatch.setattr("shmcons.handles.cell.waiting._LONGEST_NAP", 0.1)

    def struck():
        Contender._try = lambda *_: os.kill(os.getpid(), fault)
        lease.acquire()

    with closing(Lease(name, None)) as lease:
        term = lease.acquire()
        with Child(struck) as first:
            wait_until_asleep(first)
            with Child(lambda: lease.acquire(timeout=30).token) as second:
                wait_until_asleep(second)
                term.release()
                assert second.result() > term.token


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["lease", "once"])
def test_waiting_tasks_share_a_descriptor_and_a_thread_and_each_looks_a_few_times(name, looks, kind):
    tasks, before, used = 1000, (resources()[0], threads()), []

    async def work():
        if not used:
            await asyncio.sleep(0.05)
            used.extend([resources()[0] - before[0], threads() - before[1]])
        await asyncio.sleep(0)

    async def turn():
        async with Lease(name):
            await work()

    async def main():
        await asyncio.gather(*(turn() if kind == "lease" else once_async(name, work) for _ in range(tasks)))

    asyncio.run(main())
    assert used[0] <= 6 and used[1] <= 3 and looks[0] <= 4 * tasks  # the loop has three descriptors


def test_waiting_threads_share_a_descriptor(name, looks):
    with Lease(name).acquire():
        before = resources()[0]
        waiters = [threading.Thread(target=lambda: Lease(name).acquire().release()) for _ in range(50)]
        for each in waiters:
            each.start()
        eventually(lambda: looks[0] > 50)
        # A notifier's lasts. A waiter that is reading /proc has one more, for a moment.
        eventually(lambda: resources()[0] - before <= 1)
    for each in waiters:
        each.join()


def test_closing_ends_the_wait_of_every_task_in_a_queue(name, no_clock):
    async def main(lease):
        waits = asyncio.gather(*(lease.acquire_async() for _ in range(3)), return_exceptions=True)
        await asyncio.sleep(0.01)
        lease.close()
        return await waits

    with holder(name):
        assert [type(each) for each in asyncio.run(main(Lease(name)))] == [BlockError] * 3
