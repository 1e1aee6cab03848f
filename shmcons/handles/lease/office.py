"""A name to contend for, and one caller's conditions."""

from collections.abc import Callable
from functools import partial
from typing import Any

from shmcons.arguments import duration
from shmcons.blocks.block import Block
from shmcons.blocks.named import path_of
from shmcons.errors import BlockError
from shmcons.handles.cell.native import EVERYONE, Futex, monotonic_ns
from shmcons.handles.cell.plan import CellPlan, open_block
from shmcons.handles.cell.store import Slot
from shmcons.handles.lease.record import Holder, last_beat

_SHORTEST_FREEZE, _LONGEST_FREEZE = 0.001, 1e9  # seconds


class Slots:
    """Those of one block, and the bell on which the waiters for any of them sleep."""

    def __init__(self, block: Block, plan: CellPlan) -> None:
        self.block = block
        self.all = [Slot(block, plan, number) for number in range(plan.slots)]
        self.bell = Futex(self.all[0].word(plan.bell))


class Office:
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
        self.name, self.kind, self.frozen_after, self.floor = name, kind, frozen_after, floor
        self.path = path or path_of(name)  # so a handle stays in the namespace that it was opened in
        self.waiters: set[Callable[[], object]] = set()
        """For each wait in progress, what ends its stay in an event loop's line."""
        self._open = partial(open_block, name, kind, wanted, path=self.path)
        self._slots: Slots | None = Slots(*self._open())
        self._sightings: dict[int, tuple[int, int, int]] = {}  # a presence, a beat, and when we first saw it

    @property
    def closed(self) -> bool:
        return self._slots is None

    def close(self) -> None:
        slots, self._slots = self._slots, None
        if slots and self.waiters:
            slots.bell.wake(EVERYONE)
            for rouse in self.waiters.copy():
                rouse()

    def slots(self) -> Slots:
        slots = self._slots
        if slots is None:
            raise BlockError("this Lease is closed")
        return slots

    def follow_name(self, removed: Slots) -> None:
        removed.bell.wake(EVERYONE)  # no later release will
        slots = Slots(*self._open())
        self._slots = self._slots and slots

    def patience_left(self, slot: Slot, holder: Holder, own_clock: int) -> float:
        """Seconds until a holder that beats will count as frozen."""
        before, beat, after = monotonic_ns(), last_beat(slot, holder), monotonic_ns()  # we may freeze, too
        sighting = self._sightings.get(slot.number)
        if sighting is None or sighting[:2] != (holder.presence, beat):
            # The beat's own time lets a single try depose a holder that froze long ago.
            since = min(beat, after) if holder.clock == own_clock else after
            self._sightings[slot.number] = sighting = holder.presence, beat, since
        return (sighting[2] + holder.patience - before) / 1e9
