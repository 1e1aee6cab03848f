"""The board turns local approximators into global ones: an accusation raises its atom's score.

An atom is a word, numbered row * procs + owner. Row p holds link(p, q) for each owner q, and crashed(p) in
the place of link(p, p). Further rows hold users' predicates. A score is bounded exactly when its atom is
accused finitely often, so a reader's output, "unchanged since I last looked", approximates what the owner's
does. The score of a conjunction is the maximum of its parts'.
"""

from collections.abc import Iterable, Mapping
from typing import Literal

from shmcons.timeliness.memory import Memory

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
    def __init__(self, port: Memory, scores: int, clocks: range, scoring: Scoring) -> None:
        """`scores` is the address of atom 0. `clocks` holds each seat's highest score, for "order"."""
        self._port, self._scores, self._clocks, self._scoring = port, scores, clocks, scoring

    def read(self, atoms: Iterable[int]) -> list[int]:
        load, start = self._port.load, self._scores
        return [load(start + atom) for atom in atoms]

    def accuse(self, seat: int, offences: Mapping[int, int]) -> None:
        """Raise some of `seat`'s atoms, given the time of each one's offence."""
        port, floor = self._port, 0
        if self._scoring == "order" and offences:
            floor = 1 + max(map(port.load, self._clocks))
            port.store(self._clocks[seat], floor)
        for atom, when in offences.items():
            address = self._scores + atom
            port.store(address, max(port.load(address) + 1, when if self._scoring == "time" else floor))
