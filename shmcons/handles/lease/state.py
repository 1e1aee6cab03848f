"""What the block of a cell, a lease or a `once` holds, for one who only looks."""

from typing import Any

from shmcons.blocks.block import Block
from shmcons.blocks.seats import is_held
from shmcons.handles.cell.native import monotonic_ns
from shmcons.handles.cell.plan import CELL, LEASE, ONCE, plan_of
from shmcons.handles.cell.store import View
from shmcons.handles.lease.record import Holder, Result, last_beat, own_clock, read_record
from shmcons.handles.values import decode

KINDS = CELL, LEASE, ONCE


def describe(block: Block) -> dict[str, Any]:
    """Plain data, except that `value` is the user's own. `summary` is one line, which shows no value."""
    view = View(block, plan_of(block))
    found: dict[str, Any] = {
        "held_seats": [seat for seat in range(view.protocol.seats) if is_held(block, seat)]
    }
    if view.plan.kind == CELL:
        writes, data = view.protocol.get(view.port)
        value = decode(data if writes else view.plan.default)
        return {**found, "summary": f"version {writes:,}", "cell_version": writes, "value": value}
    _, record = read_record(view)
    if isinstance(record, Result):
        return {**found, "summary": "done", "holder": None, "done": True, "value": decode(record.data)}
    holder = _holder(view, record) if record and is_held(block, record.presence) else None
    found |= {"holder": holder, "last_token": record.token if record else None}
    if view.plan.kind == ONCE:
        return {**found, "summary": f"running in {_line(holder)}" if holder else "not done", "done": False}
    return {**found, "summary": f"held by {_line(holder)}" if holder else "free"}


def _holder(view: View, holder: Holder) -> dict[str, Any]:
    """`last_beat` is in seconds ago. It is None if the holder does not beat, or has a clock of its own."""
    comparable = holder.patience and holder.clock == own_clock()
    beat = last_beat(view, holder)
    age = max(0, monotonic_ns() - beat) / 1e9 if comparable else None
    return {"pid": holder.pid, "token": holder.token, "last_beat": age}


def _line(holder: dict[str, Any]) -> str:
    beat = "" if holder["last_beat"] is None else f", last beat {holder['last_beat']:.1f} s ago"
    return f"pid {holder['pid']}, token {holder['token']}{beat}"
