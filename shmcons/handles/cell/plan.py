"""The settings of a block that holds a cell, and the registers that follow (docs/block-format.md)."""

import json
from functools import lru_cache
from typing import Any, NamedTuple

from shmcons.arguments import MAX_PROCS, whole
from shmcons.blocks.block import Block
from shmcons.blocks.header import encode_settings
from shmcons.blocks.named import open_named, require
from shmcons.errors import BlockError
from shmcons.handles.agreement.plan import MAX_BLOCK_BYTES
from shmcons.handles.values import TAG_BYTES
from shmcons.protocols.values.cell.protocol import CellProtocol
from shmcons.registers.layout import Layout

CELL, LEASE, ONCE = "cell", "lease", "once"

_HOLDER_BYTES = 64  # what a buffer needs for a lease's record
_DEFAULTS = {"procs": 64, "max_bytes": 4096}
_CONSTANTS = {"rounds": 128, "priorities": 1 << 32, "narrowest": 4}


class CellPlan(NamedTuple):
    kind: str
    procs: int
    max_bytes: int
    keepable: int
    """Seats below this may be kept between calls. `procs` more never are, so idle handles lock nobody out."""
    default: bytes
    protocol: CellProtocol
    layout: Layout
    signals: int
    """The address of a cell's BELL, or of a lease's BEAT."""


def open_block(
    name: str, kind: str, wanted: dict[str, Any], default: bytes = b"", create: bool = True
) -> tuple[Block, CellPlan]:
    """`default` goes into a new block, and is never held against an old one."""

    def blueprint() -> tuple[dict[str, Any], int]:
        settings = {"kind": kind, **_DEFAULTS, **wanted, "constants": _CONSTANTS}
        if kind == CELL:
            _check_default(default, settings["max_bytes"])
            settings["default"] = default.hex()
        return settings, _plan(encode_settings(settings)).layout.words

    block = open_named(name, blueprint if create else None)
    require(name, block.header.settings, {"kind": kind, **wanted})
    return block, plan_of(block)


def plan_of(block: Block) -> CellPlan:
    """The plan that the block's creator had, whatever this release's defaults are."""
    try:
        plan = _plan(block.header.settings_json)
    except (KeyError, TypeError, ValueError):
        plan = None
    if plan is None or plan.layout.words != block.header.words:  # the compiled protocol checks no address
        raise BlockError(
            f"block {block.header.name!r} has settings that this release cannot run; upgrade shmcons"
        )
    return plan


def _check_default(data: bytes, max_bytes: int) -> None:
    if len(data) - TAG_BYTES > max_bytes:
        raise ValueError(f"the default takes {len(data) - TAG_BYTES:,} bytes, and max_bytes is {max_bytes:,}")


@lru_cache(maxsize=64)
def _plan(settings_json: bytes) -> CellPlan:
    return _lay_out(**json.loads(settings_json))  # a setting that we do not know is a TypeError


def _lay_out(kind: str, procs: int, max_bytes: int, constants: dict[str, int], default: str = "") -> CellPlan:
    procs, max_bytes = whole("procs", procs, 1, MAX_PROCS), whole("max_bytes", max_bytes, 1)
    keepable = procs if kind == CELL else 0
    seats = keepable + procs
    room = TAG_BYTES + max_bytes if kind == CELL else max(2 * TAG_BYTES + max_bytes, _HOLDER_BYTES)
    size = seats * (8 * seats + 2 * room)
    if size > MAX_BLOCK_BYTES:  # first, so that every address fits a C long
        raise ValueError(
            f"these settings need at least {size:,} bytes, and the limit is {MAX_BLOCK_BYTES:,}; "
            "lower procs or max_bytes"
        )
    layout = Layout()
    checked = {key: whole(key, value, 1, 1 << 32) for key, value in constants.items()}
    protocol = CellProtocol(seats, layout, room, **checked)
    signals = layout.add("BELL") if kind == CELL else layout.add("BEAT", seats)
    return CellPlan(kind, procs, max_bytes, keepable, bytes.fromhex(default), protocol, layout, signals.start)
