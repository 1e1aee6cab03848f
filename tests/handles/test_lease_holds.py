"""`with` on a Lease, and re-entry."""

import asyncio
import os
import pickle
import signal
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, ExitStack
from multiprocessing.pool import ThreadPool

import greenlet
import pytest
from handles.agreement_support import Child, fresh_name
from handles.cell_support import as_another, holder, is_free, state_of, stop

from shmcons import Error, Lease

name = pytest.fixture(fresh_name)


def in_thread(call, *arguments):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(call, *arguments).result()


def held_slots(name):
    return [each["slot"] for each in state_of(name)["holders"]]


def test_with_holds_the_lease_and_leaves_the_handle_usable(name):
    lease = Lease(name)
    for _ in range(2):
        with pytest.raises(ZeroDivisionError), lease as given:
            assert given is lease and not is_free(name)
            raise ZeroDivisionError
        assert is_free(name)


def test_the_handles_timeout_bounds_every_kind_of_wait_and_names_the_holder(name):
    async def enter(lease):
        async with lease:
            pass

    lease = pickle.loads(pickle.dumps(Lease(name, timeout=0.01)))
    with holder(name) as child:
        held = rf"pid {child.pid} after 0\.01 s; pid {child.pid} has held it for \d+\.\d s and is"
        for wait in lease.__enter__, lease.acquire, lambda: asyncio.run(enter(lease)):
            with pytest.raises(TimeoutError, match=f"{held} running"):
                wait()
        stop(child)
        with pytest.raises(TimeoutError, match=f"{held} stopped"):
            Lease(name, timeout=600).acquire(0.01)


def test_by_default_a_holder_gives_nobody_leave_to_take_over(name):
    with Lease(name):
        assert state_of(name)["holder"]["last_beat"] is None


@pytest.mark.parametrize("slots", [1, 3])
def test_threads_and_their_tasks_share_one_handle(name, slots):
    lease, inside, most = Lease(name, slots=slots), [], []

    async def turn():
        async with lease, lease.acquire_async() as term:
            inside.append(term.slot)
            await asyncio.sleep(0)
            most.append(inside.count(term.slot))
            inside.remove(term.slot)

    async def turns():
        await asyncio.gather(*(turn() for _ in range(10)))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: asyncio.run(turns()), range(4)))
    assert most == [1] * 40 and held_slots(name) == []


@pytest.mark.parametrize("first_released", [0, 1])
def test_a_holder_enters_again_through_any_handle_until_its_last_release(name, first_released):
    terms = [Lease(name).acquire(), Lease(name).acquire(timeout=0)]
    assert terms[0].token == terms[1].token
    gone = terms.pop(first_released)
    gone.release(), gone.release()
    assert gone.lost and not terms[0].lost and not is_free(name)
    terms[0].release()
    assert is_free(name)


def test_closing_an_inner_handle_leaves_the_outer_hold(name):
    with Lease(name).acquire() as outer:
        inner = Lease(name)
        inner.acquire()
        inner.close()
        assert not outer.lost and not is_free(name)


def test_leaving_with_releases_what_was_acquired_inside_it(name):
    with Lease(name) as lease:
        term = lease.acquire()
    assert term.lost and is_free(name)


def in_task(call):
    async def task():
        return call()

    return asyncio.run(task())


@pytest.mark.parametrize(
    "start",
    [
        in_thread,
        in_task,
        lambda call: Child(call).result(),
        lambda call: greenlet.greenlet(call).switch(),
        lambda call: asyncio.run(asyncio.to_thread(call)),
    ],
    ids=["thread", "task", "process", "greenlet", "to_thread"],
)
def test_whatever_the_holder_starts_is_another_caller(name, start):
    with Lease(name) as lease, pytest.raises(TimeoutError):
        start(lambda: lease.acquire(timeout=0))


def test_a_later_thread_or_job_does_not_inherit_an_unreleased_term(name):
    async def main():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        with await asyncio.to_thread(lease.acquire), pytest.raises(TimeoutError):
            await asyncio.to_thread(lease.acquire, 0)

    lease = Lease(name)
    asyncio.run(main())
    with in_thread(lease.acquire), pytest.raises(TimeoutError):
        in_thread(lease.acquire, 0)


