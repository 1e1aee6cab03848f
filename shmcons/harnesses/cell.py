"""The checks of the cell: every history of a few short programs must be linearizable."""

from collections.abc import Sequence

from shmcons.algorithms.agreement import find_disagreement
from shmcons.algorithms.base import Judged, Standing
from shmcons.algorithms.port import AlgorithmPort
from shmcons.harnesses.cell_programs import CellPrograms, WholeCalls
from shmcons.harnesses.checks import Check, full, quick
from shmcons.harnesses.common import has_returned
from shmcons.protocols.values.cell.race import VersionRace
from shmcons.protocols.values.cell.results import UNDECIDED
from shmcons.registers.layout import Layout


class SeatRace(Judged):
    """One version's race by itself, which is small enough to search with three racers.

    They may start on the same candidate, as they would in a later round. The judge holds them to the lemma
    that gives agreement, which fails rounds before two decisions could differ.
    """

    def __init__(self, procs: int, layout: Layout, candidates: Sequence[int]) -> None:
        self.candidates, self.race = candidates, VersionRace(procs, layout, 3, priorities=1, narrowest=procs)
        self.sometimes = {f"seat {each} wins": has_returned(each) for each in candidates}

    def process(self, port: AlgorithmPort, seat: int) -> int:
        self.race.publish(port.raw, seat, 1, 1, 2 * self.candidates[seat])
        winner = UNDECIDED
        while winner == UNDECIDED:
            winner = self.race.turn(port.raw, seat, 1)
        return winner

    def judge(self, standing: Standing) -> str | None:
        race = self.race
        words = [divmod(standing.words[race.words + seat], race.round_span) for seat in range(race.seats)]
        for (round, stance), winner in zip(words, standing.results, strict=True):
            if winner is not None and any(later >= round and other != stance for later, other in words):
                return f"seat {winner} has won, and a racer in that round or a later one does not back it"
        return find_disagreement(standing.returned, self.candidates)


_EITHER = "the_first_seat_wins", "the_last_seat_wins"
_OVERTAKEN, _REUSED, _DEAD = "a_winner_is_overtaken", "a_buffer_is_reused", "a_dead_writer_wins"

CHECKS: tuple[Check, ...] = (
    quick("cell", 2, "a write and a read each", CellPrograms, programs=("0g", "0g"), shows=_EITHER),
    quick("cell", 2, "3 writes, a reader", CellPrograms, programs=("012", "g"), shows=[_REUSED]),
    quick("cell", 2, "2 versions", CellPrograms, programs=("0", "01"), shows=[_OVERTAKEN], narrowest=1),
    quick("cell", 2, "a successor", CellPrograms, programs=("0g", "0g"), shows=[_DEAD], restarts=1),
    full("cell", 2, "2 versions, contested", CellPrograms, programs=("01g", "01g"), shows=[_OVERTAKEN]),
    full(
        "cell",
        2,
        "a kill, a successor",
        CellPrograms,
        programs=("0g", "0g"),
        shows=[_DEAD],
        kills=1,
        restarts=1,
    ),
    full(
        "cell", 2, "2 versions, a successor", CellPrograms, programs=("01", "01"), shows=[_DEAD], restarts=1
    ),
    full(
        "cell",
        2,
        "whole calls",
        WholeCalls,
        programs=("0g", "0g"),
        shows=_EITHER,
        priorities=2,
    ),
    full("cell", 3, "3 versions", CellPrograms, programs=("0", "01", "2g"), shows=[_OVERTAKEN], narrowest=1),
    full("cell", 3, "3 racing writers", CellPrograms, programs=("0", "0", "0"), shows=_EITHER, rounds=3),
    quick("cell-race", 2, "2 candidates", SeatRace, candidates=(0, 1)),
    full("cell-race", 3, "2 candidates", SeatRace, candidates=(0, 1, 1)),
    full("cell-race", 3, "3 candidates", SeatRace, candidates=(0, 1, 2)),
)
