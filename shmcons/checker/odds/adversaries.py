"""Builds the Markov decision process of each adversary, over what that adversary knows.

The strong adversary knows the state. The value-oblivious one knows only how likely each state is, given the
kinds and addresses that it has seen. That belief is all it can act on, so beliefs serve as its states.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from fractions import Fraction
from functools import partial
from math import gcd, lcm
from typing import Any

from shmcons.algorithms.predicates import Words
from shmcons.checker.odds.chances import Chance, Game, State
from shmcons.checker.odds.solver import DecisionProcess, Outcomes
from shmcons.checker.requests import CUT_OFF
from shmcons.checker.system import Capped

HAS_EVENT, LACKS_EVENT, IS_CUT_OFF, START = range(1, 5)  # the first states; 0 is left out, since it is false

Posterior = tuple[tuple[State, int], ...]  # each state, with a weight in lowest terms


class Strong:
    def __init__(self, game: Game, event: Callable[[tuple[Any, ...], Sequence[int]], bool]) -> None:
        self.game, self._event = game, event
        self.numbers: dict[Any, int] = {}
        self.process: DecisionProcess = [[] for _ in range(START + 1)]
        self.seats: list[list[int]] = [[-1] for _ in self.process]
        """For each state, the seat of each of its actions."""
        self.size = 0
        self.has_judged = False
        """Whether some run ends, so that the event was asked about."""
        self._unvisited: list[Any] = []
        self._endings: dict[Hashable, int] = {}

    def explore(self, on_states: Callable[[int], object]) -> None:
        self.process[START].append(self.spread(self.game.beginnings()))
        depth, end_of_level = 0, len(self._unvisited)
        for count, knowledge in enumerate(self._unvisited):  # it grows meanwhile
            if count == end_of_level:
                depth, end_of_level = depth + 1, len(self._unvisited)
                self.game.graph.check_growth(range(depth))
            self.game.limits.check_time()
            seats = [
                seat for seat, stance in enumerate(self.example(knowledge)[:-1]) if self.game.pending(stance)
            ]
            self.seats.append(seats)
            self.process.append([self.spread(self.step(knowledge, seat)) for seat in seats])
            if count % 16384 == 0:
                on_states(self.size)

    def example(self, knowledge: Any) -> State:
        state: State = knowledge
        return state

    def step(self, knowledge: Any, seat: int) -> Iterable[tuple[Chance, State]]:
        return self.game.step(knowledge, seat)

    def spread(self, outcomes: Iterable[tuple[Chance, State]]) -> Outcomes:
        return [
            (chance, self.numbers.get(state) or self._ending(state) or self._add(state, 1))
            for chance, state in outcomes
        ]

    def follow(self, number: int, seat: int, state: State) -> int | None:
        """What the adversary knows once `seat` has stepped from `number` into `state`; None at the end."""
        return self.numbers.get(state)

    def _add(self, knowledge: Any, size: int) -> int:
        self.size += size
        if self.size > self.game.limits.states:
            raise self.game.limits.too_many_states()
        self._unvisited.append(knowledge)
        number = self.numbers[knowledge] = START + len(self._unvisited)
        return number

    def _ending(self, state: State) -> int | None:
        """A run that is deadlocked, or that a process keeps busy for ever, lacks the event."""
        stances = state[:-1]
        if 0 not in stances and any(map(self.game.pending, stances)):
            return None
        if known := self._endings.get(stances) or self._endings.get(state):
            return known
        nodes = [self.game.stances.items[stance].node for stance in stances]
        words = Words(self.game.graph.system.setup.words, partial(self.game.registers.load, state[-1]))
        if any(node and node.value is CUT_OFF for node in nodes):
            ending = IS_CUT_OFF
        elif (results := self.game.results(state)) is None:
            ending = LACKS_EVENT
        else:
            ending, self.has_judged = HAS_EVENT if self._event(results, words) else LACKS_EVENT, True
        self._endings[state if words.addresses else stances] = ending
        return ending


class ValueOblivious(Strong):
    def example(self, knowledge: Posterior) -> State:
        return knowledge[0][0]

    def step(self, knowledge: Posterior, seat: int) -> Iterable[tuple[Chance, State]]:
        total = sum(weight for _, weight in knowledge)
        for state, weight in knowledge:
            for chance, following in self.game.step(state, seat):
                yield chance * Fraction(weight, total), following

    def spread(self, outcomes: Iterable[tuple[Chance, State]]) -> Outcomes:
        by_observation: dict[Hashable, dict[State, Chance]] = defaultdict(lambda: defaultdict(int))
        action: Outcomes = []
        for chance, state in outcomes:
            if ending := self._ending(state):
                action.append((chance, ending))
            else:
                by_observation[self._observation(state)][state] += chance
        for chances in by_observation.values():
            belief = _in_lowest_terms(chances)
            action.append((sum(chances.values()), self.numbers.get(belief) or self._add(belief, len(belief))))
        return action

    def follow(self, number: int, seat: int, state: State) -> int | None:
        observation = self._observation(state)
        for _, target in self.process[number][self.seats[number].index(seat)]:
            if (
                target > START
                and self._observation(self.example(self._unvisited[target - START - 1])) == observation
            ):
                return target
        return None

    def _observation(self, state: State) -> Hashable:
        """Each pending kind and address, and who is blocked or has returned."""
        nodes: list[Any] = [self.game.stances.items[stance].node for stance in state[:-1]]
        return tuple(node and (node.kind, node.operand) for node in nodes)


def _in_lowest_terms(chances: dict[State, Chance]) -> Posterior:
    scale = lcm(*(chance.denominator for chance in chances.values()))
    weights = {state: chance.numerator * (scale // chance.denominator) for state, chance in chances.items()}
    common = gcd(*weights.values())
    if scale.bit_length() > 2000:
        raise Capped("the adversary's beliefs grow ever finer")
    return tuple((state, weights[state] // common) for state in sorted(weights))
