"""Tries every interleaving, drain, random draw, kill and restart, nearest states first."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from shmcons.algorithms.base import Judged, Standing
from shmcons.algorithms.places import describe_error
from shmcons.algorithms.watch import EXCEPTION, PROPERTY, Breach
from shmcons.checker.flat import flags
from shmcons.checker.flat.flags import NOTHING
from shmcons.checker.folding import fold
from shmcons.checker.graph import Graph
from shmcons.checker.growth import explain_growth
from shmcons.checker.liveness import WAIT_FREE, Liveness
from shmcons.checker.longest_call import longest_call
from shmcons.checker.requests import ACCESSES, FENCE, RAISE
from shmcons.checker.space import Move, Space, programs_of, result_of
from shmcons.checker.system import Capped, Limits, System
from shmcons.checker.trace import Step, tell
from shmcons.registers.layout import initial_words

_MOST_STATES = 700_000_000  # that 32 bits can number
_STATES_PER_FOLDED_NODE = 25  # about what each costs

Judge = Callable[[Standing], str | None]


class Words(Sequence[int]):
    """A state's memory, read only as far as a judge looks."""

    def __init__(self, space: Space, memory: int) -> None:
        self._space, self._memory = space, memory
        self._addresses = range(space.system.setup.words)
        self.was_read = False

    def __len__(self) -> int:
        return len(self._addresses)

    def __getitem__(self, index: Any) -> Any:
        self.was_read = True
        if isinstance(index, slice):
            return self._space.words(self._memory)[index]
        return self._space.word(self._memory, self._addresses[index])

    def __iter__(self) -> Iterator[int]:
        self.was_read = True
        return iter(self._space.words(self._memory))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(self[:])


def graph_of(system: System, limits: Limits) -> Graph:
    graph, algorithm = Graph(system, limits), system.setup.algorithm
    if isinstance(algorithm, Judged) and algorithm.folded:
        programs = [
            program
            for seat in range(system.setup.procs)
            for successor in {False, bool(system.restarts)}
            for program in programs_of(system, seat, successor)
        ]
        initial = dict(initial_words(system.setup.regions))
        fold(graph, programs, initial, limits.states // _STATES_PER_FOLDED_NODE)
    return graph


class Search:
    """`judge` ends the search by saying what is wrong. It sees each end of a run, or else every state."""

    def __init__(self, system: System, limits: Limits, judge: Judge, judges_every_state: bool) -> None:
        self.system, self.limits = system, limits
        self._judge, self._judges_every_state = judge, judges_every_state
        self._starts: dict[int, list[Move]] = {}
        self._on_states: Callable[[int], object] = lambda states: None

        self.states = 0
        self.has_finished = False
        """Whether some run ends with nobody cut off."""
        self.meets_own_bound = False
        self.cut_off = 0
        """The ways for a run to end at a process's own bound, or to meet a bound of the memory model."""
        self.cap: str | None = None
        """The limit that left part of the search undone."""
        self.spin: str | None = None
        """The loop that is likely to blame for the cap."""
        self.breach: Breach | None = None
        self.error: BaseException | None = None
        """What a process raised."""
        self.trace: tuple[Step, ...] | None = None
        self.older: dict[int, int | None] = {}
        """The steps of the trace that pass over a register's latest store. With each is the step whose store
        it loads or follows instead, or None for the initial word."""
        self.most_steps: int | None = None
        """In one call of a wait-free algorithm."""

    def run(self, graph: Graph | None = None, on_states: Callable[[int], object] | None = None) -> None:
        """`graph` may be that of an earlier search, which differed only in its memory model."""
        graph = graph or graph_of(self.system, self.limits)
        graph.replayed = 0
        self.space = space = Space(self.system, graph, self.limits)
        self._on_states = on_states or self._on_states
        try:
            self._check_safety()
        except Capped as capped:
            self.cap = str(capped)
        states = space.states
        self.states, self.has_finished = states.parents.length, states.has_finished
        if states.flags_seen & flags.TOO_FAR and not self.cap:
            self.cap = f"a program can take more than {self.limits.steps:,} steps"
        if not self.breach and self.system.judges_progress:
            self._check_liveness()
        self.meets_own_bound = bool(states.flags_seen & flags.CUT)
        self.cut_off = max(states.cut_off + space.model.cut_off, int(self.meets_own_bound))
        if self.cap and not self.breach:
            self.spin = explain_growth(graph)

    def inspect(self, state: int, has_ended: bool) -> int:
        positions, memory, ledger = self.space.standing_of(state)
        words = Words(self.space, memory)
        has_ended = has_ended and not self.system.forever
        if reason := self._judge(Standing(tuple(map(result_of, positions)), *ledger.story, words, has_ended)):
            self.breach = Breach(PROPERTY, reason)
            return flags.WRONG
        return flags.FINE_WITH_THESE_WORDS if words.was_read else flags.FINE

    def report(self, states: int) -> None:
        self._on_states(states)

    def _check_safety(self) -> None:
        states, most = self.space.states, min(self.limits.states, _MOST_STATES)
        too_many = Capped(f"there are more than {most:,} states")
        for state, starts in self.space.beginnings():
            self._starts.setdefault(state, starts)
            if state >= most:
                raise too_many
        wrong = states.search(self, self._judges_every_state, most)
        if wrong != NOTHING:
            self._explain(wrong)
        elif states.expanded < states.rows.count:
            raise too_many

    def _explain(self, state: int) -> None:
        positions, _, ledger = self.space.standing_of(state)
        if breach := self.breach or ledger.watch.breach:
            self._fail(breach, state)
            return
        seat, self.error = next(
            (seat, node.value) for seat, (node, _, _) in enumerate(positions) if node.kind == RAISE
        )
        breach = Breach(EXCEPTION, f"a process fails: {describe_error(self.error)}")
        self._fail(breach, state, [Move(seat, ((RAISE, None, self.error),))])

    def _check_liveness(self) -> None:
        """A cycle among the states so far is a real one, so this is worth doing after a cap too."""
        if lasso := Liveness(self.space).find_lasso():
            self._fail(lasso.breach, lasso.state, lasso.moves)
        elif self.system.require == WAIT_FREE and not self.cap:
            self.most_steps = longest_call(self.space, self._starts)

    def _fail(self, breach: Breach, state: int, afterwards: Iterable[Move] = ()) -> None:
        states, moves = self.space.states, []
        while (parent := states.parents.get(state)) != NOTHING:
            row = states.row(state)
            move = next(move for move, leads_to in states.moves_from(parent) if leads_to == row)
            moves.append(self.space.moves_made[move])
            state = parent
        run = [*self._starts[state], *reversed(moves), *afterwards]
        self.breach, self.trace = breach, tell((move.seat, move.actions) for move in run)
        effects = [(move.seat, move.effect) for move in run if move.effect.request]
        indices = [index for index, step in enumerate(self.trace) if step.kind in (*ACCESSES, FENCE)]
        for step, origin in self.space.model.older_stores(effects).items():
            self.older[indices[step]] = None if origin is None else indices[origin]
