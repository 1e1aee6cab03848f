"""Every check, with sizes chosen so that the whole list takes under two minutes."""

from collections.abc import Sequence

from shmcons.arguments import whole
from shmcons.catalogue.setups import Protocol, is_built_in, is_on_a_bit, most_procs, name_of, set_up
from shmcons.checker.system import MAX_FAULTS, MAX_PROCS
from shmcons.proofs import binary, cell
from shmcons.proofs.checks import ANY, Check, full, quick
from shmcons.proofs.monitor import Broadcast, Links
from shmcons.proofs.reduction import ValueAgreement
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


def choose_checks(
    parts: Sequence[str],
    protocol: Protocol | None,
    procs: int | None,
    kills: int = 0,
    restarts: int | None = None,
    only_quick: bool = False,
) -> list[Check]:
    kills = whole("kills", kills, 0, MAX_FAULTS)
    if parts and protocol is not None:
        raise ValueError("name some parts or a protocol, not both")
    if protocol is not None and not is_built_in(protocol):
        counts = [min(2, most_procs(protocol)) if procs is None else whole("procs", procs, 1, MAX_PROCS)]
        if is_on_a_bit(set_up(protocol, counts[0])) and procs is None and not only_quick:
            counts += [3] * (most_procs(protocol) >= 3)
        restarts = whole("restarts", restarts or 0, 0, MAX_FAULTS)
        return [Check(name_of(protocol), count, "whole", protocol, kills, restarts) for count in counts]
    if restarts is not None:  # kills need no search of their own there: a victim never moves again
        raise ValueError("restarts can be set only for your own protocol; each built-in check has its own")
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
        raise ValueError(f"no such check has {procs} processes; the quick ones have 2, and the others 2 or 3")
    return chosen
