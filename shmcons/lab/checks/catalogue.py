"""Every check, with sizes chosen so that the whole list takes a few minutes."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from shmcons.arguments import whole
from shmcons.lab.checks import aumann_bender, layers, race, rivals, witnesses
from shmcons.lab.checks.own import own_protocol
from shmcons.lab.checks.scenario import ANY, Scenario
from shmcons.protocols.binary.registry import check_built_in

_MAX_OWN_PROCS = 8


class Check(NamedTuple):
    part: str
    procs: int
    size: str
    scenario: Callable[[int], Scenario]
    """Given `procs`."""
    quick: bool


def _check(
    part: str, procs: int, size: str, scenario: Callable[..., Scenario], quick: bool = False, **sizes: object
) -> Check:
    return Check(part, procs, size, partial(scenario, **sizes), quick)


_quick = partial(_check, quick=True)

CHECKS = (
    _quick("write-once", 2, "1 register", aumann_bender.write_once),
    _check("write-once", 3, "1 register", aumann_bender.write_once),
    _quick("votes", 2, "2 phases, inputs 0", aumann_bender.votes, bit=0, phases=2),
    _quick("votes", 2, "2 phases, inputs 1", aumann_bender.votes, bit=1, phases=2),
    _check("votes", 3, "1 phase, inputs 0", aumann_bender.votes, bit=0, phases=1),
    _check("votes", 3, "1 phase, inputs 1", aumann_bender.votes, bit=1, phases=1),
    _quick("witness", 2, "4 inputs, a straddling sum", witnesses.straddling),
    _quick("witness", 2, "2 contended inputs", witnesses.contended, any_order=False),
    _quick("witness", 2, "4 inputs, 2 to a cell", witnesses.wide, cells=2, inputs_per_cell=2),
    _quick("witness", 2, "4 inputs, 2 levels", witnesses.wide, cells=4),
    _check("witness", 2, "2 contended inputs, any order", witnesses.contended, any_order=True),
    _check("witness", 3, "2 inputs, 1 contended", witnesses.contended, any_order=False),
    _quick("hand-over", 2, "1 output", aumann_bender.hand_over, bit=1, restarts=ANY),
    _quick(
        "hand-over", 2, "1 output, race of 3", aumann_bender.hand_over, bit=0, restarts=ANY, race_rounds=3
    ),
    _check("hand-over", 3, "1 output", aumann_bender.hand_over, bit=1, restarts=2),
    _quick("race", 2, "8 rounds", race.race, rounds=8),
    _check("race", 3, "4 rounds", race.race, rounds=4),
    _quick("conciliator", 2, "2 rounds", rivals.conciliator, rounds=2, restarts=ANY),
    _check(
        "conciliator", 2, "2 rounds, race of 3", rivals.conciliator, rounds=2, restarts=ANY, race_rounds=3
    ),
    _check("conciliator", 3, "2 rounds", rivals.conciliator, rounds=2, restarts=1),
    _quick("lean", 2, "3 rounds, race of 3", rivals.lean, rounds=3, restarts=ANY, race_rounds=3),
    _check("lean", 3, "3 rounds", rivals.lean, rounds=3, restarts=ANY),
    _quick("decided", 2, "1 decision", layers.decided),
    _quick("decided", 3, "1 decision", layers.decided),
    _quick("reduction", 2, "2-word values", layers.reduction, length=9, restarts=ANY, peeks=True),
    _check("reduction", 3, "1-word values", layers.reduction, length=1, restarts=1),
)
PARTS = tuple(dict.fromkeys(check.part for check in CHECKS))

_PARTS_OF = {
    "aumann-bender": ("write-once", "votes", "witness", "hand-over", "race"),
    "aspnes-herlihy": ("race",),
    "conciliator": ("conciliator", "race"),
    "lean": ("lean", "race"),
}


def choose_checks(
    parts: Sequence[str], protocol: str | None, procs: int | None, restarts: int | None, quick: bool
) -> list[Check]:
    if parts and protocol is not None:
        raise ValueError("name some parts or a protocol, not both")
    if protocol is not None and ":" in protocol:
        counts = ([2] if quick else [2, 3]) if procs is None else [whole("procs", procs, 1, _MAX_OWN_PROCS)]
        scenario = partial(own_protocol, name=protocol, restarts=whole("restarts", restarts or 0))
        return [Check(protocol, count, "whole", scenario, quick) for count in counts]
    if restarts is not None:
        raise ValueError("restarts can be set only for your own protocol; each built-in check has its own")
    for part in parts:
        if part not in PARTS:
            raise ValueError(f"there is no part {part!r}; choose from {', '.join(PARTS)}")
    wanted = (parts or PARTS) if protocol is None else _PARTS_OF[check_built_in(protocol)]
    chosen = [
        check
        for check in CHECKS
        if check.part in wanted and procs in (None, check.procs) and (check.quick or not quick)
    ]
    if not chosen:
        raise ValueError(f"no such check has {procs} processes; the quick ones have 2, and the others 2 or 3")
    return chosen
