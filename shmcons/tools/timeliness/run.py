"""Run real monitors through a script of faults, and time how they recover from each."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from shmcons.arguments import duration, whole
from shmcons.errors import IncompleteError
from shmcons.protocols.timeliness.graphs import solver
from shmcons.tools.timeliness.group import Belief, Group, Shape, Sighting

Who = int | str
"""A seat, "leader" or "all"."""

_START_UP_SECONDS = 60
_SETTLING_SECONDS = 5  # with too small a δ the members never agree, which is worth seeing too


class Fault(NamedTuple):
    time: float
    action: str
    """kill, stop, resume, restart or delay."""
    who: Who
    to: Who = "all"
    """With `seconds`, for a delay of the links from `who`."""
    seconds: float = 0.0


class Change(NamedTuple):
    """From this time, each part of this view was the last that all running members had shared."""

    time: float
    view: Belief


@dataclass
class Applied:
    """A fault as it happened. The times count from it, and are None if that state was not reached."""

    time: float
    action: str
    seats: list[int]
    to: list[int] | None
    seconds: float | None
    running: list[int]
    old_leader: int | None
    new_leader: int | None = None
    failover: float | None = None
    """Until all running members named one new, running leader, and kept it until the next fault."""
    live_settled: float | None = None
    """Until each one's live set was exactly the running members, and stayed so."""


@dataclass
class Observation:
    settings: Mapping[str, Any]
    family: str
    seconds: float
    changes: list[Change] = field(default_factory=list)
    faults: list[Applied] = field(default_factory=list)
    sightings: list[Sighting] = field(default_factory=list)
    final: dict[str, Any] = field(default_factory=dict)
    """The parts of a view that all running members shared at the end."""
    cpu_share: dict[int, float] = field(default_factory=dict)
    """Of one core, for each seat that no fault touched."""

    @property
    def leader_changes(self) -> int:
        """The most that any one member saw."""
        counts = dict.fromkeys(range(self.settings["procs"]), 0)
        last: dict[int, int | None] = {}
        for _, seat, view in self.sightings:
            counts[seat] += last.setdefault(seat, view.leader) != view.leader
            last[seat] = view.leader
        return max(counts.values())


def observe(
    settings: Mapping[str, Any],
    seconds: float,
    faults: Iterable[Fault] = (),
    shape: Shape = ("tree", None, None),
    show: Callable[[Change | Applied], object] = lambda event: None,
) -> Observation:
    """Time 0 is the end of start-up. `show` hears of each change and fault as it happens."""
    script = sorted(faults, key=lambda fault: fault.time)
    _check(script, settings["procs"], duration("seconds", seconds))
    solver(shape[0], settings["procs"], *shape[1:])  # refuses a bad shape before any process starts
    outcome = Observation(settings, shape[0], seconds)
    restarts = sum(
        settings["procs"] if each.who == "all" else 1 for each in script if each.action == "restart"
    )
    with Group(settings, shape, restarts) as group:
        run = _Run(group, outcome, show)
        used = {seat: group.cpu_seconds(seat) for seat in group.members}
        for fault in script:
            run.follow(fault.time)
            run.apply(fault)
        run.follow(seconds)
        touched = {seat for fault in outcome.faults if fault.action != "delay" for seat in fault.seats}
        for seat in sorted(used.keys() - touched):
            outcome.cpu_share[seat] = (group.cpu_seconds(seat) - used[seat]) / run.now()
        outcome.final = run.shared()
    outcome.sightings.sort(key=lambda sighting: sighting.time)
    for index, applied in enumerate(outcome.faults):
        # Faults given for one time are one event, and are judged together.
        together = [i for i, fault in enumerate(script) if fault.time == script[index].time]
        later = outcome.faults[together[-1] + 1 :]
        running = outcome.faults[together[-1]].running
        time_recovery(applied, running, outcome.sightings, later[0].time if later else float("inf"))
    return outcome


def time_recovery(
    fault: Applied, running: Sequence[int], sightings: Sequence[Sighting], until: float
) -> None:
    views: dict[int, Belief] = {}
    leader_at = live_at = fault.time
    for when, seat, view in sightings:
        if when < until and seat in running:
            before = views.get(seat)
            if before is None or before.leader != view.leader:
                leader_at = max(leader_at, when)
            if before is None or before.live != view.live:
                live_at = max(live_at, when)
            views[seat] = view
    if len(views) < max(1, len(running)):
        return
    leaders = {view.leader for view in views.values()}
    if len(leaders) == 1 and leaders <= set(running):
        (fault.new_leader,) = leaders
        if fault.new_leader != fault.old_leader:
            fault.failover = leader_at - fault.time
    if all(list(view.live) == sorted(running) for view in views.values()):
        fault.live_settled = live_at - fault.time


