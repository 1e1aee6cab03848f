"""What the block of a cell, a lease or a `once` holds, for one who only looks."""

from typing import Any

from shmcons.blocks.block import Block
from shmcons.blocks.seats import is_held
from shmcons.handles.cell.native import monotonic_ns
from shmcons.handles.cell.plan import CELL, LEASE, ONCE, plan_of
from shmcons.handles.cell.store import Slot
from shmcons.handles.lease.record import Holder, Result, last_beat, own_clock, read_record
from shmcons.handles.values import decode

KINDS = CELL, LEASE, ONCE


def describe(block: Block) -> dict[str, Any]:
    """Plain data, except that `value` is the user's own. `summary` is one line, which shows no value."""
    plan = plan_of(block)
    slots, seats = (
        [Slot(block, plan, number) for number in range(plan.slots)],
        plan.slots * plan.protocol.seats,
    )
    has_any = is_held(block, 0, seats)
    found: dict[str, Any] = {
        "held_seats": [seat for seat in range(seats) if has_any and is_held(block, seat)]
    }
    if plan.kind == CELL:
        writes, data = slots[0].read()
        value = decode(data if writes else plan.default)
        return {**found, "summary": f"version {writes:,}", "cell_version": writes, "value": value}
    holders, tokens = [], []
    for slot in slots:
        _, record = read_record(slot)
        if isinstance(record, Result):
            return {**found, "summary": "done", "holder": None, "done": True, "value": decode(record.data)}
        if record:
            tokens.append(record.token)
            if is_held(block, record.presence):
                holders.append(_holder(slot, record))
    holder = holders[0] if holders else None
    found |= {"holder": holder, "last_token": max(tokens, default=None)}
    if plan.kind == ONCE:
        return {**found, "summary": f"running in {_line(holder)}" if holder else "not done", "done": False}
    if plan.slots > 1:
        summary = f"{len(holders):,} of {plan.slots:,} slots held"
    else:
        summary = f"held by {_line(holder)}" if holder else "free"
    return {**found, "summary": summary, "holders": holders}


def _holder(slot: Slot, holder: Holder) -> dict[str, Any]:
    """`last_beat` is in seconds ago. It is None if the holder does not beat, or has a clock of its own."""
    comparable = holder.patience and holder.clock == own_clock()
    beat = last_beat(slot, holder)
    age = max(0, monotonic_ns() - beat) / 1e9 if comparable else None
    return {"pid": holder.pid, "token": holder.token, "last_beat": age, "slot": slot.number}


def _line(holder: dict[str, Any]) -> str:
    beat = "" if holder["last_beat"] is None else f", last beat {holder['last_beat']:.1f} s ago"
    return f"pid {holder['pid']}, token {holder['token']}{beat}"
