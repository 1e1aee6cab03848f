"""Extraction: everyone picks the candidate with the lowest score, and so in the end the same true one.

A true candidate's score is bounded and a false one's is not. The pick depends on the board alone.
"""

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from shmcons.protocols.timeliness.board import Board

Candidate = TypeVar("Candidate")

Solver = Callable[[Sequence[int]], tuple[Candidate, Sequence[int]]]
"""From every score to the best candidate and its atoms. Raising another atom must not change the answer."""


def lowest(candidates: Sequence[Sequence[int]]) -> Solver[int]:
    """The generic solver: the first index among those of least composed score."""

    def solve(scores: Sequence[int]) -> tuple[int, Sequence[int]]:
        composed = [max((scores[atom] for atom in atoms), default=0) for atoms in candidates]
        best = composed.index(min(composed))
        return best, candidates[best]

    return solve


class _Watch(NamedTuple):
    atoms: Sequence[int]
    scores: list[int]


class Extraction(Generic[Candidate]):
    """A standing choice, which reads only the chosen atoms until one of them is accused.

    Scores only rise. So if the chosen ones are as we read them, the board differs from our reading of it,
    however torn, only by raised unchosen atoms, and solving again would give the same answer.
    """

    def __init__(self, board: Board, atoms: int, solve: Solver[Candidate], now: int) -> None:
        self._board, self._all, self._solve = board, range(atoms), solve
        self._state = self._choose(now)

    @property
    def atoms(self) -> Sequence[int]:
        return self._state[1].atoms

    def current(self, now: int) -> tuple[Candidate, int, int]:
        """The choice, its score θ, and the time when we first saw it so."""
        state = self._state  # one value, replaced whole, so that threads may share this object
        if self._board.read(state[1].atoms) != state[1].scores:
            self._state = state = self._choose(now)
        return state[0], max(state[1].scores, default=0), state[2]

    def _choose(self, now: int) -> tuple[Candidate, _Watch, int]:
        scores = self._board.read(self._all)
        choice, atoms = self._solve(scores)
        return choice, _Watch(atoms, [scores[atom] for atom in atoms]), now
