"""Run a function in one process, and give its result to all.

The runner holds a lease, and publishes by a compare-and-set on the version that gave it that lease. So a
runner that has been deposed cannot publish, and nothing follows a result.
"""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from inspect import isawaitable, iscoroutine, iscoroutinefunction
from typing import Any, TypeVar, overload

from shmcons.errors import Error
from shmcons.handles.agreement.plan import wanted_settings
from shmcons.handles.cell import waiting
from shmcons.handles.cell.plan import ONCE
from shmcons.handles.lease import results
from shmcons.handles.lease.contender import Contender
from shmcons.handles.lease.office import Office
from shmcons.handles.unpatched import thread
from shmcons.handles.values import encode

T = TypeVar("T")

_enclosing: ContextVar[tuple["OnceCall", ...]] = ContextVar("shmcons.once", default=())
"""The calls that this code started within. A task inherits them, whether or not they wait for it."""


def once(
    name: str,
    function: Callable[[], T],
    timeout: float | None = None,
    frozen_after: float | None = None,
    *,
    max_bytes: int | None = None,
) -> T:
    """The one result under `name`. If there is none, one caller runs `function` while the others sleep.

    If that caller dies or its function raises, another takes over; if it freezes, only after its own
    `frozen_after`. `timeout` bounds the sleep, with a TimeoutError, and never the function.
    """
    if iscoroutinefunction(function):
        raise TypeError("once cannot run an async function; use once_async")
    _require_callable(function)
    call, outer = OnceCall(name, timeout, frozen_after, max_bytes), _enclosing.get()
    try:
        _enclosing.set((*outer, call))
        while call.must_run(call.wait()):
            call.publish(_run(function))
        return call.result  # type: ignore[no-any-return]
    finally:
        call.withdraw()
        _enclosing.set(outer)


@overload
async def once_async(
    name: str,
    function: Callable[[], Awaitable[T]],
    timeout: float | None = None,
    frozen_after: float | None = None,
    *,
    max_bytes: int | None = None,
) -> T: ...
@overload
async def once_async(
    name: str,
    function: Callable[[], T],
    timeout: float | None = None,
    frozen_after: float | None = None,
    *,
    max_bytes: int | None = None,
) -> T: ...
async def once_async(
    name: str,
    function: Callable[[], Any],
    timeout: float | None = None,
    frozen_after: float | None = None,
    *,
    max_bytes: int | None = None,
) -> Any:
    """As `once`, for asyncio. An async function runs in the loop, and any other in a thread."""
    _require_callable(function)
    call, outer = OnceCall(name, timeout, frozen_after, max_bytes), _enclosing.get()
    try:
        _enclosing.set((*outer, call))
        while call.must_run(await call.wait_async()):
            call.publish(await _run_async(function, call))
        return call.result
    finally:
        call.withdraw()
        _enclosing.set(outer)


def _require_callable(function: object) -> None:
    if not callable(function):
        raise TypeError(f"once needs a function to call, not {type(function).__name__}")


class OnceCall(Contender):
    def __init__(
        self, name: str, timeout: float | None, frozen_after: float | None, max_bytes: int | None
    ) -> None:
        limit, wanted = waiting.limit(timeout), wanted_settings(None, None, max_bytes, None)
        super().__init__(Office(name, ONCE, wanted, frozen_after), limit)
        self.threads = {thread.get_ident()}
        """Those that this call or its function is using."""
        self.task: Any = None

    async def wait_async(self) -> bool:
        import asyncio  # only its users pay for it

        self.task = asyncio.current_task()
        if self.look() is None:  # a result needs no line
            return True
        if self._runs_within():
            self.line = object()  # one of its own, since only its own looks can find a deadlock
        return await super().wait_async()

    def look(self) -> waiting.Nap | None:
        nap = super().look()
        if nap and (outer := self._runs_within()) and self._holds_up(outer):
            raise Error(f"once({self.office.name!r}) would wait for ever, for a call that it lies within")
        return nap

    def is_at(self, presence: int) -> bool:
        """Whether the holder with this presence is this call, and not its original in a parent process."""
        tenure = self.tenure
        return tenure is not None and tenure.presence == presence and tenure.claim.holds()

    def must_run(self, in_time: bool) -> bool:
        if not in_time:
            raise self.timed_out()
        if self.tenure is not None:
            results.reserve_room(self.tenure)
        return self.tenure is not None

    def publish(self, value: Any) -> None:
        """And withdraw. The next look finds this result, or whatever has come in its place."""
        tenure = self.tenure
        assert tenure is not None
        results.publish(tenure, encode(value, tenure.slot.plan.max_bytes))
        self.withdraw()

    def withdraw(self) -> None:
        try:
            if self.tenure is not None and self.tenure.version:
                results.free_room(self.tenure)
        finally:
            super().withdraw()

    def _runs_within(self) -> "OnceCall | None":
        """The holder that the last look found, if this code started within that call."""
        calls = (outer for outer in _enclosing.get() for each in self.holders if outer.is_at(each.presence))
        return next(calls, None)

    def _holds_up(self, outer: "OnceCall") -> bool:
        """Whether `outer` certainly cannot go on while this call waits."""
        if thread.get_ident() not in outer.threads:
            return False
        shares_a_loop = self.task and outer.task and self.task.get_loop() is outer.task.get_loop()
        return _awaits(outer.task, self.task) if shares_a_loop else True


def _awaits(task: Any, other: Any) -> bool:
    """Whether `task` is `other`, or awaits it directly or through `gather`. asyncio has no public way."""
    pending, seen = [task], set()
    while pending and other not in seen:
        if (future := pending.pop()) is not None and future not in seen:
            seen.add(future)
            pending += [getattr(future, "_fut_waiter", None), *getattr(future, "_children", ())]
    return other in seen


def _run(function: Callable[[], Any]) -> Any:
    value = function()
    if iscoroutine(value):
        value.close()
        raise TypeError("once cannot await what its function returned; use once_async")
    return value


async def _run_async(function: Callable[[], Any], call: OnceCall) -> Any:
    import asyncio  # only its users pay for it

    def in_thread() -> Any:
        try:
            call.threads.add(thread.get_ident())
            return function()
        finally:
            call.threads.discard(thread.get_ident())

    value = function() if iscoroutinefunction(function) else await asyncio.to_thread(in_thread)
    return await value if isawaitable(value) else value
