"""A monitor's block: checking it, taking a seat in it, replacing it, and looking at it from outside."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from shmcons.blocks.block import Block
from shmcons.blocks.named import open_named, require
from shmcons.blocks.seats import Claim, is_closing, is_held
from shmcons.errors import BlockError, SeatError
from shmcons.handles.unpatched import time
from shmcons.protocols.timeliness.observer import Observer
from shmcons.protocols.timeliness.plan import MonitorPlan
from shmcons.protocols.timeliness.settings import CHOSEN, plan_of, recorded_plan
from shmcons.registers.port import Port

_TRIES, _PAUSE = 1000, 0.001  # replacing a block takes microseconds, unless its replacer is stopped


def now() -> int:
    return time.monotonic_ns() // 1000


def checked_plan(block: Block) -> MonitorPlan:
    """The plan that the block's creator had, whatever this release's sizes are."""
    header = block.header
    require(header.name, header.settings, {"kind": "monitor"})
    plan = recorded_plan(header.settings)
    if plan is None or plan.words != header.words:
        raise BlockError(f"block {header.name!r} has settings that this release cannot run; upgrade shmcons")
    return plan


def take_seat(
    name: str, wanted: dict[str, Any], seat: int | None, start: Callable[[Block, Claim, int], None]
) -> None:
    """Take a seat in the group of this name, and `start` there. If anything raises, the seat is free again.

    A block with other settings and no member gives way to a new one. Its replacer holds every seat while it
    takes the name away, and a joiner looks at the name once it has its seat. So nobody joins the old one.
    """
    seats = range(wanted["procs"]) if seat is None else [seat]
    for _ in range(_TRIES):
        block = open_named(name, lambda: (wanted, plan_of(wanted).words))
        procs, claim = checked_plan(block).procs, Claim(block)
        try:
            if contradiction := _contradiction(name, block.header.settings, wanted):
                if claim.take_all():
                    block.remove()
                elif _has_members(block, range(procs)):
                    raise BlockError(f"{contradiction}; settings can change once all its members have left")
            elif (taken := claim.take(seats)) is not None:
                if block.has_name():
                    return start(block, claim, taken)
            elif _has_members(block, seats):
                which = f"all {procs} seats are" if seat is None else f"seat {seat} is"
                raise SeatError(f"{which} held in monitor {name!r}; a stopped process keeps its seat")
            claim.release()
        except BaseException:
            claim.release()
            raise
        time.sleep(_PAUSE)
    raise SeatError(f"a process that is giving monitor {name!r} new settings has stopped; resume or kill it")


def describe(block: Block) -> dict[str, Any]:
    """A monitor block's state, for one who holds no seat. Only members notice a crash, so none means none."""
    plan = checked_plan(block)
    if not any(is_held(block, seat) for seat in range(plan.procs)):
        return {"leader": None, "live": []}
    observer = Observer(Port(block.registers), plan, now)
    return {"leader": observer.leader(now()), "live": sorted(observer.live(now()))}


def _contradiction(name: str, found: Mapping[str, Any], wanted: Mapping[str, Any]) -> str | None:
    for key in CHOSEN:
        if found[key] != wanted[key]:
            return f"block {name!r} has {key}={found[key]!r}, not {key}={wanted[key]!r}"
    return None


def _has_members(block: Block, seats: Sequence[int]) -> bool:
    return any(is_held(block, seat) for seat in seats) and not is_closing(block) and block.has_name()
