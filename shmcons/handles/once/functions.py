"""The public `once` and `once_async`."""

from collections.abc import Awaitable, Callable
from contextvars import copy_context
from functools import partial
from inspect import isawaitable, iscoroutine, iscoroutinefunction
from typing import TYPE_CHECKING, Any, TypeVar, overload

from shmcons.handles.once.call import OnceCall, enclosing
from shmcons.handles.unpatched import thread

if TYPE_CHECKING:
    from concurrent.futures import Future

    Job = Future[tuple[Any, BaseException | None]]  # a future cannot carry every exception as its own

T = TypeVar("T")


def once(
    name: str,
    function: Callable[[], T],
    timeout: float | None = None,
    frozen_after: float | None = None,
    *,
    max_bytes: int | None = None,
    valid: Callable[[T], object] | None = None,
) -> T:
    """The one result under `name`. If there is none, one caller runs `function` while the others sleep.

    If that caller dies or its function raises, another takes over; if it freezes, only after its own
    `frozen_after`. `timeout` bounds the sleep, with a TimeoutError, and never the function.
    If `valid(result)` is false, one caller runs its function again, and all get the new result.
    """
    if iscoroutinefunction(function) or iscoroutinefunction(valid):
        raise TypeError("once cannot run an async function; use once_async")
    _require_callable(function, valid)
    call, outer = OnceCall(name, timeout, frozen_after, max_bytes), enclosing.get()
    try:
        enclosing.set((*outer, call))
        while True:
            if call.must_run(call.wait()):
                call.publish(_refuse_coroutine(function()))
            elif valid is None or call.is_new or call.judge(_refuse_coroutine(valid(call.result))):
                return call.result  # type: ignore[no-any-return]
    finally:
        call.withdraw()
        enclosing.set(outer)


@overload
async def once_async(
    name: str,
    function: Callable[[], Awaitable[T]],
    timeout: float | None = None,
    frozen_after: float | None = None,
    *,
    max_bytes: int | None = None,
    valid: Callable[[T], object] | None = None,
) -> T: ...
@overload
async def once_async(
    name: str,
    function: Callable[[], T],
    timeout: float | None = None,
    frozen_after: float | None = None,
    *,
    max_bytes: int | None = None,
    valid: Callable[[T], object] | None = None,
) -> T: ...
async def once_async(
    name: str,
    function: Callable[[], Any],
    timeout: float | None = None,
    frozen_after: float | None = None,
    *,
    max_bytes: int | None = None,
    valid: Callable[[Any], object] | None = None,
) -> Any:
    """As `once`, for asyncio. An async function runs in the loop, and any other in a thread of its own.

    A cancel cannot stop that thread, so it keeps the name until it ends, and its result counts.
    """
    _require_callable(function, valid)
    call, outer = OnceCall(name, timeout, frozen_after, max_bytes), enclosing.get()
    runner = _Runner(call)
    try:
        enclosing.set((*outer, call))
        while True:
            if call.must_run(await call.wait_async()):
                await runner.run(function, call.publish)
            elif valid is None or call.is_new or await runner.run(partial(valid, call.result), call.judge):
                return call.result
    finally:
        runner.withdraw_when_done()
        enclosing.set(outer)


class _Runner:
    """Runs an async call's functions. Not in the loop's executor, whose threads may all be waiting for us."""

    def __init__(self, call: OnceCall) -> None:
        self._call = call
        self._job: Job | None = None

    async def run(self, function: Callable[[], Any], finish: Callable[[Any], T]) -> T:
        """Gives `finish(function())`. A thread does both, so that its result needs no loop."""
        import asyncio  # only its users pay for these
        from concurrent.futures import Future
        from threading import Thread

        if iscoroutinefunction(function):
            return finish(await function())
        job: Job = Future()
        self._job = job
        work = partial(copy_context().run, self._work, job, function, finish)
        Thread(target=work, name=f"once {self._call.spec.name}", daemon=False).start()
        value, error = await asyncio.wrap_future(job)
        self._job = None
        if error is not None:
            raise error
        return finish(await value) if isawaitable(value) else value

    def withdraw_when_done(self) -> None:
        if self._job is None:
            self._call.withdraw()
        else:
            self._job.cancel()  # which succeeds only if the function has not begun
            self._job.add_done_callback(self._abandon)

    def _work(self, job: "Job", function: Callable[[], Any], finish: Callable[[Any], object]) -> None:
        if not job.set_running_or_notify_cancel():
            return
        value = error = None
        try:
            self._call.threads.add(thread.get_ident())
            value = function()
            value = value if isawaitable(value) else finish(value)
        except BaseException as raised:
            error = raised
            self._call.withdraw()
        finally:
            self._call.threads.discard(thread.get_ident())
            job.set_result((value, error))

    def _abandon(self, job: "Job") -> None:
        self._call.withdraw()
        if not job.cancelled() and iscoroutine(value := job.result()[0]):
            value.close()


def _require_callable(function: object, valid: object) -> None:
    if not callable(function):
        raise TypeError(f"once needs a function to call, not {type(function).__name__}")
    if valid is not None and not callable(valid):
        raise TypeError(f"valid must be a function of the result, not {type(valid).__name__}")


def _refuse_coroutine(value: T) -> T:
    if iscoroutine(value):
        value.close()
        raise TypeError("once cannot await what its function returned; use once_async")
    return value
