"""A lease that unrelated processes contend for, knowing only its name."""

from collections.abc import Coroutine, Generator
from contextlib import suppress
from typing import Any

from shmcons.arguments import whole
from shmcons.errors import MissingBlockError
from shmcons.handles.cell import waiting
from shmcons.handles.cell.plan import LEASE, open_block
from shmcons.handles.lease.contender import Contender, Office
from shmcons.handles.lease.term import Term, end_tenures_of

FROZEN_AFTER = 10.0
SETTINGS = {"max_bytes": 1}  # a lease holds no value, and every block has room for a holder's record

_HIGHEST_FLOOR = 1 << 62  # leaves room for any number of terms within a signed 64-bit column


class Lease:
    """At most one term of a lease is current. It passes on when its holder releases it, dies or freezes.

    This handle's terms may be taken over once their process has not run for `frozen_after` seconds;
    with None, never. Its tokens are above `floor`. `with Lease(...)` only closes the handle at the end:
    `with lease.acquire()` holds the lease.
    """

    def __init__(self, name: str, frozen_after: float | None = FROZEN_AFTER, *, floor: int = 0) -> None:
        floor = whole("floor", floor, 0, _HIGHEST_FLOOR)
        self._office = Office(name, LEASE, SETTINGS, frozen_after, floor)

    def acquire(self, timeout: float | None = None) -> Term:
        """Wait for a term. Raises TimeoutError after `timeout` seconds; 0 tries once. Not re-entrant."""
        contender, limit = Contender(self._office), waiting.limit(timeout)
        try:
            waiting.wait(contender.look, limit)
            return _term_of(contender, limit)
        except BaseException:
            contender.withdraw()
            raise

    def acquire_async(self, timeout: float | None = None) -> "Acquiring":
        """As `acquire`, for asyncio: await it, or use it in `async with`."""
        return Acquiring(self._acquire_async(waiting.limit(timeout)))

    async def _acquire_async(self, limit: float) -> Term:
        contender = Contender(self._office)
        try:
            await waiting.wait_async(contender.look, limit)
            return _term_of(contender, limit)
        except BaseException:
            contender.withdraw()
            raise

    def remove(self) -> None:
        """Delete the block, which ends the current term. Any handle's next `acquire` makes a new one."""
        with suppress(MissingBlockError):
            open_block(self._office.name, LEASE, {}, create=False)[0].remove()

    def close(self) -> None:
        """Release this handle's term, if it has one, and let go of the block. Waits in progress raise."""
        self._office.close()
        end_tenures_of(self._office)

    def __enter__(self) -> "Lease":
        self._office.view()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> tuple[str, float | None, int]:
        office = self._office
        office.view()
        return office.name, office.frozen_after, office.floor

    def __setstate__(self, state: tuple[str, float | None, int]) -> None:
        Lease.__init__(self, *state[:2], floor=state[2])

    def __repr__(self) -> str:
        office = self._office
        state = ", closed" if office.closed else ""
        return f"<Lease {office.name!r}, frozen_after={office.frozen_after}{state}>"


class Acquiring(Coroutine[Any, Any, Term]):
    """A coroutine that also serves in `async with`."""

    def __init__(self, coroutine: Coroutine[Any, Any, Term]) -> None:
        self._coroutine = coroutine

    def __await__(self) -> Generator[Any, None, Term]:
        return self._coroutine.__await__()

    def send(self, value: Any) -> Any:
        return self._coroutine.send(value)

    def throw(self, *error: Any) -> Any:
        return self._coroutine.throw(*error)

    def close(self) -> None:
        self._coroutine.close()

    async def __aenter__(self) -> Term:
        self._term = await self._coroutine
        return self._term

    async def __aexit__(self, *_: object) -> None:
        self._term.release()


def _term_of(contender: Contender, limit: float) -> Term:
    if contender.tenure is None:
        raise contender.timed_out(limit)
    return contender.tenure.keep()
