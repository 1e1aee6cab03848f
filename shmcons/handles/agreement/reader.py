"""Answers a call that comes after the decision: checks the proposal, and reads the decision.

Most calls are late and run with cold caches, where each Python frame costs more than the loads do. So this is
compiled. It never stores or shifts its port, so threads can share one.
"""

from shmcons.arguments import whole
from shmcons.handles.agreement.decision import Decision
from shmcons.handles.agreement.plan import Plan
from shmcons.handles.values import decode, encode
from shmcons.registers.port import Port

_new_tuple = tuple.__new__  # Decision() itself is a Python frame


class Reader:
    def __init__(self, registers: memoryview, plan: Plan) -> None:
        self.port = Port(registers)
        self.outcomes = plan.reduction.outcomes
        self.slots = plan.slots
        self.max_bytes = plan.max_bytes

    def answer(self, value: object, slot: int) -> Decision | None:
        """As `peek`, but a value that could not be proposed is refused, however late it comes."""
        encode(value, self.max_bytes)
        return self.peek(slot)

    def peek(self, slot: int) -> Decision | None:
        decided = self.outcomes.peek(self.port, admit_slot(slot, self.slots))
        return None if decided is None else _new_tuple(Decision, (decode(decided), False))


def admit_slot(slot: int, slots: int) -> int:
    if type(slot) is int and 0 <= slot < slots:
        return slot
    return whole("slot", slot, 0, slots - 1)
