"""Sequential consistency: a cell is a register, and each access reaches it at once."""

from functools import partial

from shmcons.checker.graph import Node
from shmcons.checker.models.base import Buffer, Effect, MemoryModel, Offer
from shmcons.checker.requests import ATOMIC, FENCE, LOAD, STORE


class SequentialConsistency(MemoryModel):
    def take_privately(self, node: Node, buffer: Buffer) -> Effect | None:
        return Effect((FENCE, None, node.request.order)) if node.kind == FENCE else None

    def offers(self, seat: int, node: Node, buffer: Buffer) -> list[Offer]:
        if node.kind == STORE:
            return [Offer(None, partial(store, node))]
        if node.kind == LOAD:
            return [Offer(node.operand, partial(load, node, buffer))]
        return [Offer(node.operand, partial(update, node))] if node.kind == ATOMIC else []


def load(node: Node, buffer: Buffer, word: int) -> list[Effect]:
    return [Effect((LOAD, node.operand, word), buffer, reply=word)]


def update(node: Node, old: int) -> list[Effect]:
    write = node.operand, node.value.apply(old)
    return [Effect((ATOMIC, node.operand, (node.value, old)), reply=old, writes=write)]


def store(node: Node, _: None) -> list[Effect]:
    return [Effect((STORE, node.operand, node.value), writes=(node.operand, node.value))]