@pytest.fixture(params=[ThreadPoolExecutor, ThreadPool])
def as_a_job(request):
    with request.param(1) as pool:
        yield pool.apply if request.param is ThreadPool else lambda call: pool.submit(call).result()


def test_each_job_of_a_pools_one_thread_is_a_caller_of_its_own(name, as_a_job):
    def nested():
        with lease.acquire(0) as outer, Lease(name).acquire(0) as inner:
            return inner.token == outer.token

    lease = Lease(name)
    term = as_a_job(lease.acquire)
    with pytest.raises(TimeoutError):
        as_a_job(nested)
    term.release()
    assert as_a_job(nested) and is_free(name)


@pytest.mark.slow
def test_so_it_is_when_that_thread_is_a_greenlet(name):
    program = f"""if True:
        import gevent.monkey; gevent.monkey.patch_all()
        import concurrent.futures, shmcons
        lease, pool = shmcons.Lease({name!r}), concurrent.futures.ThreadPoolExecutor(1)
        print([type(pool.submit(lease.acquire, 0).exception()).__name__ for _ in range(2)])
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "['NoneType', 'TimeoutError']\n"


def test_a_job_that_has_taken_a_lease_is_not_kept_alive(name, as_a_job):
    def job():
        Lease(name).acquire().release()

    as_a_job(job)
    kept, job = weakref.ref(job), None
    as_a_job(int)
    assert kept() is None


def test_a_task_that_enters_a_fetched_term_may_enter_again_past_its_waiters(name):
    async def main():
        async with await asyncio.create_task(lease.acquire_async()) as outer:
            waiter = asyncio.create_task(lease.acquire_async())
            await asyncio.sleep(0)
            async with Lease(name).acquire_async(timeout=5) as inner:
                assert inner.token == outer.token and not waiter.done()
        (await waiter).release()

    lease = Lease(name)
    asyncio.run(main())


def test_a_lost_term_is_not_entered_again(name):
    with Lease(name).acquire() as lost:
        Lease(name).remove()
        with Lease(name).acquire(timeout=0) as later:
            assert later.token > lost.token and not later.lost


def test_re_entry_refuses_a_floor_that_the_term_is_not_above(name):
    with Lease(name).acquire() as term, pytest.raises(Error, match="floor"):
        Lease(name, floor=term.token).acquire()


def test_with_slots_only_the_handles_own_with_is_entered_again(name):
    lease = Lease(name, slots=4)
    with lease, lease, lease.acquire() as own, Lease(name, slots=4).acquire() as other:
        assert (own.slot, other.slot, held_slots(name)) == (0, 1, [0, 1])
    with lease.acquire() as first, lease.acquire() as second:
        assert (first.slot, second.slot) == (0, 1)
    assert held_slots(name) == []


def test_a_with_that_ends_in_another_thread_releases_its_own_slot(name):
    def hold():
        with lease:
            yield

    lease = Lease(name, slots=2)
    first, second = hold(), hold()
    in_thread(next, first), in_thread(next, second)
    first.close()
    assert held_slots(name) == [1]
    second.close()


def test_exit_stacks_release_even_in_another_thread(name):
    async def main():
        async with AsyncExitStack() as stack:
            assert await stack.enter_async_context(lease) is lease and not is_free(name)

    lease, stack = Lease(name), ExitStack()
    asyncio.run(main())
    stack.enter_context(lease)
    in_thread(stack.close)
    assert is_free(name)


def test_a_child_that_leaves_its_parents_with_releases_nothing(name):
    with Lease(name) as lease:
        Child(lambda: lease.__exit__(None, None, None)).result()
        assert not is_free(name)


def test_a_signal_handler_enters_its_threads_term(name):
    tokens, lease = [], Lease(name)

    def handle(*_):
        with lease.acquire(timeout=0) as term:
            tokens.append(term.token)

    def body():
        signal.signal(signal.SIGUSR1, handle)
        with lease.acquire() as term:
            os.kill(os.getpid(), signal.SIGUSR1)
            threading.Event().wait(0)
            return tokens == [term.token] and not as_another(is_free, name)

    assert Child(body).result()
