"""The public Lease: a lock by name for unrelated processes, with fencing tokens."""

from collections.abc import Coroutine, Generator
from typing import TYPE_CHECKING, Any

from shmcons.blocks.named import open_named, require
from shmcons.errors import MissingBlockError
from shmcons.handles.cell import waiting
from shmcons.handles.cell.plan import LEASE, plan_of
from shmcons.handles.lease.contender import Contender
from shmcons.handles.lease.holds import HeldInWith, Term, current_caller
from shmcons.handles.lease.removal import remove_lease
from shmcons.handles.lease.spec import lease_spec


class Lease(HeldInWith):
    """Each slot of a lease has at most one current term. It passes on at a release or a death.

    `with lease:` and `async with lease:` hold it. For the token, use `with lease.acquire() as term:`.
    The thread or task that holds it may enter again. `timeout` bounds each wait, unless that gives its own.

    With `frozen_after`, others may take over this handle's terms once its process has not run for so many
    seconds. Its tokens are above `floor`. All who open a name must give the same `slots`.
    """

    def __init__(
        self,
        name: str,
        frozen_after: float | None = None,
        *,
        timeout: float | None = None,
        floor: int = 0,
        slots: int = 1,
    ) -> None:
        self._limit = waiting.limit(timeout)
        self._spec = lease_spec(name, frozen_after, slots, floor)

    def acquire(self, timeout: float | None = None) -> Term:
        """Wait for a term. Raises TimeoutError after `timeout` seconds, or the handle's; 0 tries once."""
        contender = Contender(self._spec, self._limit_of(timeout), current_caller())
        try:
            contender.wait()
            return _term_of(contender)
        except BaseException:
            contender.withdraw()
            raise

    def acquire_async(self, timeout: float | None = None) -> "Acquiring":
        """As `acquire`, for asyncio: await it, or use it in `async with`."""
        return Acquiring(self._acquire_async(self._limit_of(timeout)))

    async def _acquire_async(self, limit: float) -> Term:
        contender = Contender(self._spec, limit, current_caller())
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
            block = open_named(self._spec.name, path=self._spec.path)
        except MissingBlockError:
            return False
        require(self._spec.name, block.header.settings, {"kind": LEASE})
        return remove_lease(block, plan_of(block), if_idle)

    def close(self) -> None:
        """Release this handle's terms, and let go of the block, as dropping the handle does. Waits raise."""
        self._spec.close()

    if TYPE_CHECKING:

        def __enter__(self) -> "Lease": ...

    async def __aenter__(self) -> "Lease":
        self._push(await self._acquire_async(self._limit))
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        spec = self._spec
        settings = spec.name, spec.frozen_after, spec.lease().plan.slots, spec.floor, spec.path
        return _unpickle, (type(self), self._limit, settings)

    def __repr__(self) -> str:
        spec = self._spec
        slots = 0 if spec.closed else spec.lease().plan.slots
        state = {0: ", closed", 1: ""}.get(slots, f", slots={slots}")
        return f"<Lease {spec.name!r}, frozen_after={spec.frozen_after}{state}>"

    def _limit_of(self, timeout: float | None) -> float:
        return self._limit if timeout is None else waiting.limit(timeout)


def _unpickle(kind: type[Lease], limit: float, settings: tuple[Any, ...]) -> Lease:
    lease = kind.__new__(kind)
    lease._limit, lease._spec = limit, lease_spec(*settings)
    return lease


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
    if contender.term is None:
        raise contender.timed_out()
    return contender.term
