"""The loop that Figs. 1, 3, 6 and 8 share: read the clock, do the phase's work, update the clock."""

from shmcons.protocols.binary.aumann_bender.aimed_clock import AimedClock
from shmcons.protocols.binary.aumann_bender.clock import Clock
from shmcons.protocols.binary.aumann_bender.exit_stage import ExitStage
from shmcons.protocols.binary.aumann_bender.folded_clock import FoldedClock
from shmcons.protocols.binary.cells import OVER_BUDGET, UNDECIDED
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port


class Procedure:
    def __init__(self, layout: Layout, stage: str, phases: int, constants: dict[str, int]) -> None:
        kind = FoldedClock if constants["folded_clock"] else AimedClock if constants["aimed_clock"] else Clock
        self.clock = kind(layout, stage, phases, constants)

    def run(self, port: Port, exit_stage: ExitStage, bit: int, seat: int, deadline: int) -> int:
        """UNDECIDED after the last phase, OVER_BUDGET at step `deadline`, or a bit that a probe found."""
        cursor = 0
        while port.steps < deadline:
            decision = exit_stage.probe(port, seat)  # lets a late arrival leave after a few steps
            if decision != UNDECIDED:
                return decision
            cursor = self.clock.read(port, cursor)
            phase = cursor // self.clock.ticks_per_phase
            if phase >= self.clock.phases:
                return UNDECIDED
            memo = self.enter(port, phase, bit)
            while cursor < (phase + 1) * self.clock.ticks_per_phase and port.steps < deadline:
                self.work(port, phase, memo, seat)
                self.clock.update(port, cursor)
                cursor = self.clock.read(port, cursor)
        return OVER_BUDGET

    def enter(self, port: Port, phase: int, bit: int) -> int:
        """What the process keeps in mind through this phase."""
        return 0

    def work(self, port: Port, phase: int, memo: int, seat: int) -> int:
        """One round of the phase."""
        raise NotImplementedError


def work(procedure: Procedure, port: Port, phase: int, memo: int, seat: int) -> None:
    """One round of a phase, without the clock, for interpreted code such as the checks."""
    procedure.work(port, phase, memo, seat)
