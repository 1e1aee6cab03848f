import asyncio
import itertools
import os
import signal
import time
from contextlib import contextmanager

import pytest
from handles.agreement_support import Child, file_of, fresh_name, struck_at, together
from handles.cell_support import STRIDE, Flag, state_of, stop, wait_until_asleep

from shmcons import Error, once, once_async, remove

name = pytest.fixture(fresh_name)


def never():
    raise AssertionError("the function ran again")


@contextmanager
def runner(name, **options):
    """A child that is inside its function, and the flag that lets it return "first"."""
    inside, finish = Flag(), Flag()
    with Child(lambda: once(name, lambda: (inside.set(), finish.wait(), "first")[2], **options)) as child:
        inside.wait()
        yield child, finish


def test_one_caller_runs_and_all_get_its_result(name, tmp_path):
    def download():
        (tmp_path / str(os.getpid())).touch()
        time.sleep(0.05)
        return {"by": os.getpid()}

    results = together([lambda: once(name, download)] * 8)
    (ran,) = tmp_path.iterdir()
    assert [*results, once(name, never, timeout=0)] == [{"by": int(ran.name)}] * 9


@pytest.mark.parametrize("result", [None, b"", "x" * 4096], ids=type)
def test_any_value_is_a_result(name, result):
    assert once(name, lambda: result) == result == once(name, never)


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda: 1 / 0, ZeroDivisionError),
        (object, TypeError),
        (lambda: "x" * 4097, ValueError),
        (lambda: asyncio.sleep(0), TypeError),
    ],
)
def test_a_failure_reaches_its_caller_alone(name, function, error):
    with pytest.raises(error):
        once(name, function)
    assert once(name, lambda: 2, timeout=0) == 2


@pytest.mark.parametrize("function", ["a result", asyncio.sleep])
def test_what_once_cannot_call_makes_no_block(name, function):
    with pytest.raises(TypeError, match="once"):
        once(name, function)
    assert not file_of(name).exists()


def test_a_waiter_takes_over_after_a_kill(name):
    with runner(name) as (child, _), Child(lambda: once(name, lambda: "second")) as waiter:
        os.kill(child.pid, signal.SIGKILL)
        assert waiter.result() == "second"


def test_a_frozen_runner_is_awaited_unless_it_asked_otherwise(name):
    with runner(name) as (child, finish):
        stop(child)
        with pytest.raises(TimeoutError, match=f"pid {child.pid}"):
            once(name, never, timeout=0.1, frozen_after=0.01)
        finish.set()
        assert child.result() == "first" == once(name, never)


def test_a_deposed_runner_returns_its_successors_result(name):
    with runner(name, frozen_after=0.05) as (child, finish):
        stop(child)
        assert once(name, lambda: "second") == "second"
        finish.set()
        assert child.result() == "second"


def test_a_function_that_waits_for_itself_is_told(name):
    with pytest.raises(Error, match="would wait for ever"):
        once(name, lambda: once(name, never))


def test_a_child_forked_by_the_function_gets_the_parents_result(name):
    def call():
        parent = os.getpid()
        result = once(name, os.fork)
        if os.getpid() != parent:
            os._exit(result != os.getpid())
        return os.waitpid(result, 0)[1]

    assert Child(call).result() == 0


@pytest.mark.parametrize("style", ["async", "lambda", "blocking"])
def test_tasks_share_one_run_and_the_loop_goes_on(name, style):
    runs, loop_ran = [], Flag()

    def blocking():
        runs.append(1)
        loop_ran.wait()
        return "result"

    async def coroutine():
        return await asyncio.to_thread(blocking)

    async def main():
        function = {"async": coroutine, "lambda": lambda: coroutine(), "blocking": blocking}[style]
        asyncio.get_running_loop().call_later(0.02, loop_ran.set)
        return await asyncio.gather(*(once_async(name, function) for _ in range(5)))

    assert (asyncio.run(main()), runs) == (["result"] * 5, [1])


def test_a_cancelled_runner_hands_over(name):
    async def main():
        first = asyncio.create_task(once_async(name, asyncio.Event().wait))
        second = asyncio.create_task(once_async(name, lambda: "second"))
        await asyncio.sleep(0.01)
        first.cancel()
        return await second

    assert asyncio.run(main()) == "second"
    assert state_of(name)["held_seats"] == []


@pytest.mark.parametrize("awaits", ["directly", "a task", "later"])
def test_an_async_function_that_awaits_itself_is_told(name, monkeypatch, awaits):
    monkeypatch.setattr("shmcons.handles.cell.waiting._LONGEST_NAP", 0.02)

    async def function():
        await asyncio.sleep(0)  # the other caller gets in line
        inner = once_async(name, never)
        if awaits != "directly":
            inner = asyncio.create_task(inner)
        await asyncio.sleep(0.01 * (awaits == "later"))
        await inner

    async def main():
        calls = once_async(name, function), once_async(name, lambda: "second")
        return await asyncio.gather(*calls, return_exceptions=True)

    error, result = asyncio.run(main())
    assert "would wait for ever" in str(error) and result == "second"


def test_a_task_that_the_function_only_starts_gets_the_result(name):
    tasks = []

    async def function():
        tasks.append(asyncio.create_task(once_async(name, never)))
        await asyncio.sleep(0.01)
        return "result"

    async def main():
        return await once_async(name, function), await tasks[0]

    assert asyncio.run(main()) == ("result", "result")


def used_bytes(name):
    return 512 * file_of(name).stat().st_blocks


@pytest.mark.parametrize("length", [1, 4000, 300_000])
def test_a_name_takes_room_for_one_result_and_keeps_only_what_that_needs(name, length):
    def function():
        assert 1_000_000 < used_bytes(name) < 1_020_000
        return "x" * length

    assert once(name, function, max_bytes=1_000_000) == once(name, never) == "x" * length
    assert used_bytes(name) <= 12_288 + length


def test_a_deposed_runner_frees_its_room_and_spoils_no_long_result(name):
    with runner(name, frozen_after=0.02, max_bytes=100_000) as (child, finish):
        stop(child)
        assert once(name, lambda: "second" * 100) == "second" * 100
        finish.set()
        assert child.result() == "second" * 100
    assert used_bytes(name) <= 16_384


@pytest.mark.slow
def test_a_long_result_is_whole_wherever_its_runner_is_killed(name):
    results = set()
    for line in itertools.count(1, 2 * STRIDE):
        remove(name)
        with struck_at(line, signal.SIGKILL, lambda: once(name, lambda: "a" * 100)) as child:
            if not child.was_struck():
                break
        results.add((once(name, lambda: "b" * 80, timeout=0), once(name, never)))
    assert results == {("a" * 100,) * 2, ("b" * 80,) * 2}


def test_a_waiter_gets_a_result_that_was_removed_while_it_slept(name):
    with runner(name) as (child, finish), Child(lambda: once(name, never)) as waiter:
        wait_until_asleep(waiter)
        stop(waiter)
        finish.set()
        assert child.result() == "first" and remove(name, if_idle=True)
        assert waiter.result() == "first"


def test_a_removed_result_is_made_again(name):
    assert once(name, lambda: 1) == once(name, never) == 1
    remove(name)
    remove(name)
    assert once(name, lambda: 2) == 2
