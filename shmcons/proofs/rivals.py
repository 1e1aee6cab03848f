"""The conciliator and lean consensus, and their hand-over to the race."""

from collections.abc import Callable, Hashable

from shmcons.checker.system import System
from shmcons.proofs.race import BoundedRace, HandOver, proposers
from shmcons.proofs.scenario import EACH_BIT_WINS, Scenario, consensus
from shmcons.protocols.binary.conciliator import Conciliator
from shmcons.protocols.binary.lean import Lean
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port, Proposer


def conciliator(procs: int, rounds: int, restarts: float, race_rounds: int = 0) -> Scenario:
    # Its first argument sets only the odds of a write. At 1, a process writes on its first or second look.
    return before_the_race(
        procs, restarts, race_rounds, lambda layout, backup: Conciliator(1, layout, rounds, backup)
    )


def lean(procs: int, rounds: int, restarts: float, race_rounds: int = 0) -> Scenario:
    return before_the_race(procs, restarts, race_rounds, lambda layout, backup: Lean(layout, rounds, backup))


def before_the_race(
    procs: int, restarts: float, race_rounds: int, lay_out: Callable[[Layout, Proposer], Proposer]
) -> Scenario:
    layout = Layout()
    hand_over = HandOver(BoundedRace(procs, layout, race_rounds) if race_rounds else None)
    protocol = lay_out(layout, hand_over.backup)

    def propose(port: Port, bit: int, seat: int) -> Hashable:
        return hand_over.follow(protocol.propose(port, bit, seat), seat)

    system = System(proposers(procs, propose), (0,) * layout.words, restarts=restarts)
    sometimes = {**EACH_BIT_WINS, "the race is entered": hand_over.happened}
    return Scenario(system, layout.regions, consensus, sometimes)
