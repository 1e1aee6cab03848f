"""A lease's name, the conditions on which one handle takes it, and what that handle holds and awaits."""

from collections.abc import Callable
from typing import Any

from shmcons.arguments import duration, whole
from shmcons.blocks.named import path_of
from shmcons.errors import BlockError, NoRoomError
from shmcons.handles.cell.native import EVERYONE
from shmcons.handles.cell.plan import LEASE, MAX_SLOTS, open_block
from shmcons.handles.lease.open_lease import OpenLease
from shmcons.handles.lease.openings import FreezeDetector
from shmcons.handles.lease.sweep import sweep, sweep_if_due
from shmcons.handles.lease.tokens import open_tokens

_SHORTEST_FREEZE, _LONGEST_FREEZE = 0.001, 1e9  # seconds
_HIGHEST_FLOOR = 1 << 62  # leaves room for any number of terms within a signed 64-bit column


class LeaseSpec:
    """Unlike other handles, it follows the name to a new block: a holder in each would be two holders."""

    def __init__(
        self,
        name: str,
        kind: str,
        wanted: dict[str, Any],
        frozen_after: float | None,
        floor: int = 0,
        path: str | None = None,
    ) -> None:
        if frozen_after is not None:
            frozen_after = duration("frozen_after", frozen_after)
            if not _SHORTEST_FREEZE <= frozen_after <= _LONGEST_FREEZE:
                raise ValueError(
                    f"frozen_after must be from 0.001 to 1e9 seconds, or None, not {frozen_after}"
                )
        self.name, self.kind, self.wanted = name, kind, wanted
        self.frozen_after, self.floor = frozen_after, floor
        self.path = path or path_of(name)  # so a handle stays in its folder and its namespace
        self.terms: set[Any] = set()
        """The unreleased Terms that were acquired through this handle."""
        self.with_blocks: dict[Any, list[Any]] = {}
        """For each caller that is inside `with` on this handle, its blocks from the outermost."""
        self.waiters: set[Callable[[], object]] = set()
        """For each wait in progress, what ends its stay in an event loop's wait queue."""
        self.freezes = FreezeDetector()
        self._lease: OpenLease | None = self._open()

    @property
    def closed(self) -> bool:
        return self._lease is None

    def close(self) -> None:
        lease, self._lease = self._lease, None
        for term in self.terms.copy():
            term.release()
        if lease is None:
            return
        if self.waiters:
            lease.wakeup.wake(EVERYONE)
            for rouse in self.waiters.copy():
                rouse()
        lease.close()

    def lease(self) -> OpenLease:
        lease = self._lease
        if lease is None:
            raise BlockError("this Lease is closed")
        if lease.is_inherited():
            self._lease = lease = self._open()
        return lease

    def follow_name(self, removed: OpenLease) -> None:
        removed.wakeup.wake(EVERYONE)  # no later release will
        lease = self._open()
        self._lease = self._lease and lease

    def _open(self) -> OpenLease:
        folder = self.path.rpartition("/")[0]
        tokens = open_tokens(folder) if self.kind == LEASE else None
        if tokens:
            sweep_if_due(tokens)
        try:
            block, plan = open_block(self.name, self.kind, self.wanted, path=self.path)
        except NoRoomError:
            sweep(folder)
            block, plan = open_block(self.name, self.kind, self.wanted, path=self.path)
        return OpenLease(block, plan, tokens)


def lease_spec(
    name: str, frozen_after: float | None, slots: int, floor: int = 0, path: str | None = None
) -> LeaseSpec:
    # A lease holds no value, and every block has room for a holder's record.
    wanted = {"max_bytes": 1, "slots": whole("slots", slots, 1, MAX_SLOTS)}
    return LeaseSpec(name, LEASE, wanted, frozen_after, whole("floor", floor, 0, _HIGHEST_FLOOR), path)
