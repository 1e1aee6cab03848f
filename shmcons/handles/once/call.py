"""One call of `once`: it waits for a result or a turn to run, but never for itself."""

from contextvars import ContextVar
from typing import Any

from shmcons.errors import Error
from shmcons.handles.agreement.plan import wanted_settings
from shmcons.handles.cell import waiting
from shmcons.handles.cell.plan import ONCE
from shmcons.handles.lease import results
from shmcons.handles.lease.contender import LOST, Contender
from shmcons.handles.lease.open_lease import OpenLease
from shmcons.handles.lease.openings import Opening
from shmcons.handles.lease.spec import LeaseSpec
from shmcons.handles.unpatched import thread
from shmcons.handles.values import decode, encode

enclosing: ContextVar[tuple["OnceCall", ...]] = ContextVar("shmcons.once", default=())
"""The calls that this code started within. A task inherits them, whether or not they wait for it."""


class OnceCall(Contender):
    """Its wait ends with a `term`, or with a `result`."""

    def __init__(
        self, name: str, timeout: float | None, frozen_after: float | None, max_bytes: int | None
    ) -> None:
        limit, wanted = waiting.limit(timeout), wanted_settings(None, None, max_bytes, None)
        super().__init__(LeaseSpec(name, ONCE, wanted, frozen_after), limit)
        self.result: Any = None
        self.is_new = False
        """Whether this call has run its function or rejected a result. It then takes the next as it comes."""
        self.threads = {thread.get_ident()}
        """Those that this call or its function is using."""
        self.task: Any = None
        # Each is a block's id and a version.
        self._found: tuple[bytes, int] | None = None
        self._rejected: tuple[bytes, int] | None = None

    async def wait_async(self) -> bool:
        import asyncio  # only its users pay for it

        self.task = asyncio.current_task()
        if self.look() is None:  # a result needs no queue
            return True
        if self._runs_within():
            self.queue = object()  # one of its own, since only its own looks can find a deadlock
        return await super().wait_async()

    def look(self) -> waiting.Nap | None:
        nap = super().look()
        if nap and (outer := self._runs_within()) and self._holds_up(outer):
            raise Error(f"once({self.spec.name!r}) would wait for ever, for a call that it lies within")
        return nap

    def is_at(self, liveness: int) -> bool:
        """Whether the holder with this lock is this call, and not its original in a parent process."""
        state = self.state
        return state is not None and state.liveness == liveness and state.claim.holds()

    def must_run(self, in_time: bool) -> bool:
        if not in_time:
            raise self.timed_out()
        if (state := self.state) is not None:
            results.reserve_room(state)
        return state is not None

    def judge(self, is_valid: object) -> bool:
        """Whether the result stands. A rerun that has begun meanwhile may have made it look valid."""
        if not is_valid:
            self._rejected, self.is_new = self._found, True
            return False
        lease = self.spec.lease()
        return self._found == (lease.block.header.id, lease.slot(0).version())

    def publish(self, value: Any) -> None:
        """And withdraw. The next look finds this result, or whatever has come in its place."""
        state, self.is_new = self.state, True
        assert state is not None
        results.publish(state, encode(value, state.slot.plan.max_bytes))
        self.withdraw()

    def withdraw(self) -> None:
        try:
            if (state := self.state) is not None and state.version:
                results.free_room(state)
        finally:
            super().withdraw()

    def _needs_no_bid(self, lease: OpenLease) -> bool:
        """A result counts even in a removed block: whoever tidied up need not have waited for us."""
        version, data = results.read_result(lease.slot(0))
        if data is None or (lease.block.header.id, version) == self._rejected:
            return False
        self.result, self._found = decode(data), (lease.block.header.id, version)
        return True

    def _try(self, lease: OpenLease, opening: Opening) -> int:
        is_result = opening.version and opening.last_holder is None
        if is_result and (lease.block.header.id, opening.version) != self._rejected:  # it came just now
            return LOST
        return super()._try(lease, opening)

    def _runs_within(self) -> "OnceCall | None":
        """The holder that the last look found, if this code started within that call."""
        holders = self.seen.holders
        return next((call for call in enclosing.get() for each in holders if call.is_at(each.liveness)), None)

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
