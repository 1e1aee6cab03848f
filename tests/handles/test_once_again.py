"""`once_async` when its call is cut short, and `once` with a test of its result."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from handles.agreement_support import Child, before_line, file_of, fresh_name, together
from handles.cell_support import STRIDE, as_another, state_of
from support import eventually

from shmcons import once, once_async

name = pytest.fixture(fresh_name)


def never():
    raise AssertionError("the function ran again")


@pytest.mark.parametrize("ending", ["a result", "an error", "a coroutine"])
def test_a_cancelled_call_keeps_the_name_until_its_thread_ends_even_with_no_loop(name, ending):
    inside, finish = threading.Event(), threading.Event()

    def function():
        inside.set()
        finish.wait()
        return {"a result": lambda: "late", "an error": never, "a coroutine": lambda: asyncio.sleep(0)}[
            ending
        ]()

    async def main():
        call = asyncio.create_task(once_async(name, function))
        await asyncio.to_thread(inside.wait)
        call.cancel()

    asyncio.run(main())
    try:
        with pytest.raises(TimeoutError):
            once(name, never, timeout=0)
    finally:
        finish.set()
    assert once(name, lambda: "second", timeout=30) == ("late" if ending == "a result" else "second")


def test_an_async_function_that_outlives_its_cancel_keeps_the_name_and_its_result(name):
    async def function():
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            await asyncio.sleep(0.01)
        return "late"

    async def main():
        first = asyncio.create_task(once_async(name, function))
        await asyncio.sleep(0)
        first.cancel()
        return await once_async(name, never)

    assert asyncio.run(main()) == "late"


@pytest.mark.parametrize(
    ("raised", "seen"),
    [(StopIteration, RuntimeError), (GeneratorExit,) * 2, (SystemExit,) * 2, (asyncio.CancelledError,) * 2],
)
def test_whatever_the_function_raises_reaches_its_caller(name, raised, seen):
    def function():
        raise raised

    async def main():
        with pytest.raises(seen):
            await once_async(name, function)
        return await once_async(name, lambda: "second", timeout=0)

    assert asyncio.run(main()) == "second"


def test_it_needs_no_thread_of_the_loops_executor(name):
    async def main():
        loop, finish = asyncio.get_running_loop(), threading.Event()
        loop.set_default_executor(ThreadPoolExecutor(1))
        loop.run_in_executor(None, finish.wait)
        try:
            return await asyncio.wait_for(once_async(name, lambda: 1, valid=bool), 30)
        finally:
            finish.set()

    assert asyncio.run(main()) == asyncio.run(main()) == 1


@pytest.mark.parametrize("length", [1, 5000], ids=["short", "long"])
@pytest.mark.slow
def test_one_caller_replaces_a_result_that_is_no_longer_valid(name, tmp_path, length):
    def download():
        (file := tmp_path / str(len(list(tmp_path.iterdir())))).write_text("whole")
        return file.name * length

    def fetch():
        return once(name, download, max_bytes=8000, valid=lambda got: (tmp_path / got[0]).read_text())

    for run in "012":
        assert together([fetch] * 4) == [run * length] * 4
        (tmp_path / run).write_text("")


def test_a_rerun_frees_the_room_of_the_result_that_it_replaces(name):
    once(name, lambda: "x" * 100_000, max_bytes=100_000)
    assert once(name, lambda: "short", valid=lambda _: False) == "short"
    assert 512 * file_of(name).stat().st_blocks <= 12_288


def test_a_test_that_always_fails_costs_one_run_a_call(name):
    async def reject(_):
        return False

    runs = iter(range(9))
    assert [once(name, partial(next, runs), valid=lambda _: False) for _ in range(2)] == [0, 1]
    assert asyncio.run(once_async(name, partial(next, runs), valid=reject)) == 2
    with pytest.raises(TypeError, match="once_async"):
        once(name, never, valid=lambda got: reject(got))


def test_a_test_that_raises_leaves_the_result(name):
    once(name, lambda: 1)
    with pytest.raises(ZeroDivisionError):
        once(name, never, valid=lambda _: 1 / 0)
    assert once(name, never) == 1


def test_a_result_that_was_replaced_while_it_was_being_tested_is_not_returned(name):
    def valid(got):
        return got == "new" or as_another(once, name, lambda: "new", valid=lambda _: False)

    once(name, lambda: "old")
    assert once(name, never, valid=valid) == "new"


def test_a_killed_rerun_is_taken_over(name):
    once(name, lambda: "old")
    with Child(lambda: once(name, threading.Event().wait, valid=lambda _: False)):
        eventually(lambda: state_of(name)["holder"])
    assert once(name, lambda: "new", timeout=30) == "new"


@pytest.mark.slow
def test_a_rerun_at_any_line_of_another_call_spoils_no_long_result(name):
    def rerun():
        try:
            reruns.append(
                as_another(once, name, lambda: "b" * 9000, 0, max_bytes=9000, valid=lambda _: False)
            )
        except TimeoutError:
            reruns.append("a" * 9000)

    for line in range(1, 10_000, STRIDE):
        file_of(name).unlink(missing_ok=True)
        reruns = []
        with before_line(line, rerun):
            assert once(name, lambda: "a" * 9000, max_bytes=9000) in ("a" * 9000, "b" * 9000)
        if not reruns:
            break
        assert once(name, never) == reruns[0]
    assert line > 10
