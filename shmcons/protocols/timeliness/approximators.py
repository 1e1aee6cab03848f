"""The two rules that judge a link, or a route, from what its receiver drains.

Each approximates a pair of bounds: a link that eventually keeps the lower is accused finitely often, and one
that keeps breaking the upper is accused for ever. `judge` gives the time of the offence, or 0 for none.
"""

from collections import deque
from collections.abc import Sequence

from shmcons.protocols.timeliness.links import Message
from shmcons.protocols.timeliness.memory import Registers, counter


class Deadline:
    """(δ, δ+K) with a shared clock: each beat must arrive within δ+K of the one before being sent."""

    def __init__(self, delta: int, period: int) -> None:
        self._bound = delta + period

    def judge(self, now: int, arrived: Sequence[Message], horizon: int) -> int:
        if not horizon or now - horizon > self._bound:
            return now
        # An offence is dated when it ended, not when we read of it: a receiver that wakes, or joins, to a
        # backlog must not depose a leader with old news.
        offence = 0
        for prev, due, _, _ in arrived:
            if due - prev > self._bound:
                offence = due
        return offence


class Pings:
    """The newest ping number known of each process. Every beat carries it, so pings find any way back."""

    def __init__(self, port: Registers, address: int, procs: int, seat: int, patience: int) -> None:
        """`address` keeps this seat's number for a successor. `patience` is δ+Γ."""
        self._port, self._address, self._patience = port, address, patience
        self.seat = seat
        self.known = [0] * procs
        self.known[seat] = port.load(address)
        self.overdue = 0
        """The newest of our pings that should have been echoed by now."""
        self._recent: deque[tuple[int, int]] = deque()

    def ping(self, now: int) -> None:
        while self._recent and now - self._recent[0][1] > self._patience:
            self.overdue = self._recent.popleft()[0]
        self.known[self.seat] = counter(self.known[self.seat]) + 1
        self._port.store(self._address, self.known[self.seat])
        self._recent.append((self.known[self.seat], now))


class RoundTrip:
    """(δ, δ+Γ+K) with no shared clock, given a Γ-timely path back: our pings must return within δ+Γ."""

    def __init__(self, pings: Pings) -> None:
        self._pings = pings
        self._echoed = 0

    def judge(self, now: int, arrived: Sequence[Message], horizon: int) -> int:
        pings = self._pings
        for _, _, _, known in arrived:
            pings.known[:] = map(max, pings.known, known)
            self._echoed = max(self._echoed, known[pings.seat])
        return now if not horizon or self._echoed < pings.overdue else 0
