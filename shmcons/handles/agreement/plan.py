"""An agreement block's settings, and the registers that follow from them (docs/formats.md)."""

import json
from functools import lru_cache
from typing import Any, NamedTuple

from shmcons.arguments import MAX_PROCS, whole
from shmcons.blocks.block import Block
from shmcons.blocks.header import encode_settings
from shmcons.blocks.named import require
from shmcons.errors import BlockError
from shmcons.handles.values import TAG_BYTES
from shmcons.protocols.binary.constants import Constants
from shmcons.protocols.binary.registry import Instance, build, check_built_in, rebuild, with_values
from shmcons.protocols.values.reduction import Instances, Reduction
from shmcons.registers.layout import Layout

KIND = "agreement"
DEFAULTS = {"procs": 64, "slots": 1, "max_bytes": 4096}
GOSSIP_FROM = 100  # seats; with fewer, the conciliator ends a contest of them all sooner (docs/evidence.md)
MAX_BLOCK_BYTES = 1 << 32  # every page is reserved at creation, so a slip of the finger must not take all RAM


class Plan(NamedTuple):
    settings: dict[str, Any]
    slots: int
    max_bytes: int
    binary: Instance
    reduction: Reduction
    layout: Layout


def wanted_settings(
    procs: int | None, slots: int | None, max_bytes: int | None, protocol: str | None
) -> dict[str, Any]:
    """Those of a caller's settings that are not None, checked."""
    wanted: dict[str, Any] = {}
    if procs is not None:
        wanted["procs"] = whole("procs", procs, 1, MAX_PROCS)
    if slots is not None:
        wanted["slots"] = whole("slots", slots, 1)
    if max_bytes is not None:
        wanted["max_bytes"] = whole("max_bytes", max_bytes, 1)
    if protocol is not None:
        wanted["protocol"] = check_built_in(protocol)
    return wanted


def new_plan(wanted: dict[str, Any]) -> Plan:
    """The plan of a block yet to be made, with this release's defaults and constants."""
    shape = DEFAULTS | wanted
    return _new_plan(**{"protocol": "conciliator" if shape["procs"] < GOSSIP_FROM else "gossip", **shape})


def plan_of(block: Block) -> Plan:
    """The plan that the block's creator had, whatever this release's defaults are."""
    header = block.header
    plan = _recorded_plan(header.settings_json)
    if plan is None or plan.layout.words != header.words:  # the compiled protocols check no address
        require(header.name, header.settings, {"kind": KIND})
        raise BlockError(f"block {header.name!r} has settings that this release cannot run; upgrade shmcons")
    return plan


@lru_cache(maxsize=64)
def _new_plan(procs: int, slots: int, max_bytes: int, protocol: str) -> Plan:
    plan = _plan(build(protocol, procs, with_values(protocol, Constants(), procs)), slots, max_bytes)
    # A block that its attachers would lay out differently must never get a name.
    recorded = _recorded_plan(encode_settings(plan.settings))
    if recorded is None or recorded.layout.regions != plan.layout.regions:
        raise BlockError(f"{protocol} for procs={procs} cannot be rebuilt from its own constants")
    return recorded


@lru_cache(maxsize=64)
def _recorded_plan(settings_json: bytes) -> Plan | None:
    settings = json.loads(settings_json)
    try:
        shape = wanted_settings(*(settings[key] for key in (*DEFAULTS, "protocol")))
        binary = rebuild(shape["protocol"], shape["procs"], settings["constants"])
        plan = _plan(binary, shape["slots"], shape["max_bytes"])
    except (KeyError, TypeError, ValueError):
        return None
    # `rebuild` has judged the constants. Of the rest, nothing is ignored or taken from a default.
    return plan if plan.settings == {**settings, "constants": plan.settings["constants"]} else None


def _plan(binary: Instance, slots: int, max_bytes: int) -> Plan:
    procs, layout = binary.procs, Layout()
    _limit(procs * slots * max_bytes)  # first, so that every address fits a C long
    reduction = Reduction(
        procs,
        layout,
        TAG_BYTES + max_bytes,
        lambda count: Instances(layout, count, binary.words, binary.propose),
        slots,
        binary.values,
    )
    _limit(8 * layout.words)
    shape = {"procs": procs, "slots": slots, "max_bytes": max_bytes, "protocol": binary.name}
    settings = {"kind": KIND, **shape, "constants": binary.constants}
    return Plan(settings, slots, max_bytes, binary, reduction, layout)


def _limit(size: int) -> None:
    if size > MAX_BLOCK_BYTES:
        raise ValueError(
            f"these settings need at least {size:,} bytes, and the limit is {MAX_BLOCK_BYTES:,}; "
            "lower procs, slots or max_bytes"
        )
