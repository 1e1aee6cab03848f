"""Finds the most steps that one call of a wait-free algorithm can take: a longest path among the states."""

from collections.abc import Mapping

from shmcons.algorithms.events import INVOKE, LAP, RESPOND
from shmcons.checker.flat import flags
from shmcons.checker.flat.components import Components
from shmcons.checker.flat.flags import NOTHING
from shmcons.checker.flat.ints import Ints
from shmcons.checker.requests import ACCESSES, EVENT, START
from shmcons.checker.space import Move, StateSpace

_BETWEEN_CALLS = flags.RETURNS | flags.CALLS | flags.UNOWED


def longest_call(space: StateSpace, starts: Mapping[int, list[Move]]) -> int | None:
    """`starts` has each seat's first move, by first state. None if there is no bound."""
    leading, trailing, longest = Ints(len(space.moves_made)), Ints(len(space.moves_made)), []
    for number, move in enumerate(space.moves_made):
        stretches = _stretches(move)
        leading.put(number, stretches[0])
        trailing.put(number, stretches[-1])
        longest += stretches
    components, seats = Components(space.states, 0), range(space.states.procs)
    for seat in seats:
        components.ban([_BETWEEN_CALLS if each == seat else 0 for each in seats])
        components.split()
        if (most := components.longest_call(seat, leading, trailing)) == NOTHING:
            return None
        longest.append(most)
        for state, moves in starts.items():
            *whole, begun = _stretches(moves[seat])
            longest += [*whole, begun + components.ahead.get(components.component_of.get(state))]
    return max(longest)


def _stretches(move: Move) -> list[int]:
    """How many accesses it makes before, between and after its calls and returns."""
    stretches = [0]
    for kind, _, value in move.actions:
        if kind == START or (kind == EVENT and value[0] in (INVOKE, RESPOND, LAP)):
            stretches.append(0)
        stretches[-1] += kind in ACCESSES
    return stretches
