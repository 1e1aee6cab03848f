"""One exhaustive search: tries every interleaving, drain, draw, kill and restart, nearest states first."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from shmcons.algorithms.base import Judged, Standing
from shmcons.algorithms.events import MAY_STOP
from shmcons.algorithms.holders import with_holders
from shmcons.algorithms.places import describe_error
from shmcons.algorithms.predicates import Memory
from shmcons.algorithms.property_monitor import DATA_RACE, EXCEPTION, PROPERTY, Breach
from shmcons.checker.diagnosis import explain_growth
from shmcons.checker.flat import flags
from shmcons.checker.flat.flags import NOTHING
from shmcons.checker.graph import Graph
from shmcons.checker.liveness import WAIT_FREE, Liveness
from shmcons.checker.longest_call import longest_call
from shmcons.checker.minimisation import minimise
from shmcons.checker.models.base import Effect, StartAgain
from shmcons.checker.requests import ACCESSES, ATOMIC, FENCE, RACE, RAISE, RETURN
from shmcons.checker.space import Move, StateSpace, programs_of, result_of
from shmcons.checker.system import Capped, Limits, OutOfTime, System
from shmcons.checker.trace import Step, events_of, tell
from shmcons.registers.layout import initial_words, register_name
from shmcons.registers.updates import PLAIN

_MOST_STATES = 700_000_000  # that 32 bits can number
_STATES_PER_MINIMISED_NODE = 25  # about what each costs


class Judge(NamedTuple):
    find_fault: Callable[[Standing], str | None]
    sees_every_state: bool
    """Or else only each end of a run."""


class _StateMemory(Memory):
    """A state's words, read only as far as a judge looks."""

    def __init__(self, space: StateSpace, memory: int) -> None:
        super().__init__(space.system.setup.words)
        self._space, self._memory = space, memory
        self.was_read = False

    def word(self, address: int) -> int:
        self.was_read = True
        return self._space.word(self._memory, address)

    def words(self, addresses: range) -> tuple[int, ...]:
        self.was_read = True
        every = self._space.words(self._memory)
        return every if addresses == range(len(every)) else tuple(every[address] for address in addresses)


