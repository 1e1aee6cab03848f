"""Agreement on values as an algorithm, which can be searched, simulated and run like any other."""

from collections.abc import Hashable, Sequence
from copy import copy
from dataclasses import dataclass

from shmcons.algorithms.agreement import find_disagreement
from shmcons.algorithms.base import Judged, Standing
from shmcons.algorithms.port import AlgorithmPort
from shmcons.algorithms.setup import FAULTS
from shmcons.errors import ViolationError
from shmcons.harnesses.common import UNSEEN, observer
from shmcons.protocols.binary.cells import ZERO
from shmcons.protocols.binary.constants import Constants
from shmcons.protocols.binary.registry import build, with_values
from shmcons.protocols.values.reduction import Instances, Reduction
from shmcons.registers.layout import Layout
from shmcons.registers.port import Port


@dataclass(frozen=True)
class Reply:
    value: bytes
    won: bool

    def __repr__(self) -> str:
        return f"{self.value!r}{', and has won' * self.won}"


class ValueAgreement(Judged):
    """A seat's first holder proposes its number in `length` bytes, and its successors propose another value.

    With no `protocol`, an instance of `values` is one compare-and-swap, which is all that consensus promises.
    """

    survives, atomics, minimised = FAULTS, True, True

    def __init__(
        self,
        procs: int,
        layout: Layout,
        length: int = 4,
        peeks: bool = False,
        protocol: str | None = None,
        values: int = 2,
    ) -> None:
        self.procs, self.length, self.peeks = procs, length, peeks
        binary = (
            None if protocol is None else build(protocol, procs, with_values(protocol, Constants(), procs))
        )
        self.binary = binary
        words, propose, values = (
            (binary.words, binary.propose, binary.values) if binary else (1, _unused, values)
        )
        self.reduction = Reduction(
            procs, layout, length, lambda count: Instances(layout, count, words, propose), values=values
        )
        self.instances = range(layout.words - words * self.reduction.digits, layout.words)
        if binary:
            self.max_steps = min(self.max_steps + self.reduction.digits * binary.max_steps, 1 << 62)
        self.sometimes = {
            "the shortcut decides": lambda standing: (
                self._winners(standing) and not self._contested(standing)
            ),
            "the last seat wins in the instances": lambda standing: (
                self.value(procs - 1, False) in self._winners(standing) and self._contested(standing)
            ),
            "a successor wins": lambda standing: self.value(0, True) in self._winners(standing),
        }

    def value(self, seat: int, successor: bool) -> bytes:
        letters = bytes([ord("A" if successor else "a") + seat % 26]) + str(seat // 26 or "").encode()
        return letters.ljust(self.length, letters[:1])

    def inputs(self, seat: int, successor: bool) -> Sequence[Hashable]:
        return [self.value(seat, successor), *[None] * self.peeks]

    def describe_input(self, input: Hashable) -> str:
        return "peeks" if input is None else f"proposes {input!r}"

    def process(self, port: AlgorithmPort, seat: int) -> Reply | None:
        if port.input is None:
            value = self.reduction.peek(port.raw)
            return None if value is None else Reply(value, False)

        def compare_and_swap(raw: Port, instance: int, digit: int, seat: int) -> int:
            return (port.compare_and_swap(self.instances[instance], 0, ZERO + digit) or ZERO + digit) - ZERO

        reduction = copy(self.reduction)
        if self.binary is None:
            reduction.propose_digit = compare_and_swap
        reply = Reply(*reduction.propose(port.raw, port.input, seat))
        if reply.won and reply.value != port.input:
            raise ViolationError("a call has won, and another's value was decided")
        return reply

    def judge(self, standing: Standing) -> str | None:
        replies = _replies(standing)
        values = [reply.value for reply in replies]
        if reason := find_disagreement(values, standing.inputs):
            return reason
        if sum(reply.won for reply in replies) > 1:
            return "two calls have won"
        if not values:
            return None
        seen = self.reduction.peek(observer(standing))
        return UNSEEN if seen is None else find_disagreement([*values, seen], standing.inputs)

    def _winners(self, standing: Standing) -> list[bytes]:
        return [reply.value for reply in _replies(standing) if reply.won]

    def _contested(self, standing: Standing) -> bool:
        return all(standing.words[address] for address in self.instances)


def _unused(port: Port, bit: int, seat: int) -> int:
    raise NotImplementedError("each process brings its own compare-and-swap")


def _replies(standing: Standing) -> list[Reply]:
    return [reply for reply in (*standing.earlier, *standing.results) if isinstance(reply, Reply)]
