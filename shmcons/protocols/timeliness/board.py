"""The board turns local approximators into global ones: an accusation raises its atom's score.

An atom is a word, numbered row * procs + owner. Row p holds link(p, q) for each owner q, and crashed(p) in
the place of link(p, p). Further rows hold users' predicates. A score is bounded exactly when its atom is
accused finitely often, so a reader's output, "unchanged since I last looked", approximates what the owner's
does. The score of a conjunction is the maximum of its parts'.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from shmcons.protocols.timeliness.memory import Registers, counter
from shmcons.protocols.timeliness.present import Present

Scoring = Literal["time", "order", "count"]
"""A score is the time of the last offence, its place in a logical order, or the number of offences.

With counts, as in the paper, dropping a process that ran for an hour takes another hour.
"""


def link(procs: int, sender: int, receiver: int) -> int:
    return sender * procs + receiver


def crashed(procs: int, seat: int) -> int:
    """Its owner accuses it at every step, so the score freezes exactly when the owner does."""
    return seat * procs + seat


def predicate(procs: int, index: int, owner: int) -> int:
    return (procs + index) * procs + owner


class Board:
    def __init__(
        self, port: Registers, scores: int, clocks: range, scoring: Scoring, present: Present | None = None
    ) -> None:
        """`scores` is the address of atom 0. `clocks` holds each seat's highest score, for "order"."""
        self._port, self._scores, self._clocks, self._scoring = port, scores, clocks, scoring
        self._present = present or Present()

    def read(self, atoms: Sequence[int]) -> list[int]:
        """A step dated in the future counts as none, or its seat would seem alive until then."""
        load, start = self._port.load, self._scores
        scores = [load(start + atom) for atom in atoms]
        if scores and self._present.is_future(max(scores)):
            procs = len(self._clocks)
            steps = {crashed(procs, seat) for seat in range(procs)}
            for index, atom in enumerate(atoms):
                if atom in steps and self._present.is_future(scores[index]):
                    scores[index] = 0
        return scores

    def accuse(self, seat: int, offences: Mapping[int, int]) -> None:
        """Raise some of `seat`'s atoms, given the time of each one's offence."""
        port, floor = self._port, 0
        if self._scoring == "order" and offences:
            floor = 1 + counter(max(map(port.load, self._clocks)))
            port.store(self._clocks[seat], floor)
        for atom, when in offences.items():
            address = self._scores + atom
            score = port.load(address)
            least = 0 if self._present.is_future(score) else counter(score) + 1
            port.store(address, max(least, when if self._scoring == "time" else floor))

    def redate(self, atoms: Iterable[int], now: int) -> bool:
        """Bring back to the present those of our atoms that a wrong clock has dated ahead. True if any was.

        Only here does a score fall, and never below one that a right clock has made.
        """
        ahead = [atom for atom in atoms if self._present.is_future(self._port.load(self._scores + atom))]
        for atom in ahead:
            self._port.store(self._scores + atom, now)
        return bool(ahead)
