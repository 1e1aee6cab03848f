"""The parts of Aumann and Bender's protocol that its safety rests on.

The clocks and coins only choose which of these steps happen, and when. Here a draw chooses instead.
"""

from collections.abc import Hashable, Sequence

from shmcons.algorithms.base import Standing
from shmcons.algorithms.port import AlgorithmPort
from shmcons.checker.callbacks import CallbackTap
from shmcons.harnesses.common import Part, Racing, observer, small_constants
from shmcons.harnesses.race import BeforeTheRace
from shmcons.protocols.binary.aumann_bender.alternate import Alternate
from shmcons.protocols.binary.aumann_bender.convergence import Convergence
from shmcons.protocols.binary.aumann_bender.counting import Counting
from shmcons.protocols.binary.aumann_bender.exit_stage import ExitStage
from shmcons.protocols.binary.aumann_bender.procedure import work
from shmcons.protocols.binary.aumann_bender.write_once import WriteOnceArray
from shmcons.protocols.binary.cells import EMPTY, UNDECIDED, ZERO
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port


class _Counted:
    """Passes each access on, and counts in `counter` the stores to one address."""

    def __init__(self, port: AlgorithmPort, address: int, counter: int) -> None:
        self.port, self.address, self.counter = port, address, counter
        self.load, self.fence, self.below = port.load, port.fence, port.below

    def store(self, address: int, word: int) -> None:
        if address == self.address:
            self.port.fetch_add(self.counter, 1)
        self.port.store(address, word)


class WriteOnce(Part):
    """Lemma 15. Each call writes +1 or -1, and then reads."""

    atomics = True

    def __init__(self, procs: int, layout: Layout) -> None:
        self.register = WriteOnceArray(layout, "W", 1)
        self.stores_of_third = layout.add("(stores of the third word)").start
        self.sometimes = {
            "+1 is read": lambda standing: self.is_read(1, standing),
            "-1 is read": lambda standing: self.is_read(-1, standing),
            "a register is read and then spoiled": lambda standing: (
                standing.returned and standing.words[self.register.start] not in standing.returned
            ),
        }

    def process(self, port: AlgorithmPort, seat: int) -> int | None:
        counted = _Counted(port, self.register.start + 2, self.stores_of_third)
        self.register.write(Port(tap=CallbackTap(counted), size=port.size), 0, 1 - 2 * port.below(2), seat)
        return self.register.read(port.raw, 0) or None

    def judge(self, standing: Standing) -> str | None:
        if len(standing.returned) > 1:
            return "two reads of a write-once register found different tags"
        if standing.words[self.stores_of_third] > 1:
            return "the third word of a write-once register was stored twice"
        return None

    def is_read(self, value: int, standing: Standing) -> bool:
        return any(isinstance(tag, int) and self.register.value_of(tag) == value for tag in standing.returned)


class Votes(Part):
    """Lemma 12, where every input is `bit`. A call does one round of any phase, with either coin."""

    def __init__(self, procs: int, layout: Layout, bit: int, phases: int) -> None:
        self.bit, self.phases = bit, phases
        constants = small_constants(
            coins=phases, vote_cells=2, vote_sample=2, vote_writes=1, counting_cells=2
        )
        self.convergence = Convergence(layout, constants, 0)
        self.counting = Counting(layout, constants, self.convergence.last_array)
        self.sometimes = {"a vote is counted": self.counted}

    def process(self, port: AlgorithmPort, seat: int) -> None:
        if seat == 0 and port.below(2):  # contention for an input is WriteOnce's to check
            self.counting.fill(port.raw, 0, 0, seat)
        elif phase := port.below(self.phases + 1):
            work(self.convergence, port.raw, phase, port.below(2), seat)
        else:
            work(self.convergence, port.raw, 0, self.bit, seat)

    def counted(self, standing: Standing) -> int:
        return self.counting.inputs.value_of(self.counting.inputs.read(observer(standing), 0))

    def judge(self, standing: Standing) -> str | None:
        bit, convergence = self.bit, self.convergence
        if set(standing.words[convergence.start : convergence.last_array + convergence.cells]) - {
            EMPTY,
            ZERO + bit,
        }:
            return f"validity is broken: every input is {bit}, and a vote is not"
        if (counted := self.counted(standing)) not in (0, 2 * bit - 1):
            return f"validity is broken: every input is {bit}, and a vote counts as {counted:+}"
        return None


class HandOver(BeforeTheRace):
    """Lemma 21. Calls write a witness for `bit` or a tie, probe, or take Alternate with the other bit."""

    def __init__(self, procs: int, layout: Layout, bit: int, race_rounds: int = 0) -> None:
        self.bit, self.outputs = bit, WriteOnceArray(layout, "W.out", 1)
        self.exit_stage = ExitStage(procs, layout, self.outputs, inputs=1)
        super().__init__(procs, layout, race_rounds)
        self.alternate = Alternate(self.exit_stage, self.backup)
        candidates = slice(self.exit_stage.candidates, self.exit_stage.candidates + procs)
        self.sometimes = {
            "one exits and another races": lambda standing: (
                bit in standing.returned and self.has_raced(standing)
            ),
            "the race starts against a candidate": lambda standing: (
                not standing.returned.isdisjoint([1 - bit, Racing(1 - bit)])
                and any(standing.words[candidates])
            ),
        }

    def inputs(self, seat: int, successor: bool) -> Sequence[Hashable]:
        return self.bit, None, 1 - self.bit

    def describe_input(self, input: Hashable) -> str:
        if input is None:
            return "writes a tie, or probes"
        return f"writes a witness for {input}" if input == self.bit else f"takes Alternate with {input}"

    def process(self, port: AlgorithmPort, seat: int) -> Hashable:
        if port.input == 1 - self.bit:
            return self.follow(port.raw, self.alternate.propose(port.raw, port.input, seat), seat)
        if port.input is None and port.below(2):
            decision = self.exit_stage.probe(port.raw, seat)
            return None if decision == UNDECIDED else decision
        self.outputs.write(port.raw, 0, 0 if port.input is None else 2 * self.bit - 1, seat)
        return None
