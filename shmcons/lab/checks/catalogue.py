"""Every check, with sizes chosen so that the whole list takes a few minutes."""

from collections.abc import Sequence
from functools import partial

from shmcons.arguments import whole
from shmcons.lab.checks import binary, cell, layers
from shmcons.lab.checks.own import own_protocol
from shmcons.lab.checks.scenario import ANY, Check, full, quick
from shmcons.protocols.binary.registry import check_built_in

_MAX_OWN_PROCS = 8


CHECKS = (
    *binary.CHECKS,
    quick("reduction", 2, "2-word values", layers.reduction, length=9, restarts=ANY, peeks=True),
    full("reduction", 3, "1-word values", layers.reduction, length=1, restarts=1),
    *cell.CHECKS,
)
PARTS = tuple(dict.fromkeys(check.part for check in CHECKS))


def choose_checks(
    parts: Sequence[str], protocol: str | None, procs: int | None, restarts: int | None, only_quick: bool
) -> list[Check]:
    if parts and protocol is not None:
        raise ValueError("name some parts or a protocol, not both")
    if protocol is not None and ":" in protocol:
        counts = (
            ([2] if only_quick else [2, 3]) if procs is None else [whole("procs", procs, 1, _MAX_OWN_PROCS)]
        )
        scenario = partial(own_protocol, name=protocol, restarts=whole("restarts", restarts or 0))
        return [Check(protocol, count, "whole", scenario, only_quick) for count in counts]
    if restarts is not None:
        raise ValueError("restarts can be set only for your own protocol; each built-in check has its own")
    for part in parts:
        if part not in PARTS:
            raise ValueError(f"there is no part {part!r}; choose from {', '.join(PARTS)}")
    wanted = (parts or PARTS) if protocol is None else binary.PARTS_OF[check_built_in(protocol)]
    chosen = [
        check
        for check in CHECKS
        if check.part in wanted and procs in (None, check.procs) and (check.quick or not only_quick)
    ]
    if not chosen:
        raise ValueError(f"no such check has {procs} processes; the quick ones have 2, and the others 2 or 3")
    return chosen
