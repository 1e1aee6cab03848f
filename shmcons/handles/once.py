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
from shmcons.handles.cell.native import monotonic_ns
from shmcons.handles.cell.plan import ONCE
from shmcons.handles.lease.contender import Contender, Office
from shmcons.handles.lease.record import RESULT
from shmcons.handles.values import encode

T = TypeVar("T")

_enclosing: ContextVar[tuple["Call", ...]] = ContextVar("shmcons.once", default=())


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
    call, outer = Call(name, timeout, frozen_after, max_bytes), _enclosing.get()
    try:
        _enclosing.set((*outer, call))
        while call.must_run(waiting.wait(call.look, call.time_left())):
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
    call, outer = Call(name, timeout, frozen_after, max_bytes), _enclosing.get()
    try:
        _enclosing.set((*outer, call))
        while call.must_run(await waiting.wait_async(call.look, call.time_left())):
            call.publish(await _run_async(function))
        return call.result
    finally:
        call.withdraw()
        _enclosing.set(outer)


def _require_callable(function: object) -> None:
    if not callable(function):
        raise TypeError(f"once needs a function to call, not {type(function).__name__}")


class Call(Contender):
    def __init__(
        self, name: str, timeout: float | None, frozen_after: float | None, max_bytes: int | None
    ) -> None:
        self.limit, self.began = waiting.limit(timeout), monotonic_ns()
        super().__init__(Office(name, ONCE, wanted_settings(None, None, max_bytes, None), frozen_after))

    def time_left(self) -> float:
        return self.limit - (monotonic_ns() - self.began) / 1e9

    def look(self) -> waiting.Nap | None:
        nap, holder = super().look(), self.holder
        if nap and holder and any(outer.is_at(holder.presence) for outer in _enclosing.get()):
            raise Error(f"once({self.office.name!r}) would wait for ever, for a call that it lies within")
        return nap

    def is_at(self, presence: int) -> bool:
        """Whether the holder with this presence is this call, and not its original in a parent process."""
        tenure = self.tenure
        return tenure is not None and tenure.presence == presence and tenure.presence_claim.holds()

    def must_run(self, in_time: bool) -> bool:
        if not in_time:
            raise self.timed_out(self.limit)
        return self.tenure is not None

    def publish(self, value: Any) -> None:
        """And withdraw. The next look finds this result, or whatever has come in its place."""
        tenure = self.tenure
        assert tenure is not None
        view = tenure.view
        data = RESULT + encode(value, view.plan.max_bytes)
        if tenure.loss() is None:
            view.protocol.compare_and_set(tenure.seat_claim.port, tenure.seat, tenure.version, data)
        self.withdraw()


def _run(function: Callable[[], Any]) -> Any:
    value = function()
    if iscoroutine(value):
        value.close()
        raise TypeError("once cannot await what its function returned; use once_async")
    return value


async def _run_async(function: Callable[[], Any]) -> Any:
    import asyncio  # only its users pay for it

    value = function() if iscoroutinefunction(function) else await asyncio.to_thread(function)
    return await value if isawaitable(value) else value
