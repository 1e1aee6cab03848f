"""When to try for a lease, and the try itself."""

import math
import os
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any, NamedTuple

from shmcons.blocks.seats import is_closing, is_held
from shmcons.errors import IncompleteError
from shmcons.handles.cell import waiting
from shmcons.handles.cell.native import Pulse, monotonic_ns, wall_ns
from shmcons.handles.cell.plan import ONCE
from shmcons.handles.cell.store import Slot
from shmcons.handles.cell.waiting import Nap
from shmcons.handles.lease.line import in_line
from shmcons.handles.lease.office import Office, Slots
from shmcons.handles.lease.presence import is_unattended, new_presence, wakes_at_release, watch
from shmcons.handles.lease.record import Holder, Result, own_clock, read_record, rhythm
from shmcons.handles.lease.term import Tenure
from shmcons.handles.values import decode

# In seconds.
_FIRST_PAUSE = 0.025  # between looks at a holder that nobody watches; a shorter term needs no watcher
_SHORT_WAIT = 1.0  # it starts no watcher, which might outlast it by far
_REMOVAL = 1.0  # far more than `remove_if_idle` takes, unless its process is frozen


class Opening(NamedTuple):
    slot: Slot
    version: int
    last_token: int


class Contender:
    """One call's wait. It ends with a `tenure`, or for `once` perhaps with another's `result`."""

    def __init__(self, office: Office, limit: float) -> None:
        self.office, self.limit, self._began = office, limit, monotonic_ns()
        self.tenure: Tenure | None = None
        self.holders: list[Holder] = []
        """Those whom the last look left alone."""
        self.result: Any = None
        self.line: Hashable = office.path
        """Which of an event loop's lines it stands in."""
        self._clock = own_clock()  # now, while nobody waits for us
        self._patience = math.inf  # seconds until the first of them would count as frozen
        self._pause, self._pause_ends = _FIRST_PAUSE, 0
        self._pass_on: Callable[[], object] | None = None

    def wait(self) -> bool:
        """False if the time ran out."""
        in_time = False
        try:
            self.office.waiters.add(self._stay)
            in_time = waiting.wait(self.look, self.time_left())
        finally:
            self._stop_waiting(self._stay, in_time)
        return in_time

    async def wait_async(self) -> bool:
        in_time, listeners = False, set[Callable[[], None]]()
        leave_line = partial(waiting.rouse, listeners)
        try:
            self.office.waiters.add(leave_line)
            with in_line(self.line, listeners) as is_first:
                if not is_first and (seconds := self.time_left()) > 0:
                    await waiting.doze(listeners, seconds, unless=lambda: self.office.closed)
                in_time = await waiting.wait_async(self.look, self.time_left())
        finally:
            self._stop_waiting(leave_line, in_time)
        return in_time

    def time_left(self) -> float:
        return self.limit - (monotonic_ns() - self._began) / 1e9

    def look(self) -> Nap | None:
        known = self.holders
        while True:  # again only when another bid has won, or the block was removed
            slots = self.office.slots()
            ticket, has_name = slots.bell.ticket(), slots.block.has_name()
            # A result counts even in a removed block: whoever tidied up need not have waited for us.
            records = (
                [read_record(slot) for slot in slots.all] if has_name or self.office.kind == ONCE else []
            )
            if records and isinstance(records[0][1], Result):
                self.result = decode(records[0][1].data)
                return None
            if not has_name:
                self.office.follow_name(slots)
                continue
            lacks_seat = False
            for opening in self._openings(slots, records):
                if (seat := self._sit(slots, opening.slot)) is None:
                    lacks_seat = True
                elif self._bid(opening, seat):
                    return None
                else:
                    self.withdraw()
                    break
            else:
                return _nap_for_a_seat(slots) if lacks_seat else self._nap(slots, ticket, known)

    def withdraw(self) -> None:
        """Hold nothing. A bid that was cut short may still win, but its holder is then seen to be gone."""
        if self.tenure is not None:
            self.tenure.end()
            self.tenure = None

    def timed_out(self) -> TimeoutError:
        pids = sorted({holder.pid for holder in self.holders})
        by = f" by pid{'s' * (len(pids) > 1)} {', '.join(map(str, pids))}" if pids else ""
        after = f" after {self.limit:g} s" if self.limit else ""
        return TimeoutError(f"{self.office.name!r} is still held{by}{after}")

    def _stay(self) -> None:
        """A thread stands in no line."""

    def _stop_waiting(self, waiter: Callable[[], object], in_time: bool) -> None:
        self.office.waiters.discard(waiter)
        pass_on, self._pass_on = self._pass_on, None
        if pass_on and not in_time:  # the last release may have woken this waiter alone
            pass_on()

    def _openings(self, slots: Slots, records: list[tuple[int, Any]]) -> Iterator[Opening]:
        """The free slots, and then those of frozen holders, who still have whatever a slot stands for."""
        self.holders, self._patience, frozen = [], math.inf, []
        for slot, (version, holder) in zip(slots.all, records, strict=True):
            if holder is None or not is_held(slots.block, holder.presence):
                yield Opening(slot, version, holder.token if holder else 0)
                continue
            left = self.office.patience_left(slot, holder, self._clock) if holder.patience else math.inf
            if left <= 0 and not is_unattended(slots.block, holder.presence):
                frozen.append(Opening(slot, version, holder.token))
            else:
                self.holders.append(holder)
                self._patience = min(self._patience, left if left > 0 else math.inf)
        yield from frozen

    def _nap(self, slots: Slots, ticket: int, known: list[Holder]) -> Nap:
        """Until a release rings the bell. A death rings it only if the holder is watched."""
        if (left := self.time_left()) <= 0:
            return Nap()
        self._pass_on = partial(slots.bell.wake, 1)
        if monotonic_ns() < self._pause_ends or left < _SHORT_WAIT:
            self._pause = _FIRST_PAUSE
        if left >= _SHORT_WAIT and self._have_all_watched(slots, set(known)):
            seconds, self._pause = self._patience, _FIRST_PAUSE
        else:
            seconds, self._pause = min(self._patience, self._pause), 8 * min(self._pause, 1)
            self._pause_ends = monotonic_ns() + int(min(seconds, 1) * 0.9e9)
        return Nap(seconds, slots.block.header.id, partial(slots.bell.sleep, ticket), self._pass_on)

    def _have_all_watched(self, slots: Slots, known: set[Holder]) -> bool:
        if waiting.is_green():
            return False
        watched = [
            (holder in known or not wakes_at_release(holder.presence))
            and watch(slots.block, slots.bell, holder.presence)
            for holder in self.holders
        ]
        return all(watched)

    def _sit(self, slots: Slots, slot: Slot) -> int | None:
        self.tenure = tenure = Tenure(slot, slots.bell, self.office)
        seats = slot.protocol.seats
        first = slot.number * seats
        if (seat := tenure.claim.take(range(first, first + seats))) is None:
            self.withdraw()
            return None
        return seat - first

    def _bid(self, opening: Opening, seat: int) -> bool:
        tenure, slot, (period, patience) = self.tenure, opening.slot, rhythm(self.office.frozen_after)
        assert tenure is not None
        presence = tenure.claim.take([new_presence()])
        if presence is None:
            return False
        tenure.presence = presence
        if patience:
            tenure.pulse = Pulse(slot.word(slot.plan.beats + seat), period)
        # The wall clock carries the order over to a block that knows nothing of this one.
        token = max(opening.last_token + 1, self.office.floor + 1, wall_ns() // 1000)
        record = Holder(token, presence, seat, os.getpid(), patience, self._clock)
        tenure.wakes = 1  # from here on, waiters may be waiting for us
        if not slot.protocol.compare_and_set(tenure.port, seat, opening.version, record.pack()):
            tenure.wakes = 0
            return False
        tenure.seat, tenure.version, tenure.token = seat, opening.version + 1, token
        if tenure.pulse is not None:
            start_beating(tenure.pulse)
        # The block still has its name, so no later block has a lower token, and our seat keeps it from
        # being removed as idle.
        return tenure.loss() is None


def start_beating(pulse: Pulse) -> None:
    try:
        pulse.start()
    except RuntimeError as error:
        if "new thread" not in str(error):  # a signal handler's
            raise
        raise IncompleteError(f"the machine refused a thread for the lease's beats ({error})") from None


def _nap_for_a_seat(slots: Slots) -> Nap:
    is_going = is_closing(slots.block) or not slots.block.has_name()
    return Nap(grace=_REMOVAL if is_going else 0)