class Search:
    """One search of one system. It only gathers facts, and verdict.py says what they come to."""

    def __init__(self, system: System, limits: Limits, judge: Judge | None = None) -> None:
        setup, algorithm = system.setup, system.setup.algorithm
        self.system, self.limits = system, limits
        self._judge = judge or Judge(setup.judge, isinstance(algorithm, Judged) or setup.has("invariant"))
        self._unseen = dict(
            algorithm.sometimes if isinstance(algorithm, Judged) and not system.forever else {}
        )
        self.sometimes = dict.fromkeys(self._unseen, False)
        """Whether each thing that must be possible has been seen."""
        self._starts: dict[int, list[Move]] = {}
        self._on_states: Callable[[int], object] = lambda states: None

        self.states = 0
        self.has_finished = False
        """Whether some run ends with nobody cut off."""
        self.meets_own_bound = self.meets_models_bound = False
        self.cut_off = 0
        """The ways for a run to end at a process's own bound, or to meet a bound of the memory model."""
        self.cap: Capped | None = None
        """The limit that left part of the search undone."""
        self.spin: str | None = None
        """The loop that is likely to blame for the cap."""
        self.doubt: str | None = None
        """Why the progress that was asked for is not shown, although no run breaks it."""
        self.breach: Breach | None = None
        self.error: BaseException | None = None
        """What a process raised."""
        self.trace: tuple[Step, ...] | None = None
        self.older: dict[int, int | None] = {}
        """The steps of the trace that pass over a register's latest store. With each is the step whose store
        it loads or follows instead, or None for the initial word."""
        self.race: tuple[int, int] | None = None
        """The two steps of the trace that make a data race."""
        self.most_steps: int | None = None
        """In one call of a wait-free algorithm."""

    def run(self, graph: Graph | None = None, on_states: Callable[[int], object] | None = None) -> None:
        """`graph` may be that of an earlier search, which differed only in its memory model."""
        self.space = StateSpace(self.system, graph or Graph(self.system, self.limits), self.limits)
        self.space.graph.replayed = 0
        self._on_states = on_states or self._on_states
        try:
            with self.limits.watching():
                self._search(is_graph_new=graph is None)
        except OutOfTime as capped:
            self.cap = capped
        states = self.space.states
        self.states = states.parents.length
        self.has_finished = states.has_finished and self._can_end_unharmed()
        self.meets_own_bound = bool(states.flags_seen & flags.CUT)
        self.meets_models_bound = bool(states.flags_seen & flags.FULL or self.space.model.cut_off)
        self.cut_off = max(states.cut_off + self.space.model.cut_off, int(self.meets_own_bound))

    def inspect(self, state: int, has_ended: bool) -> int:
        positions, memory, ghost = self.space.standing_of(state)
        words = _StateMemory(self.space, memory)
        has_ended = has_ended and not self.system.forever
        standing = Standing(tuple(map(result_of, positions)), *ghost.past, words, has_ended)
        for name in [name for name, is_seen in self._unseen.items() if is_seen(standing)]:
            self.sometimes[name] = True
            del self._unseen[name]
        if reason := self._judge.find_fault(standing):
            self.breach = Breach(PROPERTY, reason)
            return flags.WRONG
        return flags.FINE_WITH_THESE_WORDS if words.was_read else flags.FINE

    def report(self, states: int) -> None:
        self.limits.check_time()
        self._on_states(states)

    def _search(self, is_graph_new: bool) -> None:
        try:
            if is_graph_new:
                self._minimise()
            while not self._check_safety():
                self.space, self._starts = StateSpace(self.system, self.space.graph, self.limits), {}
        except OutOfTime:
            raise
        except Capped as capped:
            self.cap = capped
        if self.space.states.flags_seen & flags.TOO_FAR and not self.cap:
            self.cap = self.limits.too_many_steps()
        if not self.breach and self.system.judges_progress:
            self._check_liveness()
        if self.cap and not self.breach:
            self.spin = explain_growth(self.space.graph)

    def _minimise(self) -> None:
        system, algorithm = self.system, self.system.setup.algorithm
        if isinstance(algorithm, Judged) and algorithm.minimised:
            programs = [
                program
                for seat in range(system.setup.procs)
                for successor in {False, bool(system.restarts)}
                for program in programs_of(system, seat, successor)
            ]
            initial = dict(initial_words(system.setup.regions))
            minimise(self.space.graph, programs, initial, self.limits.states // _STATES_PER_MINIMISED_NODE)

    def _can_end_unharmed(self) -> bool:
        """A run in which everyone is killed ends too, but says nothing of the algorithm."""
        return not self.system.kills or MAY_STOP in self.space.announced or self.space.graph.makes([RETURN])

    def _check_safety(self) -> bool:
        """False if the memory model has learnt something for which the search must start again."""
        states, most = self.space.states, min(self.limits.states, _MOST_STATES)
        try:
            for state, starts in self.space.beginnings():
                self._starts.setdefault(state, starts)
                if state >= most:
                    raise self.limits.too_many_states(most)
            wrong = states.search(self, self._judge.sees_every_state, most)
        except StartAgain:
            return False
        if wrong != NOTHING:
            self._explain(wrong)
        elif states.expanded < states.rows.count:
            raise self.limits.too_many_states(most)
        return True

    def _explain(self, state: int) -> None:
        positions, _, ghost = self.space.standing_of(state)
        if breach := self.breach or ghost.monitored.breach:
            self._fail(breach, state)
            return
        if any(node.kind == RACE for node, _, _ in positions):
            self._fail(Breach(DATA_RACE, DATA_RACE), state)
            return
        seat, self.error = next(
            (seat, node.value) for seat, (node, _, _) in enumerate(positions) if node.kind == RAISE
        )
        breach = Breach(EXCEPTION, f"a process fails: {describe_error(self.error)}")
        self._fail(breach, state, [Move(seat, ((RAISE, None, self.error),))])

    def _check_liveness(self) -> None:
        """A cycle among the states so far is a real one, so this is worth doing after a cap too."""
        liveness = Liveness(self.space)
        lasso, self.doubt = liveness.find_lasso(), liveness.doubt
        if lasso:
            self._fail(lasso.breach, lasso.state, lasso.moves)
            self.breach = with_holders(lasso.breach, events_of(self.trace or ()))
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
        older, race = self.space.model.relate(effects)
        self.older = {
            indices[step]: None if origin is None else indices[origin] for step, origin in older.items()
        }
        if race:
            self.race = indices[race[0]], indices[race[1]]
            self.breach = self._data_race(*(effects[step] for step in race))

    def _data_race(self, *accesses: tuple[int, Effect]) -> Breach:
        phrases = []
        for seat, effect in accesses:
            assert effect.request is not None
            kind, address, value, order = effect.request
            name = value.instruction if kind == ATOMIC else f"{order if order == PLAIN else 'atomic'} {kind}"
            phrases.append(f"seat {seat}'s {name}")
        register = register_name(self.system.setup.regions, address)
        return Breach(
            DATA_RACE, f"a data race on {register}: neither {' nor '.join(phrases)} happens before the other"
        )
