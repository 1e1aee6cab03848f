"""When to try for a lease, and the try itself."""

import os
from functools import partial
from typing import Any

from shmcons.arguments import duration
from shmcons.blocks.seats import is_held
from shmcons.errors import BlockError, IncompleteError
from shmcons.handles.cell.native import Pulse, monotonic_ns, wall_ns
from shmcons.handles.cell.plan import open_block
from shmcons.handles.cell.store import View
from shmcons.handles.cell.waiting import Nap
from shmcons.handles.lease.presence import new_presence, wait_until_gone
from shmcons.handles.lease.record import Holder, Result, last_beat, own_clock, read_record, rhythm
from shmcons.handles.lease.term import Tenure
from shmcons.handles.values import decode

_SHORTEST_FREEZE, _LONGEST_FREEZE = 0.001, 1e9  # seconds


class Office:
    """A name to contend for, and one caller's conditions.

    Unlike other handles, it follows the name to a new block: a holder in each block would be two holders.
    """

    def __init__(
        self, name: str, kind: str, wanted: dict[str, Any], frozen_after: float | None, floor: int = 0
    ) -> None:
        if frozen_after is not None:
            frozen_after = duration("frozen_after", frozen_after)
            if not _SHORTEST_FREEZE <= frozen_after <= _LONGEST_FREEZE:
                raise ValueError(
                    f"frozen_after must be from 0.001 to 1e9 seconds, or None, not {frozen_after}"
                )
        self.name, self.frozen_after, self.floor = name, frozen_after, floor
        self._open = partial(open_block, name, kind, wanted)
        self._view: View | None = View(*self._open())
        self._sighting = (0, 0, 0)  # a presence, its last beat, and when we first saw that

    @property
    def closed(self) -> bool:
        return self._view is None

    def close(self) -> None:
        self._view = None

    def view(self) -> View:
        view = self._view
        if view is None:
            raise BlockError("this Lease is closed")
        if not view.block.has_name():
            view = View(*self._open())
            self._view = self._view and view
        return view

    def patience_left(self, view: View, holder: Holder) -> float:
        """Seconds until a holder that beats will count as frozen."""
        before, beat, after = monotonic_ns(), last_beat(view, holder), monotonic_ns()  # we may freeze, too
        sighting = self._sighting
        if sighting[:2] != (holder.presence, beat):
            # The beat's own time lets a single try depose a holder that froze long ago.
            since = min(beat, after) if holder.clock == own_clock() else after
            self._sighting = sighting = holder.presence, beat, since
        return (sighting[2] + holder.patience - before) / 1e9


class Contender:
    """One call's wait. It ends with a `tenure`, or for `once` perhaps with another's `result`."""

    def __init__(self, office: Office) -> None:
        self.office = office
        self.tenure: Tenure | None = None
        self.holder: Holder | None = None
        self.result: Any = None

    def look(self) -> Nap | None:
        while True:  # again only when another bid has won, or the block was removed
            view = self.office.view()
            version, record = read_record(view)
            if isinstance(record, Result):
                self.result = decode(record.data)
                return None
            self.holder = record
            if record and (nap := self._respect(view, record)):
                return nap
            self.tenure = tenure = Tenure(view, self.office)
            seat = tenure.seat_claim.take(range(view.protocol.seats))
            if seat is not None and self._bid(tenure, seat, version, record.token if record else 0):
                return None
            self.withdraw()
            if seat is None:
                return Nap()

    def withdraw(self) -> None:
        """Hold nothing. A bid that was cut short may still win, but its holder is then seen to be gone."""
        if self.tenure is not None:
            self.tenure.end()
            self.tenure = None

    def timed_out(self, timeout: float) -> TimeoutError:
        by = f" by pid {self.holder.pid}" if self.holder else ""
        after = f" after {timeout:g} s" if timeout else ""
        return TimeoutError(f"{self.office.name!r} is still held{by}{after}")

    def _respect(self, view: View, holder: Holder) -> Nap | None:
        """How long to leave this holder alone; None if it is gone or frozen."""
        if not is_held(view.block, holder.presence):
            return None
        nap = Nap(event=holder.presence, block_until=partial(wait_until_gone, view.block, holder.presence))
        if not holder.patience:
            return nap
        left = self.office.patience_left(view, holder)
        return nap._replace(seconds=left) if left > 0 else None

    def _bid(self, tenure: Tenure, seat: int, version: int, last_token: int) -> bool:
        view, (period, patience) = tenure.view, rhythm(self.office.frozen_after)
        presence = tenure.presence_claim.take([new_presence()])
        if presence is None:
            return False
        tenure.presence = presence
        if patience:
            tenure.pulse = Pulse(view.signal_word(seat), period)
        # The wall clock carries the order over to a block that knows nothing of this one.
        token = max(last_token + 1, self.office.floor + 1, wall_ns() // 1000)
        record = Holder(token, presence, seat, os.getpid(), patience, own_clock())
        if not view.protocol.compare_and_set(tenure.seat_claim.port, seat, version, record.pack()):
            return False
        tenure.seat, tenure.version, tenure.token = seat, version + 1, token
        if tenure.pulse is not None:
            try:
                tenure.pulse.start()
            except RuntimeError as error:
                if "new thread" not in str(error):  # a signal handler's
                    raise
                raise IncompleteError(
                    f"the machine refused a thread for the lease's beats ({error})"
                ) from None
        return tenure.loss() is None  # the block still has its name, so no later block has a lower token
