"""One call's wait for a term: look at the lease, bid for an opening, or else nap until the next look."""

from collections.abc import Callable, Container, Hashable
from functools import partial
from math import inf

from shmcons.blocks.named import REMOVAL_SECONDS
from shmcons.blocks.seats import is_closing
from shmcons.errors import Error
from shmcons.handles.cell import waiting
from shmcons.handles.cell.native import monotonic_ns
from shmcons.handles.cell.waiting import Nap
from shmcons.handles.lease.bid import bid, take_seat
from shmcons.handles.lease.holds import Caller, Term, term_to_reenter
from shmcons.handles.lease.liveness import notify_of_death
from shmcons.handles.lease.open_lease import OpenLease
from shmcons.handles.lease.openings import Opening, Openings
from shmcons.handles.lease.record import Holder
from shmcons.handles.lease.spec import LeaseSpec
from shmcons.handles.lease.state import still_held
from shmcons.handles.lease.term import TermState
from shmcons.handles.lease.wait_queue import in_queue

# In seconds.
_FIRST_PAUSE = 0.025  # between looks at a holder with no notifier; a shorter term needs none
_SHORT_WAIT = 1.0  # it starts no notifier, which might outlast it by far

WON, LOST, NO_SEAT = range(3)


class Contender:
    """It ends with a `term`, or at its time limit. If its `caller` has a term, it enters that again."""

    def __init__(self, spec: LeaseSpec, limit: float, caller: Caller | None = None) -> None:
        self.spec, self.limit, self._caller, self._began = spec, limit, caller, monotonic_ns()
        self.term: Term | None = None
        self.seen = Openings()
        """The last look."""
        self.queue: Hashable = spec.path
        """Which of an event loop's wait queues it stands in."""
        self._pause, self._pause_ends = _FIRST_PAUSE, 0
        self._pass_on: Callable[[], object] | None = None

    @property
    def state(self) -> TermState | None:
        term = self.term
        return None if term is None else term._state

    def wait(self) -> bool:
        """False if the time ran out."""
        in_time = False
        try:
            self.spec.waiters.add(self._stay)
            in_time = waiting.wait(self.look, self.time_left())
        finally:
            self._stop_waiting(self._stay, in_time)
        return in_time

    async def wait_async(self) -> bool:
        in_time, listeners = False, set[Callable[[], None]]()
        leave_queue = partial(waiting.rouse, listeners)
        try:
            self.spec.waiters.add(leave_queue)
            if in_time := self._needs_no_bid(self._named_lease()):  # it must not queue behind its own waiters
                return True
            with in_queue(self.queue, listeners) as is_first:
                if not is_first and (seconds := self.time_left()) > 0:
                    await waiting.doze(listeners, seconds, unless=lambda: self.spec.closed)
                in_time = await waiting.wait_async(self.look, self.time_left())
        finally:
            self._stop_waiting(leave_queue, in_time)
        return in_time

    def time_left(self) -> float:
        return inf if self.limit == inf else self.limit - (monotonic_ns() - self._began) / 1e9

    def look(self) -> Nap | None:
        known = self.seen.holders
        while True:  # again only when another bid has won, or the block was removed
            lease = self.spec.lease()
            ticket, outcome, lacks_seat = lease.wakeup.ticket(), None, False
            if self._needs_no_bid(lease):
                return None
            self.seen = Openings()
            for opening in self.seen.find(lease, self.spec.freezes, known if self.time_left() > 0 else None):
                outcome = self._try(lease, opening)
                if outcome == WON:
                    return None
                self.withdraw()
                if outcome == LOST:
                    break
                lacks_seat = True
            has_name = lease.block.has_name()
            if self._needs_no_bid(lease):  # a signal handler may be the holder that we have found
                return None
            if not has_name:
                self.spec.follow_name(lease)
            elif outcome != LOST:
                return _nap_for_a_seat(lease) if lacks_seat else self._nap(lease, ticket, known)

    def withdraw(self) -> None:
        """Hold nothing. A bid that was cut short may still win, but its holder is then seen to be gone."""
        if (term := self.term) is not None:
            term.release()
            self.term = None

    def timed_out(self) -> TimeoutError:
        return TimeoutError(still_held(self.spec.name, self.seen.holders, self.limit))

    def _named_lease(self) -> OpenLease:
        lease = self.spec.lease()
        if self._caller is not None and self._caller.terms and not lease.block.has_name():
            self.spec.follow_name(lease)
        return self.spec.lease()

    def _needs_no_bid(self, lease: OpenLease) -> bool:
        """Enter the caller's term again, if it has one."""
        if self._caller is None or (state := term_to_reenter(lease, self.spec, self._caller)) is None:
            return False
        if state.token <= self.spec.floor:
            raise Error(
                f"this caller holds {self.spec.name!r} with token {state.token}, which is not above "
                f"floor={self.spec.floor}; give the outer Lease that floor too"
            )
        self.term = Term(state, self.spec)
        return self.term._begin(self._caller)

    def _try(self, lease: OpenLease, opening: Opening) -> int:
        state = TermState(lease, opening.slot)
        self.term = Term(state, self.spec)
        self.term._begin(self._caller)
        if not take_seat(state):
            return NO_SEAT
        return WON if bid(state, opening, self.spec) else LOST

    def _stay(self) -> None:
        """A thread stands in no queue."""

    def _stop_waiting(self, waiter: Callable[[], object], in_time: bool) -> None:
        self.spec.waiters.discard(waiter)
        pass_on, self._pass_on = self._pass_on, None
        if pass_on and not in_time:  # the last release may have woken this waiter alone
            pass_on()

    def _nap(self, lease: OpenLease, ticket: int, known: Container[Holder]) -> Nap:
        """Until a release wakes us. A death does so only if the holder has a notifier."""
        if (left := self.time_left()) <= 0:
            return Nap()
        self._pass_on = partial(lease.wakeup.wake, 1)
        if monotonic_ns() < self._pause_ends or left < _SHORT_WAIT:
            self._pause = _FIRST_PAUSE
        if left >= _SHORT_WAIT and self._have_notifiers(lease, known):
            seconds, self._pause = self.seen.patience, _FIRST_PAUSE
        else:
            seconds, self._pause = min(self.seen.patience, self._pause), 8 * min(self._pause, 1)
            self._pause_ends = monotonic_ns() + int(min(seconds, 1) * 0.9e9)
        return Nap(seconds, lease.block.header.id, partial(lease.wakeup.sleep, ticket), self._pass_on)

    def _have_notifiers(self, lease: OpenLease, known: Container[Holder]) -> bool:
        """Start one for each holder that we have seen twice."""
        if waiting.is_green():
            return False
        started = [
            holder in known and notify_of_death(lease.block, lease.wakeup, holder.liveness)
            for holder in self.seen.holders
        ]
        return all(started)


def _nap_for_a_seat(lease: OpenLease) -> Nap:
    is_going = is_closing(lease.block) or not lease.block.has_name()
    return Nap(grace=REMOVAL_SECONDS if is_going else 0)
