"""The witness rule (Lemma 18): whatever the votes, no two outputs are witnesses for opposite bits."""

from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from itertools import chain, permutations

from shmcons.checker.graph import call
from shmcons.checker.system import Role, Standing, System
from shmcons.proofs.scenario import Scenario, observer, small_constants
from shmcons.protocols.binary.aumann_bender.counting import Counting
from shmcons.protocols.binary.aumann_bender.exit_stage import ExitStage
from shmcons.protocols.binary.cells import ONE, UNDECIDED, ZERO
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port

Cell = tuple[int, int]  # level, index
Script = tuple[Cell, ...]


class Count:
    """A counting butterfly over split votes, and the exit stage that reads it."""

    def __init__(self, procs: int, **sizes: int) -> None:
        self.layout = Layout()
        votes = self.layout.add("C", 2)
        self.counting = Counting(self.layout, small_constants(vote_cells=2, **sizes), votes.start)
        self.exit_stage = ExitStage(procs, self.layout, self.counting.outputs, self.counting.inputs.count)
        self.words = (ZERO, ONE) + (0,) * (self.layout.words - votes.stop)
        # A probe draws its output, so we keep a seed that draws each.
        width = self.counting.wiring.width
        self.seeds = list({Port(bytearray(), seed).below(width): seed for seed in range(64 * width)}.values())

    def fill(self, port: Port, script: Script, seat: int) -> Hashable:
        self.counting.fill(port, *script[0], seat)
        return call(self.fill, script[1:], seat) if script[1:] else None

    def cone(self, level: int, index: int) -> list[Cell]:
        """The cells above the inputs that feed this one, and then itself."""
        if level == 1:
            return [(level, index)]
        wiring = self.counting.wiring
        first, stride = wiring.first_predecessor(level, index), wiring.stride[level]
        below = [self.cone(level - 1, first + digit * stride) for digit in range(wiring.fan_in[level])]
        return [*chain(*below), (level, index)]

    def scenario(self, scripts: Sequence[Iterable[Script]]) -> Scenario:
        """Each output must have one writer. It then stays valid, so a state shows every witness so far."""

        @lru_cache(maxsize=1)
        def witnesses(standing: Standing) -> set[int]:
            return {self.exit_stage.probe(observer(standing, seed), 0) for seed in self.seeds} - {UNDECIDED}

        def judge(standing: Standing) -> str | None:
            return "there are witnesses for both 0 and 1" if len(witnesses(standing)) > 1 else None

        seats = [
            [Role(call(self.fill, script, seat), f"fills the cells {list(script)}") for script in choices]
            for seat, choices in enumerate(scripts)
        ]
        sometimes = {
            "0 has a witness": lambda standing: 0 in witnesses(standing),
            "1 has a witness": lambda standing: 1 in witnesses(standing),
        }
        return Scenario(System(seats, self.words), self.layout.regions, judge, sometimes)


def contended(procs: int, any_order: bool) -> Scenario:
    """Two inputs and two outputs. Two processes contend for both inputs; of three, two contend for one."""
    inputs = [(0, 0), (0, 1)]
    if procs == 2:
        shares = [[*inputs, (1, 0)], [*inputs, (1, 1)]]
    else:
        shares = [[inputs[0], (1, 0)], [inputs[1], (1, 1)], [inputs[0]]]
    scripts = [list(permutations(share)) if any_order else [tuple(share)] for share in shares]
    return Count(procs, counting_cells=2).scenario(scripts)


def wide(procs: int, cells: int, inputs_per_cell: int = 1) -> Scenario:
    """Each process fills its own share of the inputs, and then its way to an output."""
    count = Count(procs, counting_cells=cells, counting_inputs=inputs_per_cell)
    inputs, wiring = count.counting.inputs.count, count.counting.wiring
    scripts = []
    for seat in range(procs):
        share = [(0, index) for index in range(inputs) if index * procs // inputs == seat]
        scripts.append([(*share, *count.cone(wiring.depth, seat * wiring.width // procs))])
    return count.scenario(scripts)


def straddling(procs: int) -> Scenario:
    """One sum can outlast all the fills, and the other falls midway, so the two may share no input."""
    inputs = [(0, index) for index in range(4)]
    scripts: list[list[Script]] = [[(*inputs[:2], (1, 0), *inputs[2:])], [((1, 1),)]]
    return Count(procs, counting_cells=2, counting_inputs=2).scenario(scripts)
