"""Describes a cell, a lease or a `once` and its holders, for `inspect` and for a wait that has timed out."""

from collections.abc import Mapping
from typing import Any

from shmcons.blocks.block import Block
from shmcons.blocks.seats import is_held
from shmcons.handles.cell.native import monotonic_ns
from shmcons.handles.cell.plan import CELL, LEASE, ONCE, plan_of
from shmcons.handles.cell.store import Slot
from shmcons.handles.lease.liveness import is_alive
from shmcons.handles.lease.process import STOPPED, own_identity, state_of
from shmcons.handles.lease.record import STOPPED_COMMAND, Holder, last_heartbeat, read_details, read_record
from shmcons.handles.lease.results import read_result
from shmcons.handles.values import decode

KINDS = CELL, LEASE, ONCE

_MOST_NAMED = 4  # holders, in a message


def describe(block: Block) -> dict[str, Any]:
    """Plain data, except that `value` is the user's own. `summary` is one line, which shows no value."""
    plan = plan_of(block)
    slots = [Slot(block, plan, number) for number in range(plan.slots)]
    seats = plan.slots * plan.protocol.seats
    has_any = is_held(block, 0, seats)
    found: dict[str, Any] = {
        "held_seats": [seat for seat in range(seats) if has_any and is_held(block, seat)]
    }
    if plan.kind == CELL:
        writes, data = slots[0].read()
        value = decode(data if writes else plan.default)
        return {**found, "summary": f"version {writes:,}", "cell_version": writes, "value": value}
    if plan.kind == ONCE and (result := read_result(slots[0])[1]) is not None:
        return {**found, "summary": "done", "holder": None, "done": True, "value": decode(result)}
    holders, tokens = [], []
    for slot in slots:
        _, record = read_record(slot)
        if isinstance(record, Holder):
            tokens.append(record.token)
            if is_alive(slot, record):
                holders.append(_holder(slot, record))
    holder = holders[0] if holders else None
    found |= {"holder": holder, "last_token": max(tokens, default=None)}
    if plan.kind == ONCE:
        return {**found, "summary": f"running in {_summary(holder)}" if holder else "not done", "done": False}
    if plan.slots > 1:
        summary = f"{len(holders):,} of {plan.slots:,} slots held"
    else:
        summary = f"held by {_summary(holder)}" if holder else "free"
    return {**found, "summary": summary, "holders": holders}


def still_held(name: str, holders: Mapping[Holder, Slot], waited: float) -> str:
    """Why a wait has failed. Of many holders it names a few, the stopped ones first."""
    found = sorted(
        (_condition(slot, holder) for holder, slot in holders.items()), key=lambda each: each[2] != STOPPED
    )
    named, others = found[:_MOST_NAMED], len(found) - _MOST_NAMED
    pids = list(dict.fromkeys(str(pid) for pid, _, _ in named))
    text = f"{name!r} is still held"
    text += f" by pid{'s' * (len(pids) > 1)} {', '.join(pids)}" if pids else ""
    text += f" and {others:,} more" if others > 0 else ""
    text += f" after {waited:g} s" if waited else ""
    for pid, seconds, state in named:
        facts = [f"has held it for {seconds:,.1f} s"] if seconds is not None else []
        facts += [f"is {state}"] if state else []
        text += f"; pid {pid} {' and '.join(facts)}" if facts else ""
    return text


def _condition(slot: Slot, holder: Holder) -> tuple[int, float | None, str | None]:
    """Its pid, the seconds that it has held, and its state. What we cannot see from here is None."""
    if (details := read_details(slot, holder)) is None:
        return holder.pid, None, None
    seconds = max(0, monotonic_ns() - details.since) / 1e9 if holder.clock == own_identity().clock else None
    return holder.pid, seconds, STOPPED if details.role == STOPPED_COMMAND else state_of(holder.pid, details)


def _holder(slot: Slot, holder: Holder) -> dict[str, Any]:
    """`last_beat` is in seconds ago. It is None if the holder has no heartbeats, or another clock."""
    comparable = holder.patience and holder.clock == own_identity().clock
    beat = last_heartbeat(slot, holder)
    age = max(0, monotonic_ns() - beat) / 1e9 if comparable else None
    return {"pid": holder.pid, "token": holder.token, "last_beat": age, "slot": slot.number}


def _summary(holder: dict[str, Any]) -> str:
    beat = "" if holder["last_beat"] is None else f", last beat {holder['last_beat']:.1f} s ago"
    return f"pid {holder['pid']}, token {holder['token']}{beat}"
