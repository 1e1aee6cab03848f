"""One process's part: judge its in-links, beat on its out-links, and publish its accusations."""

from collections.abc import Iterable

from shmcons.arguments import whole
from shmcons.timeliness.approximators import Deadline, Echo, Pings
from shmcons.timeliness.board import crashed, link, predicate
from shmcons.timeliness.links import Receiver, Sender
from shmcons.timeliness.memory import Memory
from shmcons.timeliness.observer import Observer
from shmcons.timeliness.plan import Plan


class Member(Observer):
    """The holder of a seat. It resumes the words of whoever held that seat before."""

    def __init__(self, port: Memory, plan: Plan, seat: int) -> None:
        super().__init__(port, plan)
        self.seat = whole("seat", seat, 0, plan.procs - 1)
        others = [other for other in range(plan.procs) if other != seat]
        self.senders = {other: Sender(port, plan.link(seat, other)) for other in others}
        self.pings = None
        if plan.gamma is not None:
            self.pings = Pings(port, plan.pings.start + seat, plan.procs, seat, plan.delta + plan.gamma)
        deadline = Deadline(plan.delta, plan.period)
        self._inward = [
            (
                other,
                Receiver(port, plan.link(other, seat)).drain,
                (Echo(self.pings) if self.pings else deadline).judge,
            )
            for other in others
        ]

    def step(self, now: int, failed: Iterable[int] = (), wire: int = 0) -> list[int]:
        """Call this every period, with the indices of the predicates that are false. Gives the late senders.

        Injected delays run on `wire` time, where that differs from the member's own clock.
        """
        procs, seat, wire = self._plan.procs, self.seat, wire or now
        if self.pings:
            self.pings.ping(now)

        late = []
        offences = {crashed(procs, seat): now}
        for other, drain, judge in self._inward:
            arrived, horizon = drain(wire)
            if when := judge(now, arrived, horizon):
                late.append(other)
                offences[link(procs, other, seat)] = when
        for index in failed:
            offences[predicate(procs, index, seat)] = now

        for sender in self.senders.values():
            if self.pings:  # an undelayed beat is due at the dawn of time, by any receiver's clock
                sender.beat(wire if sender.delay else 1, self.pings.known)
            else:
                sender.beat(now)

        if self._plan.lazy:
            chosen = self.chosen_atoms(now)
            offences = {atom: when for atom, when in offences.items() if atom in chosen}
        self._board.accuse(seat, offences)
        return late

    def leave(self) -> None:
        """Be late at once, so that nobody waits δ to find out."""
        for sender in self.senders.values():
            sender.vouch(0)
