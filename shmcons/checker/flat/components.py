"""Stores the edges between the states, and finds their strongly connected components (SCCs).

A run that goes on for ever ends up circling in one component, and can pass every edge of it again and again.
So each question about such runs is whether, without certain edges, some component has certain others.
"""

from shmcons.checker.flat import flags
from shmcons.checker.flat.ints import Ints
from shmcons.checker.flat.states import States

# Under names of this module, which compile to C integers.
_NOTHING, _ENDED, _UNKNOWN, _PROGRESS = flags.NOTHING, flags.ENDED, flags.UNKNOWN, flags.PROGRESS
_CAN_STEP, _CAN_DRAIN = flags.CAN_STEP, flags.CAN_DRAIN
_STEPS, _DRAINS = flags.STEPS, flags.DRAINS


class Components:
    """Sets of seats are bit masks. It has no move with any of the flags that are `left_out`."""

    def __init__(self, states: States, left_out: int) -> None:
        self.states, self.count, self.left_out = states, states.rows.count, left_out
        self.first_edges, self.targets, self.moves = Ints(1), Ints(), Ints()
        for state in range(self.count):
            if state < states.expanded:
                self.add_edges(state)
            self.first_edges.push(self.targets.length)
        self.banned = Ints(self.targets.length)
        self.component_of = Ints()
        """By state. An edge that is not banned never leads to a component with a higher number."""
        self.members = Ints()
        """The states, in the order of their components."""
        self.component_count = 0
        self.ahead = Ints()
        """By component, after `longest_call`: the most steps that are left of the call."""

    def add_edges(self, state: int) -> int:
        states = self.states
        states.expand(state)
        for index in range(states.found_moves.length):
            if not states.move_flags.at[states.found_moves.at[index]] & self.left_out:
                self.targets.push(states.number_found(state, index))
                self.moves.push(states.found_moves.at[index])
        return 0

    def ban(self, by_seat: list[int]) -> None:
        """Leave out each move that has any of the flags that are given for its seat."""
        unwanted = Ints()
        for move_flags in by_seat:
            unwanted.push(move_flags)
        for edge in range(self.targets.length):
            move = self.moves.at[edge]
            self.banned.at[edge] = (
                self.states.move_flags.at[move] & unwanted.at[self.states.move_seats.at[move]]
            )

    def split(self) -> None:
        """Tarjan's algorithm, with its recursion kept in `path` and `next_edges`."""
        self.component_of, self.members, self.component_count = Ints(self.count), Ints(), 0
        lowest, unplaced, path, next_edges, arrivals = Ints(self.count), Ints(), Ints(), Ints(), Ints()
        placed = self.count + 1  # in `lowest`, where 0 means unvisited and others are places in `unplaced`
        for root in range(self.count):
            entering = root if lowest.at[root] == 0 else _NOTHING
            while entering != _NOTHING or path.length > 0:
                if entering != _NOTHING:
                    unplaced.push(entering)
                    lowest.at[entering] = unplaced.length
                    path.push(entering)
                    arrivals.push(unplaced.length)
                    next_edges.push(self.first_edges.at[entering])
                    entering = _NOTHING
                top = path.length - 1
                state, edge = path.at[top], next_edges.at[top]
                if edge < self.first_edges.at[state + 1]:
                    if not self.banned.at[edge]:
                        target = self.targets.at[edge]
                        if lowest.at[target] == 0:
                            entering = target  # and we look at this edge again afterwards
                            continue
                        lowest.at[state] = min(lowest.at[state], lowest.at[target])
                    next_edges.at[top] = edge + 1
                    continue
                if lowest.at[state] == arrivals.at[top]:
                    for index in range(arrivals.at[top] - 1, unplaced.length):
                        self.component_of.at[unplaced.at[index]] = self.component_count
                        self.members.push(unplaced.at[index])
                        lowest.at[unplaced.at[index]] = placed
                    unplaced.shorten(arrivals.at[top] - 1)
                    self.component_count += 1
                path.shorten(top)
                arrivals.shorten(top)
                next_edges.shorten(top)

    def is_inner(self, state: int, edge: int) -> bool:
        return (
            not self.banned.at[edge]
            and self.component_of.at[self.targets.at[edge]] == self.component_of.at[state]
        )

    def inner_edges(self, state: int) -> list[int]:
        edges = []
        for edge in range(self.first_edges.at[state], self.first_edges.at[state + 1]):
            if self.is_inner(state, edge):
                edges.append(edge)
        return edges

    def traps(self) -> list[tuple[int, int]]:
        """Each component that no edge leaves, and in which some seats neither end nor make progress.

        It is given as its nearest state and those seats, nearest first.
        """
        everyone = -1
        hopeful = self.seats_served(_PROGRESS, 0)
        for state in range(self.count):
            component = self.component_of.at[state]
            if state >= self.states.expanded or self.states.flags_of(state) & _UNKNOWN:
                hopeful.at[component] = everyone
            for edge in range(self.first_edges.at[state], self.first_edges.at[state + 1]):
                if not self.is_inner(state, edge):
                    hopeful.at[component] = everyone
        found = []
        for state in range(self.count):
            component = self.component_of.at[state]
            stuck = self.seats_without(state, _ENDED) & ~hopeful.at[component]
            if stuck:
                found.append((state, stuck))
            hopeful.at[component] = everyone
        return found

    def seats_that_repeat(self, move_flags: int) -> int:
        """Those that make such a move within some component."""
        served, seats = self.seats_served(move_flags, 0), 0
        for component in range(self.component_count):
            seats |= served.at[component]
        return seats

    def first_circling(self, movers: int, owed: int) -> int:
        """The nearest state of a component in which one of the `movers` steps, and the scheduler can be fair.

        That is, each seat that is `owed` steps if it keeps being able to, and its stores land.
        """
        stepped = self.seats_served(_STEPS, 0)
        served, drained = (
            self.seats_served(_STEPS, _CAN_STEP | _UNKNOWN),
            self.seats_served(_DRAINS, _CAN_DRAIN),
        )
        for state in range(self.count):
            component = self.component_of.at[state]
            if stepped.at[component] & movers and served.at[component] & drained.at[component] & owed == owed:
                return state
        return _NOTHING

    def ban_undrained(self) -> bool:
        """Leave out each seat's moves within a component where its stores never land. True if there were any.

        It may still stand there. Nobody has seen those stores, so it may as well have stalled before them.
        """
        drained, has_banned = self.seats_served(_DRAINS, _CAN_DRAIN), False
        for state in range(self.count):
            for edge in range(self.first_edges.at[state], self.first_edges.at[state + 1]):
                seat = self.states.move_seats.at[self.moves.at[edge]]
                if self.is_inner(state, edge) and not drained.at[self.component_of.at[state]] >> seat & 1:
                    self.banned.at[edge], has_banned = 1, True
        return has_banned

    def seats_served(self, move_flags: int, ability: int) -> Ints:
        """By component: the seats that make such a move within it, or that somewhere lack the `ability`."""
        served = Ints(self.component_count)
        for state in range(self.count):
            component = self.component_of.at[state]
            for edge in range(self.first_edges.at[state], self.first_edges.at[state + 1]):
                move = self.moves.at[edge]
                if self.states.move_flags.at[move] & move_flags and self.is_inner(state, edge):
                    served.at[component] |= 1 << self.states.move_seats.at[move]
            if ability:
                served.at[component] |= self.seats_without(state, ability)
        return served

    def seats_without(self, state: int, position_flags: int) -> int:
        seats, rows = 0, self.states.rows
        for seat in range(self.states.procs):
            if not self.states.position_flags.at[rows.items.at[state * rows.width + seat]] & position_flags:
                seats |= 1 << seat
        return seats

    def longest_call(self, seat: int, leading: Ints, trailing: Ints) -> int:
        """The most steps of this seat between two banned edges, or NOTHING if there is no bound.

        By move, `leading` has the steps before it calls or returns, or all of them; `trailing` has the rest.
        """
        self.ahead = ahead = Ints(self.component_count)
        most = 0
        for index in range(self.count):
            state = self.members.at[index]
            component = self.component_of.at[state]
            for edge in range(self.first_edges.at[state], self.first_edges.at[state + 1]):
                move = self.moves.at[edge]
                steps = leading.at[move] if self.states.move_seats.at[move] == seat else 0
                if self.is_inner(state, edge) and steps > 0:
                    return _NOTHING
                if not self.banned.at[edge]:
                    steps += ahead.at[self.component_of.at[self.targets.at[edge]]]
                ahead.at[component] = max(ahead.at[component], steps)
                most = max(most, steps)
        for edge in range(self.targets.length):
            if self.banned.at[edge]:
                steps = (
                    trailing.at[self.moves.at[edge]] + ahead.at[self.component_of.at[self.targets.at[edge]]]
                )
                most = max(most, steps)
        return most
