"""The witness rule (Lemma 18): whatever the votes, no two outputs are witnesses for opposite bits."""

from collections.abc import Sequence
from itertools import chain, permutations

from shmcons.algorithms.base import Standing
from shmcons.algorithms.port import AlgorithmPort
from shmcons.harnesses.common import Part, observer, small_constants
from shmcons.protocols.binary.aumann_bender.counting import Counting
from shmcons.protocols.binary.aumann_bender.exit_stage import ExitStage
from shmcons.protocols.binary.cells import ONE, UNDECIDED, ZERO
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port

CountingCell = tuple[int, int]  # level, index
Script = tuple[CountingCell, ...]


class Count(Part):
    """A counting butterfly over split votes, and the exit stage that reads it.

    Each output must have one writer. It then stays valid, so a state shows every witness so far.
    """

    scripts: Sequence[Sequence[Script]]
    """For each seat: the cells that it fills, in each order that it may choose."""

    def __init__(self, procs: int, layout: Layout, **sizes: int) -> None:
        votes = layout.add("C", 2, initial=(ZERO, ONE))
        self.counting = Counting(layout, small_constants(vote_cells=2, **sizes), votes.start)
        self.exit_stage = ExitStage(procs, layout, self.counting.outputs, self.counting.inputs.count)
        # A probe draws its output, so we keep a seed that draws each.
        width = self.counting.wiring.width
        self.seeds = list({Port(bytearray(), seed).below(width): seed for seed in range(64 * width)}.values())
        self.sometimes = {
            "0 has a witness": lambda standing: 0 in self.witnesses(standing),
            "1 has a witness": lambda standing: 1 in self.witnesses(standing),
        }

    def process(self, port: AlgorithmPort, seat: int) -> None:
        for level, index in self.scripts[seat][port.below(len(self.scripts[seat]))]:
            self.counting.fill(port.raw, level, index, seat)

    def witnesses(self, standing: Standing) -> set[int]:
        return {self.exit_stage.probe(observer(standing, seed), 0) for seed in self.seeds} - {UNDECIDED}

    def judge(self, standing: Standing) -> str | None:
        return "there are witnesses for both 0 and 1" if len(self.witnesses(standing)) > 1 else None


class Contended(Count):
    """Two inputs and two outputs. Two processes contend for both inputs; of three, two contend for one."""

    def __init__(self, procs: int, layout: Layout, any_order: bool) -> None:
        super().__init__(procs, layout, counting_cells=2)
        inputs = [(0, 0), (0, 1)]
        if procs == 2:
            shares = [[*inputs, (1, 0)], [*inputs, (1, 1)]]
        else:
            shares = [[inputs[0], (1, 0)], [inputs[1], (1, 1)], [inputs[0]]]
        self.scripts = [list(permutations(share)) if any_order else [tuple(share)] for share in shares]


class Wide(Count):
    """Each process fills its own share of the inputs, and then its way to an output."""

    def __init__(self, procs: int, layout: Layout, cells: int, inputs_per_cell: int = 1) -> None:
        super().__init__(procs, layout, counting_cells=cells, counting_inputs=inputs_per_cell)
        self.scripts = [[self.script(procs, seat)] for seat in range(procs)]

    def script(self, procs: int, seat: int) -> Script:
        inputs, wiring = self.counting.inputs.count, self.counting.wiring
        share = [(0, index) for index in range(inputs) if index * procs // inputs == seat]
        return *share, *self.cone(wiring.depth, seat * wiring.width // procs)

    def cone(self, level: int, index: int) -> list[CountingCell]:
        """The cells above the inputs that feed this one, and then itself."""
        if level == 1:
            return [(level, index)]
        wiring = self.counting.wiring
        first, stride = wiring.first_predecessor(level, index), wiring.stride[level]
        below = [self.cone(level - 1, first + digit * stride) for digit in range(wiring.fan_in[level])]
        return [*chain(*below), (level, index)]


class Straddling(Count):
    """One sum can outlast all the fills, and the other falls midway, so the two may share no input."""

    def __init__(self, procs: int, layout: Layout) -> None:
        super().__init__(procs, layout, counting_cells=2, counting_inputs=2)
        inputs = [(0, index) for index in range(4)]
        self.scripts = [[(*inputs[:2], (1, 0), *inputs[2:])], [((1, 1),)]]
