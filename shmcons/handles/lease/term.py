"""What a bid holds, and goes on holding for its term if it wins: a seat, kernel locks and heartbeats.

This is compiled so that no signal handler runs inside it: a term begins and ends in one step.
"""

from typing import Any

from shmcons.blocks.seats import Claim
from shmcons.handles.cell.native import Heartbeat, own_pid
from shmcons.handles.cell.plan import DETAIL_WORDS
from shmcons.handles.cell.store import Slot
from shmcons.handles.lease.open_lease import OpenLease
from shmcons.handles.lease.record import PROCESS, Details, Holder, details_address, release_mark

RELEASED = "it was released"
FORKED = "it belongs to the process that this one was forked from"

_ROLE, _IMAGE = Details._fields.index("role"), Details._fields.index("image")

_lasting: dict[bytes, Claim] = {}  # by block, the locks of a term that this process took before an exec


class TermState:
    def __init__(self, lease: OpenLease, slot: Slot) -> None:
        self.pid, self.ended = own_pid(), False
        self.lease, self.slot = lease, slot
        self.claim = Claim(slot.block)  # of a seat, and of the liveness lock
        self.port = self.claim.port
        self.port.shift(slot.origin)
        self.heartbeat: Heartbeat | None = None
        self.beater: Claim | None = None
        self.seat = self.liveness = self.version = self.token = self.holds = 0
        self._details = 0  # the address of its words of HOLDER, if it has any
        self.caller: Any = None
        self.wakes = 0  # how many waiters its end wakes
        self.is_shared = False  # if so, its end leaves the locks to those who have duplicates of the claims
        self.outlasts_release = False

    def commit(
        self, version: int, holder: Holder, record: bytes, details: tuple[int, ...], outlasts_release: bool
    ) -> bool:
        """Whether the record has replaced that version."""
        self.liveness, self.wakes = holder.liveness, 1  # from here on, waiters may be waiting for us
        if not self.slot.protocol.compare_and_set(self.port, self.seat, version, record):
            self.wakes = 0
            return False
        self.version, self.token = version + 1, holder.token
        self.outlasts_release = outlasts_release
        self._details = details_address(self.slot, self.seat)
        self._tell(0, 0)  # what a dead holder of this seat has left
        for index in range(DETAIL_WORDS - 1, -1, -1):
            self._tell(index, details[index])
        self.lease.taken[self.slot.number] = -1
        self.assign(self.caller)
        return True

    def assign(self, caller: Any) -> None:
        """Let this caller, and no other, enter the term again once it is won."""
        if self.slot.plan.slots == 1:
            key, earlier, self.caller = self.slot.block.header.id, self.caller, caller
            if earlier is not None and earlier.terms.get(key) is self:
                del earlier.terms[key]
            if caller is not None and self.version:
                caller.terms[key] = self

    def add_hold(self) -> bool:
        """False if the term has ended."""
        self.holds += not self.ended
        return not self.ended

    def drop_hold(self) -> bool:
        """Whether it was the last. The caller must then `end` the term."""
        self.holds -= 1
        self.ended = self.holds == 0
        return self.ended

    def set_role(self, role: int) -> None:
        self._tell(_ROLE, role)

    def loss(self) -> str | None:
        """Why the term is over, if it is."""
        if self.pid != own_pid():
            return FORKED
        return RELEASED if self.ended else self.displacement()

    def displacement(self) -> str | None:
        """What others have done to end the term, if anything. Any process may ask."""
        if self.slot.version() != self.version:
            return "another has taken the lease"
        return None if self.slot.block.has_name() else "the lease was removed"

    def end(self) -> None:
        self.ended = True
        self.assign(None)
        is_held = self.version and self.pid == own_pid() and self.claim.holds()
        if self.heartbeat is not None:
            self.heartbeat.stop()  # first: the next holder of the seat beats in the same word
        try:
            if self.is_shared:
                self.claim.leave()
            elif is_held and self.outlasts_release:
                self._hand_back()
            else:
                self._release(is_held)
        finally:
            if self.beater is not None:  # last: without it, a freeze in here would not count as one
                self.beater.leave()

    def _release(self, is_held: object) -> None:
        try:
            if is_held:
                if self.slot.version() == self.version:
                    self.lease.taken[self.slot.number] = 0
                self._tell(0, release_mark(self.liveness))
            if not (is_held and self._details):  # with no mark, only the lock shows the release
                self.claim.unlock()
            self._wake()  # the next holder need not wait for our system calls
        finally:
            self.claim.release()

    def _hand_back(self) -> None:
        """The process goes on holding, and its next caller finds the term inherited, as this one did."""
        _lasting[self.slot.block.header.id] = self.claim
        self._tell(_ROLE, PROCESS)
        self._tell(_IMAGE, 0)
        self._wake()

    def _wake(self) -> None:
        wakes, self.wakes = self.wakes, 0
        if wakes:
            self.lease.wakeup.wake(wakes)

    def _tell(self, index: int, word: int) -> None:
        if self._details:
            self.port.store(self._details + index, word)
