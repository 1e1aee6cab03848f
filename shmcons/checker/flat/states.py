"""Breadth-first search with a visited set, over states that are rows of integers.

A row has each seat's position, a memory and a ghost state. A position makes a few *offers*, and each offer
looks at one cell of the memory, or at none. What is in that cell settles which *moves* there are. A move
gives the seat a new position, may write one cell, and may update the ghost state. The state space, which is
Python, is asked once about each of these, and its answers are kept.

A memory is an array of cells, unless the model gives a `step` function. Then a look at a cell may find one of
several contents, each of which leaves another memory, and a write is a step that has one.

States are numbered as they are found, so the visited set is also the queue. No edge is stored.
"""

from collections.abc import Callable
from typing import Protocol

from shmcons.checker.flat import flags
from shmcons.checker.flat.interning import Answers, Memories, Rows
from shmcons.checker.flat.ints import Ints

_UNASKED = -2
_BETWEEN_REPORTS = 1 << 14
_GOOD = -1
# Under names of this module, which compile to C integers.
_ENDED, _CUT, _FULL, _FAILS, _UNKNOWN = flags.ENDED, flags.CUT, flags.FULL, flags.FAILS, flags.UNKNOWN
_UNOWED = flags.UNOWED
_NOTHING, _FINE, _WRONG = flags.NOTHING, flags.FINE, flags.WRONG


class Successors(Protocol):
    def moves(self, offer: int, content: int) -> list[int]: ...
    def ghost_after(self, ghost: int, update: int) -> int: ...


class Inspector(Protocol):
    def inspect(self, state: int, has_ended: bool) -> int: ...
    def report(self, states: int) -> object: ...


