"""One term of a lease. This is compiled so that no signal handler runs inside it: `with` always releases."""

import os
from collections.abc import Callable

from shmcons.blocks.seats import Claim
from shmcons.errors import LeaseLost
from shmcons.handles.cell.native import Futex, Pulse
from shmcons.handles.cell.store import Slot

# Only a release ends a term. If dropping its last reference did, a careless program would run unprotected.
_tenures: "set[Tenure]" = set()


class Tenure:
    """What a bid for a term holds, and goes on holding if it wins."""

    def __init__(self, slot: Slot, bell: Futex, owner: object) -> None:
        self.pid, self.ended = os.getpid(), False
        self.slot, self.bell, self.owner = slot, bell, owner
        self.claim = Claim(slot.block)  # of a seat, and of the presence
        self.port = self.claim.port
        self.port.shift(slot.origin)
        self.pulse: Pulse | None = None
        self.seat = self.presence = self.version = self.token = self.entries = 0
        self.wakes = 0  # how many waiters its end wakes
        self.is_shared = False  # if so, its end leaves the locks to those who have duplicates of the claim

    def keep(self) -> "Term":
        _tenures.add(self)
        return Term(self)

    def loss(self) -> str | None:
        """Why the term is over, if it is."""
        if self.pid != os.getpid():
            return "it belongs to the process that this one was forked from"
        if self.ended and self.slot.version() == self.version:
            return "it was released"
        return self.displacement()

    def displacement(self) -> str | None:
        """What others have done to end the term, if anything. Any process may ask."""
        if self.slot.version() != self.version:
            return "another has taken the lease"
        return None if self.slot.block.has_name() else "the lease was removed"

    def end(self) -> None:
        self.ended = True
        try:
            if self.pulse is not None:
                self.pulse.stop()  # first: the next holder of the seat beats in the same word
            if not self.is_shared:
                self.claim.unlock()
            wakes, self.wakes = self.wakes, 0
            if wakes:
                self.bell.wake(wakes)  # the next holder need not wait while we close and unmap
        finally:
            if self.is_shared:
                self.claim.leave()
            else:
                self.claim.release()
            _tenures.discard(self)


class Exit:
    """What `with` looks up before it enters a term, and calls when it leaves.

    CPython 3.14 can raise a signal handler's exception just after `__enter__`, and then drops this uncalled.
    """

    def __init__(self, tenure: Tenure) -> None:
        self._tenure, self._earlier_entries = tenure, tenure.entries

    def __call__(self, *_: object) -> None:
        self._tenure.end()

    def __dealloc__(self) -> None:
        if self._tenure.entries > self._earlier_entries and not self._tenure.ended:
            self._tenure.end()


class ExitMethod:
    def __get__(self, term: "Term | None", owner: object) -> Callable[..., None]:
        return _exit_unbound if term is None else Exit(term._tenure)


def _exit_unbound(term: "Term", *_: object) -> None:
    term.release()


class Term:
    """A spell of holding a lease. It ends with `release`, with its `with` block, or by a takeover."""

    def __init__(self, tenure: Tenure) -> None:
        self._tenure = tenure

    @property
    def token(self) -> int:
        """Greater than that of every earlier term of its slot. Pass it with each write, to be checked."""
        return self._tenure.token

    @property
    def slot(self) -> int:
        """Which of the lease's slots this term holds, counting from 0."""
        return int(self._tenure.slot.number)

    @property
    def lost(self) -> bool:
        """Once true, it stays true. False may be out of date by the time that you act on it."""
        return self._tenure.loss() is not None

    def check(self) -> None:
        """Raise LeaseLost if the term is over."""
        loss = self._tenure.loss()
        if loss is not None:
            name = self._tenure.slot.block.header.name
            raise LeaseLost(f"the term of {name!r} with token {self.token} is over: {loss}")

    def release(self) -> None:
        """It does nothing to a later term, and nothing to the parent's in a forked child."""
        self._tenure.end()

    def __enter__(self) -> "Term":
        self._tenure.entries += 1
        return self

    __exit__ = ExitMethod()

    async def __aenter__(self) -> "Term":
        return self

    async def __aexit__(self, *_: object) -> None:
        self._tenure.end()

    def __repr__(self) -> str:
        slot = self._tenure.slot
        which = f", slot {slot.number}" if slot.plan.slots > 1 else ""
        return f"<Term of {slot.block.header.name!r}{which}, token {self.token}>"


def end_tenures_of(owner: object) -> None:
    for tenure in _tenures.copy():
        if tenure.owner is owner:
            tenure.end()
