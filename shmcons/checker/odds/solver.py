"""The least or greatest expected total of a Markov decision process, exactly or within a proven error.

First each end component, a set of states in which a scheduler can stay for ever, becomes one state with the
choice of stopping there. Every policy of what remains ends with probability 1, so the Bellman equation has
one solution. With no cycle, backward induction finds it in fractions. Otherwise policy iteration does, with
SciPy's sparse LU. If v misses the equation by at most r in any state, and no policy takes more than W steps
on average, v is within r * W of the solution. That bound, with rounding allowed for, is the error that is
reported. Where it is too large, a small process is solved in fractions (exact.py).
"""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, identity
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

from shmcons.checker.odds.exact import Option, best_policy
from shmcons.checker.system import Capped

Outcomes = list[tuple[Fraction | int, int]]  # each chance, and the state that it leads to
DecisionProcess = list[list[Outcomes]]  # each state's actions; a state with none is an end

MAX_ERROR = 1e-9

_WIDE = np.longdouble
_EPSILON = float(np.finfo(_WIDE).eps)
_MOST_STATES_TO_VERIFY = 20_000  # in fractions
_MOST_STATES_TO_SOLVE = 2_000  # in fractions, where floats have failed
_SWEEPS = 100  # of value iteration between two factorisations; they only speed the choice of a policy


class _Singular(Exception):
    """A loop is left so rarely that, in floats, it never is."""


class Solution(NamedTuple):
    value: Fraction | float
    error: float
    choice: Callable[[int], int]
    """From a state to the index of an action that attains the value."""


