"""Breadth-first search over every interleaving, buffer drain, random draw, kill and restart."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator

from shmcons.algorithms.base import Standing
from shmcons.algorithms.places import Place, describe_error
from shmcons.algorithms.watch import EXCEPTION, PROPERTY, Breach, deadlock
from shmcons.checker.graph import Capped
from shmcons.checker.playback import RAISE
from shmcons.checker.space import Move, Space, State
from shmcons.checker.system import Limits, System
from shmcons.checker.trace import Step, Turn, tell

STATES_BETWEEN_REPORTS = 1 << 14

Ending = tuple[tuple[Hashable, ...], tuple[int, ...]]  # the results and the words


class Search:
    """`judge` is shown each distinct standing once, and ends the search by saying what is wrong with it."""

    def __init__(self, system: System, judge: Callable[[Standing], str | None], limits: Limits) -> None:
        self.system, self.judge, self.limits = system, judge, limits
        self.space = Space(system, limits)
        self.parents: dict[State, State | None] = {}
        self._judged: set[Hashable] = set()

        self.outcomes: set[Ending] = set()
        self.finished = False
        """Whether some run ends with nobody cut off."""
        self.cut_off = 0
        """The states in which a run ends at a program's own bound, or waits at the bound on a buffer."""
        self.cap: str | None = None
        """The limit that left part of the search undone."""
        self.spin: Place | None = None
        """The loop that is likely to blame for the cap."""
        self.breach: Breach | None = None
        self.error: BaseException | None = None
        """What a program raised."""
        self.trace: tuple[Step, ...] | None = None

    @property
    def states(self) -> int:
        return len(self.parents)

    def run(self, on_states: Callable[[int], object] = lambda states: None) -> None:
        space = self.space
        try:
            space.prepare()
            self._search(on_states)
            if not self.breach and (self.system.forever or space.graph.works_in_loops):
                from shmcons.checker.liveness import find_lasso  # scipy takes a while to import

                if lasso := find_lasso(space, list(self.parents)):
                    self._fail(lasso.breach, lasso.state, lasso.turns)
        except Capped as capped:
            self.cap = str(capped)
        if not space.is_folded:  # a folded program has also been given replies that no promise covers
            space.graph.audit()
        if self.cap and not self.breach:
            self.spin = space.graph.find_spin()

    def _search(self, on_states: Callable[[int], object]) -> None:
        parents, most, moves_from = self.parents, self.limits.states, self.space.moves
        frontier: deque[State] = deque()
        parent: State | None = None
        moves: Iterable[Move] = ((state, 0, ()) for state, _ in self.space.beginnings())
        while True:
            for state, _, _ in moves:
                if state not in parents:
                    if len(parents) == most:
                        raise Capped(f"there are more than {most:,} states")
                    parents[state] = parent
                    if not self._admit(state):
                        return
                    frontier.append(state)
                    if len(parents) % STATES_BETWEEN_REPORTS == 0:
                        on_states(len(parents))
            if not frontier:
                return
            parent = frontier.popleft()
            moves = moves_from(parent)

    def _admit(self, state: State) -> bool:
        """Look at a new state. False if it ends the search."""
        space, results, ended, cut_off, full = self.space, [], True, False, False
        words, ledger = space.memories.items[state[-2]], space.ledgers.items[state[-1]]
        if ledger.watch.breach:
            return self._fail(ledger.watch.breach, state)
        everyone = space.positions.all
        for seat, number in enumerate(state[:-2]):
            position = everyone[number]
            results.append(position.result)
            if not position.ended:
                ended = False
                full = full or position.full
            elif position.cut_off:
                cut_off = True
            if position.stuck and position.node.kind == RAISE:
                self.error = error = position.node.value
                breach = Breach(EXCEPTION, f"a process fails: {describe_error(error)}")
                return self._fail(breach, state, [(seat, ((RAISE, None, error),))])
            if position.stuck:
                self.cap = f"a program can take more than {self.limits.steps:,} steps"
        if ended:
            self.outcomes.add((tuple(results), words))
        finished = ended and not cut_off
        self.finished |= finished
        if (sight := (*results, state[-2], ledger.story, finished)) not in self._judged:
            self._judged.add(sight)
            earlier, inputs = ledger.story
            if reason := self.judge(Standing(tuple(results), earlier, inputs, words, finished)):
                return self._fail(Breach(PROPERTY, reason), state)
        tries = space.futile_tries(state) if not ended and space.graph.junctions else None
        if tries and not cut_off:
            return self._fail(deadlock([seat for seat, _ in tries]), state, tries)
        self.cut_off += full or (cut_off and (ended or bool(tries)))
        return True

    def _fail(self, breach: Breach, state: State, afterwards: Iterable[Turn] = ()) -> bool:
        self.breach, self.trace = breach, tell([*self._path(state), *afterwards])
        return False

    def _path(self, state: State) -> Iterator[Turn]:
        turns = []
        while (parent := self.parents[state]) is not None:
            turns.append(next(move[1:] for move in self.space.moves(parent) if move[0] == state))
            state = parent
        starts = next(starts for first, starts in self.space.beginnings() if first == state)
        yield from ((seat, start.actions) for seat, start in enumerate(starts))
        yield from reversed(turns)
