"""Chooses the checks that a caller has asked for: a user's algorithm at some sizes, or built-in parts."""

from collections.abc import Sequence

from shmcons.algorithms.watchdog import watchdog
from shmcons.arguments import whole
from shmcons.catalogue.setups import Protocol, is_built_in, is_on_a_bit, most_procs, name_of, set_up
from shmcons.checker.system import MAX_FAULTS, MAX_PROCS
from shmcons.harnesses.checks import WHOLE, Check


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
        with watchdog():
            setup = set_up(protocol, counts[0])
        if is_on_a_bit(setup) and procs is None and not only_quick:
            counts += [3] * (most_procs(protocol) >= 3)
        restarts = whole("restarts", restarts or 0, 0, MAX_FAULTS)
        return [Check(name_of(protocol), count, WHOLE, protocol, kills, restarts) for count in counts]
    if restarts is not None:  # kills need no search of their own there: a victim never moves again
        raise ValueError("restarts can be set only for your own protocol; each built-in check has its own")
    from shmcons.harnesses.catalogue import built_in_checks  # which imports every protocol

    return built_in_checks(parts, protocol, procs, only_quick)
