"""The table of every built-in check, with sizes chosen so that the whole list takes minutes."""

from collections.abc import Sequence

from shmcons.catalogue.setups import Protocol
from shmcons.harnesses import binary, cell
from shmcons.harnesses.checks import ANY, Check, full, quick
from shmcons.harnesses.monitor import Broadcast, Links
from shmcons.harnesses.reduction import ValueAgreement
from shmcons.protocols.binary.registry import check_built_in

CHECKS = (
    *binary.CHECKS,
    quick("reduction", 2, "2-word values", ValueAgreement, length=9, restarts=ANY, peeks=True),
    full("reduction", 3, "1-word values", ValueAgreement, length=1, restarts=1),
    full("reduction", 3, "1-word values, 1 instance", ValueAgreement, length=1, restarts=1, values=3),
    quick("links", 2, "3 beats, a ring of 2", Links, restarts=1),
    full("links", 3, "2 beats, relayed, rings of 1", Links, capacity=1, beats=2),
    quick("broadcast", 2, "3 messages", Broadcast, restarts=1),
    full("broadcast", 3, "2 messages", Broadcast, messages=2),
    *cell.CHECKS,
)
PARTS = tuple(dict.fromkeys(check.part for check in CHECKS))


def built_in_checks(
    parts: Sequence[str], protocol: Protocol | None, procs: int | None, only_quick: bool
) -> list[Check]:
    for part in parts:
        if part not in PARTS:
            raise ValueError(f"there is no part {part!r}; choose from {', '.join(PARTS)}")
    wanted = (parts or PARTS) if protocol is None else binary.PARTS_OF[check_built_in(protocol)]
    chosen = [
        check
        for check in CHECKS
        if check.part in wanted and procs in (None, check.procs) and (check.is_quick or not only_quick)
    ]
    if not chosen:
        raise ValueError(f"no such check has {procs} processes; the built-in ones have 2 to 4")
    return chosen
