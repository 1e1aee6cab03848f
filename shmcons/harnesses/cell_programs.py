"""The cell as an algorithm, for `check` and `stress`: short programs of reads and writes."""

from collections.abc import Hashable, Sequence

from shmcons.algorithms.base import Judged, Standing
from shmcons.algorithms.port import AlgorithmPort
from shmcons.protocols.values.cell.protocol import CellProtocol
from shmcons.protocols.values.cell.results import STALE, UNDECIDED
from shmcons.registers.layout import Layout

_GET = "g"
_SUCCESSOR = "successor"


class SequentialCell:
    def __init__(self) -> None:
        self.version, self.data = 0, b""

    def get(self) -> tuple[int, bytes]:
        return self.version, self.data

    def compare_and_set(self, version: int, data: bytes) -> bool:
        if version != self.version:
            return False
        self.version, self.data = version + 1, data
        return True


class CellPrograms(Judged):
    """Each seat runs a program, and so does its successor. "g" gets, and a digit writes on that version."""

    spec = SequentialCell
    typical_steps = 80

    def __init__(
        self,
        procs: int,
        layout: Layout,
        programs: Sequence[str],
        shows: Sequence[str] = (),
        rounds: int = 4,
        priorities: int = 1,
        narrowest: int = 3,
    ) -> None:
        self.programs = programs
        self.cell = CellProtocol(procs, layout, 8, rounds, priorities, narrowest)
        self.sometimes = {show.replace("_", " "): getattr(self, show) for show in shows}

    def inputs(self, seat: int, successor: bool) -> Sequence[Hashable]:
        return (_SUCCESSOR if successor else None,)

    def describe_input(self, input: Hashable) -> str:
        return "starts"

    def process(self, port: AlgorithmPort, seat: int) -> int:
        """How many of its writes succeeded."""
        wins, letter = 0, bytes([ord("a") + seat])
        letter = letter.upper() if port.input else letter
        for step in self.programs[seat]:
            if step == _GET:
                port.perform("get")
            else:  # no two writes are alike, in their bytes or, from one seat, in their length
                wins += port.perform("compare_and_set", int(step), letter * (int(step) + 1))
        return wins

    def get(self, port: AlgorithmPort, seat: int) -> tuple[int, bytes]:
        return self.cell.get(port.raw)

    def compare_and_set(self, port: AlgorithmPort, seat: int, version: int, data: bytes) -> bool:
        """The protocol's own, with its loop in Python, where the checker sees what a turn leaves behind."""
        start, outcome = self.cell.begin(port.raw, seat, version, data), UNDECIDED
        if start == STALE:
            return False
        while outcome == UNDECIDED:
            outcome = self.cell.race.turn(port.raw, seat, version + 1)
        return self.cell.conclude(port.raw, seat, version + 1, start, outcome)

    def the_first_seat_wins(self, standing: Standing) -> bool:
        return bool(standing.results[0])

    def the_last_seat_wins(self, standing: Standing) -> bool:
        return bool(standing.results[-1])

    def a_winner_is_overtaken(self, standing: Standing) -> bool:
        done = standing.words[self.cell.done :]
        return any(wins and not done[seat] for seat, wins in enumerate(standing.results))

    def a_buffer_is_reused(self, standing: Standing) -> bool:
        return 3 in standing.results

    def a_dead_writer_wins(self, standing: Standing) -> bool:
        return (
            set(standing.results) == {0} and not any(standing.earlier) and standing.words[self.cell.done] > 0
        )


class WholeCalls(CellPrograms):
    """With each call in one piece: dearer to search, but it leaves none of the protocol's lines out."""

    def compare_and_set(self, port: AlgorithmPort, seat: int, version: int, data: bytes) -> bool:
        return self.cell.compare_and_set(port.raw, seat, version, data)
