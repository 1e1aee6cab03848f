"""A schedule that is some gates, and a plain schedule for the processes that they do not hold."""

from collections.abc import Sequence

from shmcons.sim.gates.gate import Gate
from shmcons.sim.gates.runner import GateRunner
from shmcons.sim.pickers import LastWoken
from shmcons.sim.scheduler import Scheduler
from shmcons.sim.schedules import Blind, Lockstep


class OneAtATime(Blind):
    picks = LastWoken


class Gated(Blind):
    picks = GateRunner

    def __init__(self, gates: Sequence[Gate], base: Scheduler | None = None) -> None:
        self.gates = gates
        self.base = base or (OneAtATime() if any(gate.one_at_a_time for gate in gates) else Lockstep())
