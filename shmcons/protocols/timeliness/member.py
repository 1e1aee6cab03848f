"""One member's step: judge its incoming links, send heartbeats, and publish its accusations."""

from collections.abc import Iterable

from shmcons.arguments import whole
from shmcons.protocols.timeliness.approximators import Deadline, Pings, RoundTrip
from shmcons.protocols.timeliness.board import crashed, link, predicate
from shmcons.protocols.timeliness.links import Receiver, Sender
from shmcons.protocols.timeliness.memory import Registers
from shmcons.protocols.timeliness.observer import Observer
from shmcons.protocols.timeliness.plan import MonitorPlan
from shmcons.protocols.timeliness.present import Clock


class Member(Observer):
    """The holder of a seat. It resumes the words of whoever held that seat before."""

    def __init__(self, port: Registers, plan: MonitorPlan, seat: int, clock: Clock | None = None) -> None:
        super().__init__(port, plan, clock)
        self._clock = clock
        self.seat = whole("seat", seat, 0, plan.procs - 1)
        others = [other for other in range(plan.procs) if other != seat]
        self.senders = {other: Sender(port, plan.link(seat, other)) for other in others}
        self.ahead: set[int] = set()
        """The seats whose beats have come from the future."""
        self._outward = [link(plan.procs, seat, other) for other in others]
        self._last_look: tuple[int, list[int]] | None = None
        self._silent_steps = 0
        self.pings = None
        if plan.gamma is not None:
            self.pings = Pings(port, plan.pings.start + seat, plan.procs, seat, plan.delta + plan.gamma)
        deadline = Deadline(plan.delta, plan.period)
        self._inward = [
            (
                other,
                Receiver(port, plan.link(other, seat)).drain,
                (RoundTrip(self.pings) if self.pings else deadline).judge,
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
        if self._time.went_back(now):
            self._redate(now)

        late = []
        offences = {crashed(procs, seat): now}
        for other, drain, judge in self._inward:
            arrived, horizon = drain(wire)
            if self._time.is_future(horizon):  # such a beat would vouch for its sender long after its death
                self.ahead.add(other)
                horizon = 0
            if when := judge(now, arrived, horizon):
                late.append(other)
                offences[link(procs, other, seat)] = when
        for index in failed:
            offences[predicate(procs, index, seat)] = now

        self._silent_steps = max(0, self._silent_steps - 1)
        for sender in self.senders.values():
            if self._silent_steps:
                sender.vouch(0)
            elif self.pings:  # an undelayed beat is due at the dawn of time, by any receiver's clock
                sender.beat(wire if sender.delay else 1, self.pings.known)
            else:
                sender.beat(now)

        if self._plan.lazy:
            chosen = self.chosen_atoms(now)
            offences = {atom: when for atom, when in offences.items() if atom in chosen}
        self._board.accuse(seat, offences)
        return late

    def was_given_up(self, stepped: int) -> bool:
        """Whether we have paused for over δ since the last call, and been accused. Ask after each step.

        Another member may then have led, and left again, which the board no longer shows.
        """
        scores = self._board.read(self._outward)
        look, self._last_look = self._last_look, (stepped, scores)
        until = self._clock() if self._clock else stepped
        return (
            look is not None and look[1] != scores and until - look[0] > self._plan.delta + self._plan.period
        )

    def leave(self) -> None:
        """Be late at once, so that nobody waits δ to find out."""
        for sender in self.senders.values():
            sender.vouch(0)

    def _redate(self, now: int) -> None:
        """Mend what a wrong clock, ours or an earlier holder's, has left in this seat's words."""
        if self._board.redate(range(self.seat, self._plan.scores.size, self._plan.procs), now):
            # Our in-links now seem accused of late. So let our out-links be too, or we would take the lead.
            self._silent_steps = 3
        for sender in self.senders.values():
            sender.redate(now)
