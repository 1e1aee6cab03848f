"""A lease that unrelated processes contend for, knowing only its name."""

from collections.abc import Coroutine, Generator
from typing import Any

from shmcons.arguments import whole
from shmcons.blocks.seats import remove_if_idle
from shmcons.errors import MissingBlockError
from shmcons.handles.cell import waiting
from shmcons.handles.cell.plan import LEASE, MAX_SLOTS, open_block
from shmcons.handles.lease.contender import Contender
from shmcons.handles.lease.office import Office
from shmcons.handles.lease.term import Term, end_tenures_of

FROZEN_AFTER = 10.0

_HIGHEST_FLOOR = 1 << 62  # leaves room for any number of terms within a signed 64-bit column


def open_office(
    name: str, frozen_after: float | None, slots: int, floor: int = 0, path: str | None = None
) -> Office:
    # A lease holds no value, and every block has room for a holder's record.
    wanted = {"max_bytes": 1, "slots": whole("slots", slots, 1, MAX_SLOTS)}
    return Office(name, LEASE, wanted, frozen_after, whole("floor", floor, 0, _HIGHEST_FLOOR), path)


class Lease:
    """Each slot of a lease has at most one current term. It passes on at a release, a death or a freeze.

    This handle's terms may be taken over once their process has not run for `frozen_after` seconds;
    with None, never. Its tokens are above `floor`. All who open a name must give the same `slots`.
    `with Lease(...)` only closes the handle at the end: `with lease.acquire()` holds the lease.
    """

    def __init__(
        self, name: str, frozen_after: float | None = FROZEN_AFTER, *, floor: int = 0, slots: int = 1
    ) -> None:
        self._office = open_office(name, frozen_after, slots, floor)

    def acquire(self, timeout: float | None = None) -> Term:
        """Wait for a term. Raises TimeoutError after `timeout` seconds; 0 tries once. Not re-entrant."""
        contender = Contender(self._office, waiting.limit(timeout))
        try:
            contender.wait()
            return _term_of(contender)
        except BaseException:
            contender.withdraw()
            raise

    def acquire_async(self, timeout: float | None = None) -> "Acquiring":
        """As `acquire`, for asyncio: await it, or use it in `async with`."""
        return Acquiring(self._acquire_async(waiting.limit(timeout)))

    async def _acquire_async(self, limit: float) -> Term:
        contender = Contender(self._office, limit)
        try:
            await contender.wait_async()
            return _term_of(contender)
        except BaseException:
            contender.withdraw()
            raise

    def remove(self, *, if_idle: bool = False) -> bool:
        """Delete the block, and say whether this call did so. Any handle's next `acquire` makes a new one.

        That ends the current terms. With `if_idle`, a lease that has any is left alone.
        """
        try:
            block, _ = open_block(self._office.name, LEASE, {}, create=False, path=self._office.path)
        except MissingBlockError:
            return False
        return remove_if_idle(block) if if_idle else block.remove()

    def close(self) -> None:
        """Release this handle's terms, and let go of the block. Waits in progress raise."""
        self._office.close()
        end_tenures_of(self._office)

    def __enter__(self) -> "Lease":
        self._office.slots()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> tuple[Any, ...]:
        office = self._office
        return office.name, office.frozen_after, office.floor, len(office.slots().all), office.path

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        name, frozen_after, floor, *rest = state
        slots, path = rest or (1, None)  # an earlier release's
        self._office = open_office(name, frozen_after, slots, floor, path)

    def __repr__(self) -> str:
        office = self._office
        slots = 0 if office.closed else len(office.slots().all)
        state = {0: ", closed", 1: ""}.get(slots, f", slots={slots}")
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


def _term_of(contender: Contender) -> Term:
    if contender.tenure is None:
        raise contender.timed_out()
    return contender.tenure.keep()
