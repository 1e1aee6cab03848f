"""Checks the registers that show a binary decision to those who take no part."""

from collections.abc import Hashable, Sequence

from shmcons.algorithms.agreement import find_disagreement
from shmcons.algorithms.base import Judged, Standing
from shmcons.algorithms.port import AlgorithmPort
from shmcons.harnesses.common import EACH_BIT_WINS, UNSEEN, observer
from shmcons.protocols.binary.cells import ZERO
from shmcons.protocols.binary.observed import Decided
from shmcons.registers.layout import Layout


class ObservedConsensus(Judged):
    """The instance is one compare-and-swap, which is all that consensus promises."""

    atomics, minimised, sometimes = True, True, EACH_BIT_WINS

    def __init__(self, procs: int, layout: Layout) -> None:
        self.instance, self.observed = layout.add("INSTANCE", 1), Decided(procs, layout)

    def inputs(self, seat: int, successor: bool) -> Sequence[Hashable]:
        return 0, 1, None

    def describe_input(self, input: Hashable) -> str:
        return "peeks" if input is None else f"proposes {input}"

    def process(self, port: AlgorithmPort, seat: int) -> int | None:
        if port.input is None:
            return self.observed.peek(port.raw)
        proposal: int = ZERO + port.input
        decision = (port.compare_and_swap(self.instance[0], 0, proposal) or proposal) - ZERO
        self.observed.publish(port.raw, decision, seat)
        return decision

    def judge(self, standing: Standing) -> str | None:
        if standing.returned and self.observed.peek(observer(standing)) is None:
            return UNSEEN
        return find_disagreement(standing.returned, standing.inputs)
