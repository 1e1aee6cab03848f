"""Describes an agreement's block, for `inspect`. Callers may be changing it meanwhile."""

from collections import Counter
from typing import Any, NamedTuple

from shmcons.blocks.block import Block
from shmcons.handles.agreement.plan import plan_of
from shmcons.handles.values import decode
from shmcons.registers.port import Port


class Settled(NamedTuple):
    slot: int
    seat: int
    value: Any


class Progress(NamedTuple):
    instance: int | None
    """Which digit of the winning seat this stage helps to decide; None outside the instances."""
    stage: str
    written: int
    registers: int


def describe(block: Block) -> dict[str, Any]:
    reduction, port = plan_of(block).reduction, Port(block.registers)
    decisions = []
    for slot in range(reduction.slots):
        if word := port.load(reduction.decided + slot):
            seat = reduction.outcomes.seat_in(word)
            decisions.append(Settled(slot, seat, decode(reduction.value_of(port, seat, slot))))
    return {"decisions": decisions}


def progress(block: Block, slot: int) -> list[Progress]:
    """How many of each stage's registers are not zero. Instances that nobody has entered are left out."""
    plan, port = plan_of(block), Port(block.registers)
    reduction, procs = plan.reduction, plan.binary.procs

    def written(*addresses: int) -> int:
        return sum(port.load(address) != 0 for address in addresses)

    published = sum(reduction.has_published(port, seat, slot) for seat in range(procs))
    shortcut = written(reduction.latest + slot, reduction.door + slot, reduction.first + slot)
    rows = [
        Progress(None, "published", published, procs),
        Progress(None, "shortcut", shortcut, 3),
        Progress(None, "contested", written(reduction.contested + slot), 1),
    ]
    for place in range(reduction.digits):
        origin = plan.layout.regions[-1].start + (slot * reduction.digits + place) * plan.binary.words
        used, sizes = Counter[str](), Counter[str]()
        for region in plan.binary.regions:
            used[region.stage] += written(*range(origin + region.start, origin + region.stop))
            sizes[region.stage] += region.size
        if used.total():
            rows += [Progress(place, stage, used[stage], sizes[stage]) for stage in sizes]
    return [*rows, Progress(None, "decided", written(reduction.decided + slot), 1)]