class _Run:
    def __init__(
        self, group: Group, outcome: Observation, show: Callable[[Change | Applied], object]
    ) -> None:
        self._group, self._outcome, self._show = group, outcome, show
        self._views: dict[int, Belief] = {}
        self._start_up()
        self._origin = time.monotonic()
        outcome.sightings += [Sighting(0.0, seat, view) for seat, view in self._views.items()]
        self._note_change(0.0)

    def now(self) -> float:
        return time.monotonic() - self._origin

    def shared(self) -> dict[str, Any]:
        """Part by part, since there may be a timely tree, and so a leader, where there is no timely mesh."""
        views = [self._views[seat] for seat in self._group.running]
        parts = zip(Belief._fields, zip(*views, strict=True), strict=False)
        return {name: values[0] for name, values in parts if len(set(values)) == 1}

    def follow(self, until: float) -> None:
        while (left := until - self.now()) > 0:
            for when, seat, view in self._group.sightings(left):
                self._views[seat] = view
                self._outcome.sightings.append(Sighting(max(0.0, when - self._origin), seat, view))
                self._note_change(self._outcome.sightings[-1].time)

    def apply(self, fault: Fault) -> None:
        group, leader = self._group, self._leader()
        seats = self._seats(fault.who, leader)
        receivers = None
        when = self.now()
        if fault.action == "delay":
            receivers = self._seats(fault.to, leader)
            for sender in seats:
                for receiver in receivers:
                    group.delay(sender, receiver, fault.seconds)
        else:
            act, eligible = {
                "kill": (group.kill, set(group.members)),
                "stop": (group.stop, group.running),
                "resume": (group.resume, set(group.stopped)),
                "restart": (group.start, set(range(group.procs)) - group.members.keys()),
            }[fault.action]
            seats = [seat for seat in seats if seat in eligible]
            for seat in seats:
                act(seat)
        delay = fault.seconds if fault.action == "delay" else None
        applied = Applied(when, fault.action, seats, receivers, delay, sorted(group.running), leader)
        self._outcome.faults.append(applied)
        self._show(applied)

    def _start_up(self) -> None:
        group, started = self._group, time.monotonic()
        for seat in range(group.procs):
            group.start(seat)
            while seat not in self._views:  # one at a time, so that seat 0 is the oldest and leads
                if time.monotonic() > started + _START_UP_SECONDS:
                    raise IncompleteError(f"only {seat} processes started in {_START_UP_SECONDS} seconds")
                self._absorb(1)
        # The last join shows in every view within three periods.
        calm = time.monotonic() + min(3 * self._outcome.settings["period"], _SETTLING_SECONDS)
        while (now := time.monotonic()) < calm + _SETTLING_SECONDS:
            shared = self.shared()
            if now > calm and len(shared) == len(Belief._fields) and len(shared["live"]) == group.procs:
                return
            self._absorb(0.01)

    def _absorb(self, timeout: float) -> None:
        self._views.update((seat, view) for _, seat, view in self._group.sightings(timeout))

    def _note_change(self, when: float) -> None:
        changes = self._outcome.changes
        before = changes[-1].view if changes else Belief(None, (), ())
        if (view := before._replace(**self.shared())) != before:
            changes.append(Change(when, view))
            self._show(changes[-1])

    def _leader(self) -> int | None:
        """The one that most running members name."""
        named = [self._views[seat].leader for seat in sorted(self._group.running)]
        return max(named, key=named.count, default=None)

    def _seats(self, who: Who, leader: int | None) -> list[int]:
        if isinstance(who, int):
            return [who]
        return list(range(self._group.procs)) if who == "all" else [] if leader is None else [leader]


def _check(script: Sequence[Fault], procs: int, seconds: float) -> None:
    for fault in script:
        if duration(f"the time of a {fault.action}", fault.time, allow_zero=True) >= seconds:
            raise ValueError(f"a {fault.action} at {fault.time:g} s is not within the run of {seconds:g} s")
        if duration("a delay", fault.seconds, allow_zero=True) > 86_400:
            raise ValueError(f"a delay must be at most a day, not {fault.seconds:g} s")
        for who in (fault.who, fault.to):
            if who not in ("leader", "all"):
                whole(f"the seat of a {fault.action}", who, 0, procs - 1)
        if fault.action == "delay" and fault.who == fault.to != "all":
            raise ValueError(f"a link joins two different seats, not {fault.who} and {fault.to}")
        if fault.action in ("resume", "restart"):
            cause = "stop" if fault.action == "resume" else "kill"
            if fault.who == "leader":
                raise ValueError(f"the leader is running; {fault.action} a seat by its number, or 'all'")
            earlier = {other.who for other in script if other.action == cause and other.time < fault.time}
            if not earlier or (fault.who != "all" and not earlier & {fault.who, "leader", "all"}):
                raise ValueError(f"the {fault.action} of {fault.who} at {fault.time:g} s follows no {cause}")