class BellmanSolver:
    def __init__(self, process: DecisionProcess) -> None:
        self.process = process
        counts = np.array([len(actions) for actions in process])
        self.first_action = np.concatenate(([0], np.cumsum(counts)))
        self.actions = [action for actions in process for action in actions]
        self.owner = np.repeat(np.arange(len(process)), counts)
        self.row = np.repeat(np.arange(len(self.actions)), [len(action) for action in self.actions])
        self.target = np.array([target for action in self.actions for _, target in action])

        self.inner = np.ones(len(self.actions), bool)  # the actions that stay within an end component
        component = self._keep_actions_that_stay()
        self.is_acyclic = not (component[self.owner[self.row]] == component[self.target]).any()
        while True:
            before, self.merged = self.inner.sum(), self._keep_actions_that_stay()
            if self.inner.sum() == before:
                break

    @property
    def can_go_on_for_ever(self) -> bool:
        return bool(self.inner.any())

    def probability(self, start: int, goal: int, best: Callable[..., Any]) -> Solution:
        """`best` is min or max."""
        return self._solve(start, goal, 0, best)

    def most_actions(self, start: int) -> Solution:
        if self.can_go_on_for_ever:
            return Solution(math.inf, 0, lambda state: 0)
        return self._solve(start, None, 1, max)

    def _keep_actions_that_stay(self) -> Any:
        """Gives each state's strongly connected component, among the actions kept so far."""
        kept = self.inner[self.row]
        ends = self.owner[self.row[kept]], self.target[kept]
        graph = csr_array((np.ones(len(ends[0]), bool), ends), shape=(len(self.process),) * 2)
        component = connected_components(_with_c_indices(graph), connection="strong")[1]
        self.inner[self.row[component[self.owner[self.row]] != component[self.target]]] = False
        return component

    def _solve(self, start: int, goal: int | None, cost: int, best: Callable[..., Any]) -> Solution:
        if self.is_acyclic:
            values, choices = self._induct(start, goal, cost, best)
            return Solution(Fraction(values[start]), 0, choices.__getitem__)
        quotient = self._quotient
        rewards = cost * quotient.is_real.astype(_WIDE)
        if goal is not None:
            rewards[quotient.first[self.merged[goal]]] = 1
        try:
            floats, policy, residual = quotient.iterate(rewards, 1 if best is max else -1)
            exact = self._as_fractions(floats, goal, cost, best)
            value = exact[self.merged[start]] if exact else float(floats[self.merged[start]])
            error = 0 if exact else residual * quotient.longest + math.ulp(value)
        except _Singular:
            error = math.inf
        if not error < MAX_ERROR:
            if len(quotient.first) > _MOST_STATES_TO_SOLVE:
                raise Capped(
                    f"some runs are so long that the solver can promise no error below {MAX_ERROR:.0e}"
                )
            exact, choices = best_policy(self._exact_rows(goal, cost), best)
            value, error, policy = exact[self.merged[start]], 0, quotient.first[:-1] + choices

        def choice(state: int) -> int:
            own = range(self.first_action[state], self.first_action[state + 1])
            staying = [action for action in own if self.inner[action]]
            return int((staying[0] if staying else quotient.origin[policy[self.merged[state]]]) - own.start)

        return Solution(value, error, choice)

    def _exact_rows(self, goal: int | None, cost: int) -> list[list[Option]]:
        """For each state of the quotient, its actions."""
        quotient, merged = self._quotient, self.merged.tolist()
        rows: list[list[Option]] = [[] for _ in quotient.first[1:]]
        for state, origin in zip(quotient.owners, quotient.origin, strict=True):
            if origin < 0:
                rows[state].append(Option(int(goal is not None and state == merged[goal]), []))
            else:
                rows[state].append(
                    Option(cost, [(chance, merged[target]) for chance, target in self.actions[origin]])
                )
        return rows

    def _induct(
        self, start: int, goal: int | None, cost: int, best: Callable[..., Any]
    ) -> tuple[list[Any], list[int]]:
        values: list[Any] = [
            None if actions else int(state == goal) for state, actions in enumerate(self.process)
        ]
        choices, unsolved = [0] * len(values), [start]
        while unsolved:
            actions = self.process[state := unsolved[-1]]
            if needed := [target for action in actions for _, target in action if values[target] is None]:
                unsolved += needed
                continue
            if values[unsolved.pop()] is None:
                totals = [_expected(action, values) for action in actions]
                choices[state] = best(range(len(totals)), key=totals.__getitem__)
                values[state] = cost + totals[choices[state]]
        return values, choices

    def _as_fractions(
        self, floats: Any, goal: int | None, cost: int, best: Callable[..., Any]
    ) -> list[Fraction] | None:
        """The nearest simple fractions, if they satisfy the equation exactly."""
        if len(self.process) > _MOST_STATES_TO_VERIFY:
            return None
        guess = [Fraction(float(each)).limit_denominator(10**6) for each in floats]
        for value, rows in zip(guess, self._exact_rows(goal, cost), strict=True):
            if value != best(row.total(guess) for row in rows):
                return None
        return guess

    @cached_property
    def _quotient(self) -> "_Quotient":
        leaving = np.flatnonzero(~self.inner)
        is_end = np.diff(self.first_action) == 0
        stops = np.unique(self.merged[np.concatenate((self.owner[self.inner], np.flatnonzero(is_end)))])
        owners = np.concatenate((self.merged[self.owner[leaving]], stops))
        order = np.argsort(owners, kind="stable")
        origin = np.concatenate((leaving, np.full(len(stops), -1)))[order]
        place = np.full(len(self.actions), -1)
        place[origin[origin >= 0]] = np.flatnonzero(origin >= 0)
        wide: dict[tuple[int, int], Any] = {}
        ratios = ((chance.numerator, chance.denominator) for action in self.actions for chance, _ in action)
        chances = np.array([wide.get(each) or wide.setdefault(each, _widen(*each)) for each in ratios], _WIDE)
        kept = ~self.inner[self.row]
        entries = chances[kept], (place[self.row[kept]], self.merged[self.target[kept]])
        widest = max(map(len, self.actions))
        return _Quotient(
            csr_array(entries, shape=(len(origin), self.merged.max() + 1)), owners[order], origin, widest
        )


