"""Finds the slots that a contender may bid for: the free ones, and then those of frozen holders."""

import math
from collections.abc import Container, Iterator
from typing import NamedTuple

from shmcons.handles.cell.native import monotonic_ns
from shmcons.handles.cell.store import Slot
from shmcons.handles.lease.liveness import has_beater, is_alive
from shmcons.handles.lease.open_lease import OpenLease
from shmcons.handles.lease.process import is_earlier_self, own_identity
from shmcons.handles.lease.record import Holder, last_heartbeat, read_details, read_record


class Opening(NamedTuple):
    slot: Slot
    version: int
    last_holder: Holder | None = None
    is_inherited: bool = False
    """Whether this process holds the slot already, from before an exec."""


class FreezeDetector:
    """Times each slot's silence, over all of one handle's waits."""

    def __init__(self) -> None:
        self._sightings: dict[int, tuple[int, int, int]] = {}  # a liveness lock, a heartbeat, and since when

    def seconds_left(self, slot: Slot, holder: Holder) -> float:
        """Until a holder with heartbeats will count as frozen."""
        before, beat, after = monotonic_ns(), last_heartbeat(slot, holder), monotonic_ns()  # we may freeze
        sighting = self._sightings.get(slot.number)
        if sighting is None or sighting[:2] != (holder.liveness, beat):
            # The heartbeat's own time lets a single try depose a holder that froze long ago.
            since = min(beat, after) if holder.clock == own_identity().clock else after
            self._sightings[slot.number] = sighting = holder.liveness, beat, since
        return (sighting[2] + holder.patience - before) / 1e9


class Openings:
    """One look at a lease. Its attributes are complete once all the openings have been taken from it."""

    def __init__(self) -> None:
        self.holders: dict[Holder, Slot] = {}
        """Those who are left alone."""
        self.patience = math.inf
        """Seconds until the first of them would count as frozen."""

    def find(
        self, lease: OpenLease, freezes: FreezeDetector, suspects: Container[Holder] | None
    ) -> Iterator[Opening]:
        """A holder whose lock is held is looked up in /proc only if it is a suspect. None suspects all."""
        held = []
        for number in lease.search_order():
            slot = lease.slot(number)
            version, holder = read_record(slot)
            if not isinstance(holder, Holder):
                yield Opening(slot, version)
            elif not is_alive(slot, holder, trust_lock=True):
                yield Opening(slot, version, holder)
            else:
                held.append((slot, version, holder))
        frozen = []  # they still have whatever a slot stands for, so they come last
        for slot, version, holder in held:
            left = freezes.seconds_left(slot, holder) if holder.patience else math.inf
            if (suspects is None or holder in suspects) and not is_alive(slot, holder):
                yield Opening(slot, version, holder)
            elif _is_inherited(slot, holder):
                yield Opening(slot, version, holder, is_inherited=True)
            elif left <= 0 and has_beater(lease.block, holder.liveness):
                frozen.append(Opening(slot, version, holder))
            else:
                self.holders[holder] = slot
                self.patience = min(self.patience, left if left > 0 else math.inf)
        yield from frozen


def _is_inherited(slot: Slot, holder: Holder) -> bool:
    """With several slots, a second acquire means a second slot."""
    if holder.pid != own_identity().pid or slot.plan.slots > 1:
        return False
    details = read_details(slot, holder)
    return details is not None and is_earlier_self(holder.pid, details)