class States:
    def __init__(
        self, procs: int, cells: int, space: Successors, step: Callable[[int, int], list[int]] | None
    ) -> None:
        self.procs, self.space, self.step = procs, space, step
        self.rows, self.parents, self.memories = Rows(procs + 2), Ints(), Memories(cells)
        self.expanded = 0
        self.flags_seen = 0
        """Of every position in every state."""
        self.cut_off = 0
        """The states in which a run ends at a process's own bound, or waits at the bound on a buffer."""
        self.has_finished = False
        """Whether some run ends with nobody cut off."""

        self.position_flags, self.results, self.first_offers = Ints(), Ints(), Ints(1)
        self.offer_cells, self.last_contents, self.last_lists = Ints(), Ints(), Ints()
        self.move_targets, self.move_cells, self.move_contents = Ints(), Ints(), Ints()
        self.move_updates, self.move_flags, self.move_seats = Ints(), Ints(), Ints()
        self.pasts = Ints()  # by ghost state: the part that a judge sees, or _NOTHING if it records a breach
        self.lists = Ints()  # of moves, or of what steps find; each is ended by _NOTHING
        self.known_steps = Answers(_UNASKED)
        self.known_moves, self.known_ghosts = Answers(_UNASKED), Answers(_UNASKED)

        self.judged_row, self.judged_rows, self.verdicts = Ints(procs + 2), Rows(procs + 2), Ints()
        self.verdicts_with_words = Answers(_UNASKED)

        # Of the state that was expanded last: its weight, its successors' rows, and the moves that led there.
        self.weight = 0
        self.found, self.found_moves, self.found_hashes = Ints(), Ints(), Ints()
        self.doubtful = Ints()  # the states with no move to a later state

    def add_position(self, its_flags: int, result: int, cells: list[int]) -> int:
        """It has an offer for each of `cells`. Offers are numbered in the order in which they are added."""
        self.position_flags.push(its_flags)
        self.results.push(result)
        for cell in cells:
            self.offer_cells.push(cell)
            self.last_contents.push(_UNASKED)
            self.last_lists.push(0)
        self.first_offers.push(self.offer_cells.length)
        return self.results.length - 1

    def add_move(self, seat: int, target: int, cell: int, content: int, update: int, its_flags: int) -> int:
        self.move_seats.push(seat)
        self.move_targets.push(target)
        self.move_cells.push(cell)
        self.move_contents.push(content)
        self.move_updates.push(update)
        self.move_flags.push(its_flags)
        return self.move_flags.length - 1

    def add_ghost(self, past: int) -> None:
        self.pasts.push(past)

    def add_beginning(self, row: list[int]) -> int:
        self.found.shorten(0)
        for each in row:
            self.found.push(each)
        state = self.rows.add(self.found, 0)
        if state == self.parents.length:
            self.parents.push(_NOTHING)
        return state

    def row(self, state: int) -> list[int]:
        return [self.rows.items.at[state * self.rows.width + index] for index in range(self.rows.width)]

    def moves_from(self, state: int) -> list[tuple[int, list[int]]]:
        """Each move, with the row that it leads to."""
        self.expand(state)
        moves, width = [], self.rows.width
        for index in range(self.found_moves.length):
            row = [self.found.at[index * width + column] for column in range(width)]
            moves.append((self.found_moves.at[index], row))
        return moves

    def search(self, judge: Inspector, judges_every_state: bool, most: int) -> int:
        """The first state that is wrong, if any is. It stops once it has found more than `most`."""
        for state in range(self.rows.count):
            if self.is_wrong(state, judge, judges_every_state):
                return state
        while self.expanded < self.rows.count:
            state = self.expanded
            if self.step is not None and state + 2 < self.rows.count:
                self.expect_steps(state + 2, False)
                self.expect_steps(state + 1, True)
            self.expand(state)
            for index in range(self.found_moves.length):
                self.rows.expect_row(self.found_hashes.at[index])
            leads_on = can_change = False
            for index in range(self.found_moves.length):
                target = self.number_found(state, index)
                if target == self.parents.length:
                    if target >= most:
                        return _NOTHING
                    self.parents.push(state)
                    if self.is_wrong(target, judge, judges_every_state):
                        return target
                    if target % _BETWEEN_REPORTS == 0:
                        judge.report(target)
                if not self.move_flags.at[self.found_moves.at[index]] & _UNOWED:
                    leads_on = leads_on or target > state
                    can_change = can_change or target != state
            self.classify(state, leads_on, can_change)
            self.expanded += 1
        return _NOTHING

    def expand(self, state: int) -> int:
        first = state * self.rows.width
        memory = self.rows.items.at[first + self.procs]
        self.weight = self.rows.weigh(self.rows.items, first)
        self.found.shorten(0)
        self.found_moves.shorten(0)
        self.found_hashes.shorten(0)
        for seat in range(self.procs):
            position = self.rows.items.at[first + seat]
            for offer in range(self.first_offers.at[position], self.first_offers.at[position + 1]):
                cell = self.offer_cells.at[offer]
                if cell == _NOTHING:
                    self.make_moves(state, offer, 0, memory)
                elif self.step is None:
                    self.make_moves(state, offer, self.memories.read(memory, cell), memory)
                else:
                    entry = self.look_up_steps(memory, cell)
                    while self.lists.at[entry] != _NOTHING:
                        self.make_moves(state, offer, self.lists.at[entry], self.lists.at[entry + 1])
                        entry += 2
        return 0

    def expect_steps(self, state: int, is_near: bool) -> None:
        """A model that takes its own steps has so many memories that each look-up would miss the cache."""
        first = state * self.rows.width
        memory = self.rows.items.at[first + self.procs]
        for seat in range(self.procs):
            position = self.rows.items.at[first + seat]
            for offer in range(self.first_offers.at[position], self.first_offers.at[position + 1]):
                self.known_steps.expect(memory, self.offer_cells.at[offer], is_near)

    def make_moves(self, state: int, offer: int, content: int, memory: int) -> int:
        entry = self.list_moves(offer, content)
        while self.lists.at[entry] != _NOTHING:
            self.make_move(state, self.lists.at[entry], memory)
            entry += 1
        return 0

    def list_moves(self, offer: int, content: int) -> int:
        """Where in `lists` they start. An offer often meets the content that it met last."""
        if self.last_contents.at[offer] != content:
            entry = self.look_up_moves(offer, content)  # which may move the arrays
            self.last_contents.at[offer], self.last_lists.at[offer] = content, entry
        return self.last_lists.at[offer]

    def look_up_moves(self, offer: int, content: int) -> int:
        known = self.known_moves.find(offer, content)
        if self.known_moves.answers.at[known] == _UNASKED:
            self.known_moves.answers.at[known] = self.add_list(self.space.moves(offer, content))
        return self.known_moves.answers.at[known]

    def look_up_steps(self, memory: int, cell: int) -> int:
        known = self.known_steps.find(memory, cell)
        if self.known_steps.answers.at[known] == _UNASKED and self.step is not None:
            self.known_steps.answers.at[known] = self.add_list(self.step(memory, cell))
        return self.known_steps.answers.at[known]

    def add_list(self, items: list[int]) -> int:
        start = self.lists.length
        for item in items:
            self.lists.push(item)
        self.lists.push(_NOTHING)
        return start

    def make_move(self, state: int, move: int, memory: int) -> int:
        first, procs, seat = state * self.rows.width, self.procs, self.move_seats.at[move]
        ghost, cell = self.rows.items.at[first + procs + 1], self.move_cells.at[move]
        if self.move_updates.at[move] != _NOTHING:
            known = self.known_ghosts.find(ghost, self.move_updates.at[move])
            if self.known_ghosts.answers.at[known] == _UNASKED:
                following = self.space.ghost_after(ghost, self.move_updates.at[move])
                self.known_ghosts.answers.at[known] = following
            ghost = self.known_ghosts.answers.at[known]
            if ghost == _NOTHING:  # a fault, when none is left
                return 0
        if cell != _NOTHING and self.step is None:
            memory = self.memories.write(memory, cell, self.move_contents.at[move])
        elif cell != _NOTHING:
            entry = self.look_up_steps(memory, cell)  # which may move the arrays
            memory = self.lists.at[entry + 1]
        self.found.extend(self.rows.items, first, procs + 2)
        self.found_moves.push(move)
        start = self.found.length - procs - 2
        weight = self.change(start, seat, self.move_targets.at[move], self.weight)
        weight = self.change(start, procs + 1, ghost, self.change(start, procs, memory, weight))
        mixed = _NOTHING  # for a spin, which leads back to this state
        if weight != self.weight or not self.rows.equals(state, self.found, start):
            mixed = self.rows.scrambled(weight)
            self.rows.expect(mixed)
        self.found_hashes.push(mixed)
        return 0

    def change(self, start: int, column: int, item: int, weight: int) -> int:
        """Put an item in the row that was found at `start`. Gives that row's new weight."""
        old = self.found.at[start + column]
        if old == item:
            return weight
        self.found.at[start + column] = item
        return weight + self.rows.weight_of(column, item - old)

    def number_found(self, state: int, index: int) -> int:
        if self.found_hashes.at[index] == _NOTHING:
            return state
        return self.rows.add_hashed(self.found, index * self.rows.width, self.found_hashes.at[index])

    def flags_of(self, state: int) -> int:
        """ENDED if every position has it, and each other flag if some position has."""
        first, of_any, of_all = state * self.rows.width, 0, _ENDED
        for seat in range(self.procs):
            position_flags = self.position_flags.at[self.rows.items.at[first + seat]]
            of_any |= position_flags
            of_all &= position_flags
        return (of_any & ~_ENDED) | of_all

    def classify(self, state: int, leads_on: bool, can_change: bool) -> int:
        if not leads_on or self.flags_seen & _FULL:
            state_flags = self.flags_of(state)
            if state_flags & _FULL or (state_flags & _CUT and not can_change):
                self.cut_off += 1
            if not leads_on and not state_flags & (_ENDED | _UNKNOWN):
                self.doubtful.push(state)
        return 0

    def is_wrong(self, state: int, judge: Inspector, judges_every_state: bool) -> bool:
        first, procs, state_flags = state * self.rows.width, self.procs, self.flags_of(state)
        self.flags_seen |= state_flags
        past = self.pasts.at[self.rows.items.at[first + procs + 1]]
        if past == _NOTHING or state_flags & _FAILS:
            return True
        if not (judges_every_state or state_flags & _ENDED):
            return False
        self.has_finished = self.has_finished or state_flags & (_ENDED | _CUT) == _ENDED
        for seat in range(procs):
            self.judged_row.at[seat] = self.results.at[self.rows.items.at[first + seat]]
        self.judged_row.at[procs] = past
        self.judged_row.at[procs + 1] = state_flags & (_ENDED | _CUT)
        judged = self.judged_rows.add(self.judged_row, 0)
        if judged == self.verdicts.length:
            self.verdicts.push(_UNASKED)
        if self.verdicts.at[judged] == _FINE:
            return False
        known = self.verdicts_with_words.find(judged, self.rows.items.at[first + procs])
        if self.verdicts_with_words.answers.at[known] != _UNASKED:
            return False
        verdict = judge.inspect(state, state_flags & (_ENDED | _CUT) == _ENDED)
        self.verdicts.at[judged] = verdict
        self.verdicts_with_words.answers.at[known] = verdict
        return verdict == _WRONG

    def may_deadlock(self) -> bool:
        """Whether there is a state from which no run ends. Only then can a process be stuck.

        If there are such states, the last of them has no move to a later one, and so is doubtful. We go
        through the doubtful from last to first, and so may take it that all later states are good.
        """
        marks, queue, came_from = Ints(self.rows.count), Ints(), Ints()
        index = self.doubtful.length - 1
        while index >= 0:
            if not self.can_escape(self.doubtful.at[index], marks, queue, came_from):
                return True
            index -= 1
        return False

    def can_escape(self, start: int, marks: Ints, queue: Ints, came_from: Ints) -> bool:
        """Marks the states on the way out as good, and the others that it met as met from `start`."""
        queue.shorten(0)
        came_from.shorten(0)
        queue.push(start)
        came_from.push(_NOTHING)
        head = 0
        while head < queue.length:
            state = queue.at[head]
            is_good = (
                state > start or marks.at[state] == _GOOD or self.flags_of(state) & (_ENDED | _UNKNOWN) != 0
            )
            if not is_good:
                self.expand(state)
                for index in range(self.found_moves.length):
                    if self.move_flags.at[self.found_moves.at[index]] & _UNOWED:
                        continue
                    target = self.number_found(state, index)
                    if marks.at[target] != start + 1:
                        if marks.at[target] != _GOOD:
                            marks.at[target] = start + 1
                        queue.push(target)
                        came_from.push(head)
            if is_good:
                while head != _NOTHING:
                    marks.at[queue.at[head]] = _GOOD
                    head = came_from.at[head]
                return True
            head += 1
        return False
