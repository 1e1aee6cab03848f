"""Policy iteration in fractions, for a process in which every policy ends. It is slow, and cannot fail."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

_REWARD = -1  # in an equation, in place of a state


class Option(NamedTuple):
    """An action."""

    reward: int
    outcomes: list[tuple[Fraction | int, int]]
    """Each chance, and the state that it leads to."""

    def total(self, values: Sequence[Fraction]) -> Fraction:
        return sum((chance * values[target] for chance, target in self.outcomes), Fraction(self.reward))


def best_policy(actions: list[list[Option]], best: Callable[..., Any]) -> tuple[list[Fraction], list[int]]:
    """Each state's value, and the index of an action that attains it. `best` is min or max."""
    policy = [0] * len(actions)
    while True:
        values = _evaluate([rows[choice] for rows, choice in zip(actions, policy, strict=True)])
        improved = []
        for rows, choice in zip(actions, policy, strict=True):
            totals = [row.total(values) for row in rows]
            improved.append(choice if totals[choice] == best(totals) else totals.index(best(totals)))
        if improved == policy:
            return values, policy
        policy = improved


def _evaluate(rows: list[Option]) -> list[Fraction]:
    """Gaussian elimination: give each state's value in terms of later states, and then go back."""
    equations: list[dict[int, Fraction]] = []
    for state, row in enumerate(rows):
        terms = defaultdict(Fraction, {_REWARD: Fraction(row.reward)})
        for chance, target in row.outcomes:
            terms[target] += chance
        while (earlier := min((each for each in terms if each != _REWARD), default=state)) < state:
            weight = terms.pop(earlier)
            for target, chance in equations[earlier].items():
                terms[target] += weight * chance
        leaves = 1 - terms.pop(state, 0)
        equations.append({target: chance / leaves for target, chance in terms.items()})
    values = {_REWARD: Fraction(1)}
    for state in reversed(range(len(rows))):
        values[state] = sum(
            (chance * values[target] for target, chance in equations[state].items()), Fraction(0)
        )
    return [values[state] for state in range(len(rows))]