class _Quotient:
    """A row for each action, grouped by state. A stop has the origin -1, and leads nowhere."""

    def __init__(self, matrix: Any, owners: Any, origin: Any, widest: int) -> None:
        self.matrix, self.quick, self.owners, self.origin = matrix, matrix.astype(float), owners, origin
        self.first, self.is_real = np.searchsorted(owners, np.arange(matrix.shape[1] + 1)), origin >= 0
        self._rounding = (2 * widest + 8) * _EPSILON  # relative, in one look at the equation

    @cached_property
    def longest(self) -> float:
        """A bound on the expected number of actions, stops included, under any policy."""
        values, _, residual = self.iterate(np.ones(len(self.origin), _WIDE), 1)
        return float(values.max()) * 1.001 / (1 - residual) if residual < 0.5 else math.inf

    def iterate(self, rewards: Any, sign: int) -> tuple[Any, Any, float]:
        """Values, a policy, and the most by which those values can miss the equation. `sign` 1 maximises."""
        rewards = sign * rewards
        quick_rewards, values = rewards.astype(float), np.zeros(len(self.first) - 1, _WIDE)
        policy, stalls = None, 0
        while True:
            ahead = values.astype(float)
            for _ in range(_SWEEPS if stalls == 0 else 0):
                ahead = np.maximum.reduceat(quick_rewards + self.quick @ ahead, self.first[:-1])
            totals = rewards + self.matrix @ (ahead.astype(_WIDE) if stalls == 0 else values)
            policy = self._improve(totals, policy, self._rounding * np.abs(totals).max())
            before, values = values, self._evaluate(policy, rewards)
            slack = self._rounding * (1 + np.abs(values).max())
            residual = np.abs(
                np.maximum.reduceat(rewards + self.matrix @ values, self.first[:-1]) - values
            ).max()
            stalls += residual < 1e-9 * (1 + np.abs(values).max()) or np.array_equal(before, values)
            if residual <= 4 * slack or stalls > 20:
                return sign * values, policy, float(residual + slack)

    def _improve(self, totals: Any, policy: Any, margin: float) -> Any:
        highest = np.maximum.reduceat(totals, self.first[:-1])
        candidates = np.where(totals == highest[self.owners], np.arange(len(totals)), len(totals))
        better = np.minimum.reduceat(candidates, self.first[:-1])
        return better if policy is None else np.where(highest > totals[policy] + margin, better, policy)

    def _evaluate(self, policy: Any, rewards: Any) -> Any:
        """SuperLU works in doubles, so we solve again for what it misses in the wider type."""
        chosen, gains = self.matrix[policy], rewards[policy]
        try:
            factors = splu(_with_c_indices((identity(len(policy)) - self.quick[policy]).tocsc()))
        except RuntimeError as error:
            if "singular" not in str(error):
                raise
            raise _Singular from None
        values = np.zeros(len(policy), _WIDE)
        for _ in range(3):
            values += factors.solve((gains + chosen @ values - values).astype(float))
        if not np.isfinite(values.astype(float)).all():
            raise _Singular
        return values


def _with_c_indices(matrix: Any) -> Any:
    """SciPy 1.11.1 and 1.11.2 make 64-bit indices, which their own compiled routines refuse."""
    matrix.indices, matrix.indptr = matrix.indices.astype(np.intc), matrix.indptr.astype(np.intc)
    return matrix


def _expected(action: Outcomes, values: Sequence[Any]) -> Any:
    return (
        values[action[0][1]]
        if len(action) == 1
        else sum(chance * values[target] for chance, target in action)
    )


def _widen(numerator: int, denominator: int) -> Any:
    rough = numerator / denominator
    return _WIDE(rough) + _WIDE(float(Fraction(numerator, denominator) - Fraction(rough)))
