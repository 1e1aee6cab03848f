"""Finds deadlocks, and runs that break one of Herlihy and Shavit's progress properties.

Such a run ends up circling in one strongly connected component of the states. It is a deadlock if no move
leaves that component and some process makes no progress in it. Each other property forbids a certain kind of
cycle, and they differ only in whose progress counts, who may step, and whether the scheduler must be fair.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from shmcons.algorithms.events import ENTER, GETTING_ON, LAP, RESPOND
from shmcons.algorithms.property_monitor import STARVATION, Breach, deadlock, name_seats
from shmcons.checker.cycles import Cycles
from shmcons.checker.endless import EndlessLoops
from shmcons.checker.flat import flags
from shmcons.checker.flat.components import Components
from shmcons.checker.flat.flags import NOTHING
from shmcons.checker.requests import DRAIN, EVENT, LOOP
from shmcons.checker.space import Move, StateSpace

WAIT_FREE = "wait-free"


class Property(NamedTuple):
    is_for_each: bool
    """Whether each process must make progress, or only some process."""
    is_fair: bool
    """Whether it may count on every process that has not stopped to keep taking steps."""
    runs_alone: bool
    """Whether it may count on all but one process to stand still."""
    complaint: str


PROPERTIES = {
    WAIT_FREE: Property(True, False, False, "{} can take steps for ever and never return"),
    "lock-free": Property(False, False, False, "{} can take steps for ever while nobody returns"),
    "obstruction-free": Property(True, False, True, "{} can run alone for ever and never return"),
    "deadlock-free": Property(
        False, True, False, "{} can be held up for ever, although the scheduler is fair"
    ),
    "starvation-free": Property(
        True, True, False, "{} can be held up for ever, although the scheduler is fair"
    ),
}
_NO_STARVATION = Property(
    True, True, False, "starvation: {} may never return, although the scheduler is fair"
)


def check_property(require: object) -> str:
    name = str(require).strip().lower().replace("_", "-").replace(" ", "-")
    if name not in PROPERTIES:
        raise ValueError(f"require must be one of {', '.join(map(repr, PROPERTIES))}, not {require!r}")
    return name


class Lasso(NamedTuple):
    breach: Breach
    state: int
    moves: list[Move]
    """From `state` round to it again."""


class Liveness:
    def __init__(self, space: StateSpace) -> None:
        self.space, self.states, self.seats = space, space.states, range(space.system.setup.procs)
        self.endless = EndlessLoops(space)
        self.doubt: str | None = None
        """Why the progress that was asked for is not shown, although there is no lasso."""

    @cached_property
    def components(self) -> Components:
        return Components(self.states, flags.UNOWED)

    def find_lasso(self) -> Lasso | None:
        system = self.space.system
        if not system.require:
            deadlocked = self._find_deadlock() if system.forever or self.states.may_deadlock() else None
            return deadlocked or (self._find_cycle(STARVATION, _NO_STARVATION) if system.forever else None)
        wanted = PROPERTIES[system.require]
        complaint = f"it is not {system.require}: {wanted.complaint}"
        if lasso := self._find_cycle(system.require, wanted._replace(complaint=complaint)):
            return lasso
        if wanted.is_fair and not self.doubt:
            self._look_for_a_missing_stop()
        return self._find_deadlock() if self.doubt else None

    def _find_deadlock(self) -> Lasso | None:
        self._split([0 for _ in self.seats])
        for first, seats in self.components.traps():
            waiting = [seat for seat in self.seats if seats >> seat & 1]
            endless = [seat for seat in waiting if self.endless.has(first, seat)]
            if not (stuck := sorted({*waiting} - self._changing_memory(first, endless))):
                continue
            cycles = Cycles(self.space, self.components, first)
            running = [seat for seat in self.seats if not cycles.flags_at(first, seat) & flags.ENDED]
            breach, futile = deadlock(stuck), cycles.futile_laps(stuck)
            if working := [seat for seat in running if seat not in stuck]:
                verb = "keeps" if len(working) == 1 else "keep"
                breach = breach._replace(
                    reason=f"{breach.reason}, while {name_seats(working)} {verb} working"
                )
            elif not futile and self.space.announced.keys().isdisjoint(GETTING_ON):
                advice = "if such a loop is a process's work, call port.progress() in it"
                breach = breach._replace(reason=f"{breach.reason}; {advice}")
            return Lasso(breach, first, futile or cycles.cycle(stuck, running))
        return None

    def _changing_memory(self, first: int, seats: list[int]) -> set[int]:
        """Those of the seats that can change a word within the component of `first`."""
        components, space = self.components, self.space
        found, seen, changing = [first], {first}, set[int]()
        for state in found:  # it grows meanwhile
            if len(changing) == len(seats):
                break
            for edge in components.inner_edges(state):
                target, seat = components.targets.get(edge), space.moves_made[components.moves.get(edge)].seat
                if target not in seen:
                    seen.add(target)
                    found.append(target)
                if seat in seats and seat not in changing:
                    before, after = (space.standing_of(each)[1] for each in (state, target))
                    if before != after and space.words(before) != space.words(after):
                        changing.add(seat)
        return changing

    def _find_cycle(self, name: str, wanted: Property) -> Lasso | None:
        components, owed = self.components, list(self.seats) if wanted.is_fair else []
        may_stall = not wanted.is_fair and bool(self.states.flags_seen & flags.CAN_DRAIN)
        of_others = flags.STEPS if wanted.runs_alone else 0
        for victims in [[seat] for seat in self.seats] if wanted.is_for_each else [list(self.seats)]:
            self._split(
                [self._progress(wanted, seat) if seat in victims else of_others for seat in self.seats]
            )
            while self._ban_endless_lags() or (may_stall and components.ban_undrained()):
                components.split()
            if (first := components.first_circling(_mask(victims), _mask(owed))) == NOTHING:
                continue
            moves = Cycles(self.space, components, first).cycle(victims, owed)
            movers = {
                move.seat for move in moves if any(each[0] not in (LOOP, DRAIN) for each in move.actions)
            }
            held_up = sorted(movers & set(victims)) or victims
            if endless := [seat for seat in held_up if self.endless.has(first, seat)]:
                self.doubt = (
                    f"seat {endless[0]} is in an endless loop with no way of getting on; "
                    "call port.progress() where it has done a piece of work"
                )
                continue
            reason = wanted.complaint.format(name_seats(held_up))
            if lapping := [seat for seat in held_up if _returns(seat, moves)]:
                why = f"{name_seats(lapping)} can return for ever without entering the critical section"
                reason = f"{reason.partition(':')[0]}: {why}"
            return Lasso(Breach(name, reason, held_up=tuple(held_up)), first, moves)
        return None

    def _progress(self, wanted: Property, seat: int) -> int:
        """The flags of the moves that count. Whoever contends for a lock has not got on by giving up."""
        entering = {seat for seat, _ in self.space.announced.get(ENTER, ())}
        if not entering:
            return flags.RETURNS | flags.MARKS_PROGRESS
        performs = any(each == seat for each, _ in self.space.announced.get(RESPOND, ()))
        if wanted.is_fair:
            performs = (
                performs and seat not in entering and self.space.system.setup.algorithm.spec is not None
            )
        return (flags.RESPONDS if performs else flags.ENTERS) | flags.MARKS_PROGRESS

    def _look_for_a_missing_stop(self) -> None:
        """The others may rely on a process that never leaves. Strict turns do, and are not deadlock-free."""
        for seat in self.seats:
            self._split([flags.PASSES_A_STOP * (each == seat) for each in self.seats])
            if self.components.seats_that_repeat(flags.PROGRESS) >> seat & 1:
                self.doubt = (
                    f"seat {seat} can go round its own loop for ever, so no run in which it stops was tried; "
                    "call port.may_stop() where it may stop for good, or let process return"
                )
                return

    def _split(self, banned_by_seat: list[int]) -> None:
        self.space.graph.limits.check_time()
        self.components.ban(banned_by_seat)
        self.components.split()

    def _ban_endless_lags(self) -> bool:
        """A process may keep missing the latest word at an address only while new words keep coming there."""
        components, moves = self.components, self.space.moves_made
        if all(move.effect.lags_at is None for move in moves):
            return False
        changed, lagging = set(), []
        for state in range(components.count):
            component = components.component_of.get(state)
            for edge in components.inner_edges(state):
                move = moves[components.moves.get(edge)]
                changed.add((component, move.effect.changes))
                if move.effect.lags_at is not None:
                    lagging.append((edge, (component, move.effect.lags_at)))
        endless = [edge for edge, where in lagging if where not in changed]
        for edge in endless:
            components.banned.put(edge, 1)
        return bool(endless)


def _returns(seat: int, moves: list[Move]) -> bool:
    actions = (action for move in moves if move.seat == seat for action in move.actions)
    return any(kind == EVENT and value[0] in (LAP, RESPOND) for kind, _, value in actions)


def _mask(seats: Iterable[int]) -> int:
    return sum(1 << seat for seat in seats)
