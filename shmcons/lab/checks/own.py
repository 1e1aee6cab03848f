"""A user's own protocol, whole."""

from shmcons.checker.system import System
from shmcons.errors import IncompleteError
from shmcons.lab.checks.race import proposers
from shmcons.lab.checks.scenario import Scenario, consensus, has_returned
from shmcons.measures.attempts import checked_decision
from shmcons.protocols.binary.constants import Constants
from shmcons.protocols.binary.registry import build
from shmcons.registers.port import Port


def own_protocol(procs: int, name: str, restarts: int) -> Scenario:
    instance = build(name, procs, Constants())

    def propose(port: Port, bit: int, seat: int) -> int | None:
        try:
            return checked_decision(instance.propose(port, bit, seat))
        except IncompleteError:  # how a protocol says that it has reached its own bound
            return None

    system = System(proposers(procs, propose), (0,) * instance.words, restarts=restarts)
    return Scenario(
        system, instance.regions, consensus, {f"{bit} is decided": has_returned(bit) for bit in (0, 1)}
    )
