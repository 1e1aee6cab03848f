"""The checks of the cell: every history of a few short programs must be linearizable."""

from functools import partial

from shmcons.lab.checks.scenario import Check, full, quick, whole_algorithm
from shmcons.protocols.values.cell.programs import CellPrograms, WholeCalls

_programs = partial(whole_algorithm, algorithm=CellPrograms)
_EITHER = "the_first_seat_wins", "the_last_seat_wins"
_OVERTAKEN, _REUSED, _DEAD = "a_winner_is_overtaken", "a_buffer_is_reused", "a_dead_writer_wins"

CHECKS: tuple[Check, ...] = (
    quick("cell", 2, "a write and a read each", _programs, programs=("0g", "0g"), shows=_EITHER),
    quick("cell", 2, "3 writes, a reader", _programs, programs=("012", "g"), shows=[_REUSED]),
    quick("cell", 2, "2 versions", _programs, programs=("0", "01"), shows=[_OVERTAKEN], narrowest=1),
    quick("cell", 2, "a successor", _programs, programs=("0g", "0g"), shows=[_DEAD], restarts=1),
    full("cell", 2, "2 versions, contested", _programs, programs=("01g", "01g"), shows=[_OVERTAKEN]),
    full(
        "cell", 2, "a kill, a successor", _programs, programs=("0g", "0g"), shows=[_DEAD], kills=1, restarts=1
    ),
    full("cell", 2, "2 versions, a successor", _programs, programs=("01", "01"), shows=[_DEAD], restarts=1),
    full(
        "cell",
        2,
        "whole calls",
        _programs,
        algorithm=WholeCalls,
        programs=("0g", "0g"),
        shows=_EITHER,
        priorities=2,
    ),
    full("cell", 3, "3 versions", _programs, programs=("0", "01", "2g"), shows=[_OVERTAKEN], narrowest=1),
    full("cell", 3, "a write each", _programs, programs=("0", "0", "0"), shows=_EITHER),
)
