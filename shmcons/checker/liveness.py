"""Runs that never end: deadlock, and the progress properties of Herlihy and Shavit.

Such a run ends up circling in one strongly connected component of the states. It is a deadlock if no move
leaves that component and nobody makes progress in it. Each other property forbids a certain kind of cycle,
and they differ only in whose progress counts, who may step, and whether the scheduler must be fair.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from shmcons.algorithms.watch import STARVATION, Breach, deadlock, name_seats
from shmcons.checker.cycles import Cycles
from shmcons.checker.flat import flags
from shmcons.checker.flat.circuits import Circuits
from shmcons.checker.flat.flags import NOTHING
from shmcons.checker.requests import DRAIN, LOOP
from shmcons.checker.space import Move, Space

WAIT_FREE, OBSTRUCTION_FREE = "wait-free", "obstruction-free"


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
    OBSTRUCTION_FREE: Property(True, False, True, "{} can run alone for ever and never return"),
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
    def __init__(self, space: Space) -> None:
        self.space, self.states, self.seats = space, space.states, range(space.system.setup.procs)

    @cached_property
    def circuits(self) -> Circuits:
        return Circuits(self.states, flags.UNOWED)

    def find_lasso(self) -> Lasso | None:
        system = self.space.system
        if system.require:
            wanted = PROPERTIES[system.require]
            complaint = f"it is not {system.require}: {wanted.complaint}"
            return self._find_cycle(system.require, wanted._replace(complaint=complaint))
        if self.states.may_deadlock() and (lasso := self._find_deadlock()):
            return lasso
        return self._find_cycle(STARVATION, _NO_STARVATION) if system.forever else None

    def _find_deadlock(self) -> Lasso | None:
        self.circuits.split()
        if (first := self.circuits.first_trapped()) == NOTHING:
            return None
        cycles = Cycles(self.space, self.circuits, first)
        waiting = [seat for seat in self.seats if not cycles.flags_at(first, seat) & flags.ENDED]
        return Lasso(deadlock(waiting), first, cycles.futile_laps(waiting) or cycles.cycle(waiting, waiting))

    def _find_cycle(self, name: str, wanted: Property) -> Lasso | None:
        circuits, owed = self.circuits, list(self.seats) if wanted.is_fair else []
        may_stall = not wanted.is_fair and bool(self.states.flags_seen & flags.CAN_DRAIN)
        for victims in [[seat] for seat in self.seats] if wanted.is_for_each else [list(self.seats)]:
            of_others = flags.STEPS if wanted.runs_alone else 0
            circuits.ban(
                [self._progress(name, seat) if seat in victims else of_others for seat in self.seats]
            )
            circuits.split()
            while self._ban_endless_lags() or (may_stall and circuits.ban_undrained()):
                circuits.split()
            if (first := circuits.first_circling(_mask(victims), _mask(owed))) != NOTHING:
                moves = Cycles(self.space, circuits, first).cycle(victims, owed)
                movers = {
                    move.seat
                    for move in moves
                    if any(action[0] not in (LOOP, DRAIN) for action in move.actions)
                }
                held_up = sorted(movers & set(victims)) or victims
                return Lasso(Breach(name, wanted.complaint.format(name_seats(held_up))), first, moves)
        return None

    def _progress(self, name: str, seat: int) -> int:
        """The flags of the moves that count. One who contends for a lock has not got on by giving up."""
        if name == STARVATION:
            return flags.PROGRESS
        is_a_contender = any(
            move.seat == seat and self.states.move_flags.get(number) & flags.ENTERS
            for number, move in enumerate(self.space.moves_made)
        )
        return flags.ENTERS if PROPERTIES[name].is_fair and is_a_contender else flags.RETURNS

    def _ban_endless_lags(self) -> bool:
        """A process may keep missing the latest word at an address only while new words keep coming there."""
        circuits, moves = self.circuits, self.space.moves_made
        if all(move.effect.lags_at is None for move in moves):
            return False
        changed, lagging = set(), []
        for state in range(circuits.count):
            component = circuits.components.get(state)
            for edge in circuits.inner_edges(state):
                move = moves[circuits.moves.get(edge)]
                changed.add((component, move.effect.changes))
                if move.effect.lags_at is not None:
                    lagging.append((edge, (component, move.effect.lags_at)))
        endless = [edge for edge, where in lagging if where not in changed]
        for edge in endless:
            circuits.banned.put(edge, 1)
        return bool(endless)


def _mask(seats: Iterable[int]) -> int:
    return sum(1 << seat for seat in seats)
