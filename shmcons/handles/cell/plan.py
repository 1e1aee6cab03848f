"""The settings of a block that holds a cell, and the registers that follow (docs/formats.md)."""

import json
from functools import lru_cache, partial
from typing import Any, NamedTuple
from weakref import ref

from shmcons.arguments import MAX_PROCS, whole
from shmcons.blocks.block import Block
from shmcons.blocks.header import Header, encode_settings
from shmcons.blocks.named import open_named, path_of, require
from shmcons.errors import BlockError
from shmcons.handles.agreement.plan import MAX_BLOCK_BYTES
from shmcons.handles.values import TAG_BYTES
from shmcons.protocols.values.cell.protocol import CellProtocol
from shmcons.registers.layout import Layout
from shmcons.registers.payload import words_for

CELL, LEASE, ONCE = "cell", "lease", "once"
MAX_SLOTS = 1024

_RECORD_BYTES = 64  # what a buffer needs for a holder's record
_DEFAULTS = {"procs": 64, "max_bytes": 4096}
_FEW_SEATS = 16  # their registers fit two pages, where those of 64 need eleven
_CONSTANTS = {"rounds": 128, "priorities": 1 << 32, "narrowest": 4}

_open_blocks: "dict[str, ref[Block]]" = {}


class CellPlan(NamedTuple):
    kind: str
    procs: int
    max_bytes: int
    slots: int
    keepable: int
    """Seats below this may be kept between calls. `procs` more never are, so idle handles lock nobody out."""
    default: bytes
    protocol: CellProtocol
    layout: Layout
    """Of one slot. The slots follow each other."""
    bell: int
    beats: int
    results: int
    """The address of a `once`'s RESULT, which has no pages at first. Without one, the end of the layout."""
    result_words: int
    """For each seat."""

    def result_at(self, seat: int) -> int:
        return self.results + seat * self.result_words

    @property
    def words(self) -> int:
        return self.slots * self.layout.words


def open_block(
    name: str,
    kind: str,
    wanted: dict[str, Any],
    default: bytes = b"",
    create: bool = True,
    path: str | None = None,
) -> tuple[Block, CellPlan]:
    """`default` goes into a new block, and is never held against an old one.

    A process's handles on one block share its descriptor and its mapping, however many there are.
    """

    def blueprint() -> "tuple[dict[str, Any], int]":  # quoted, or every call would build that type
        settings = _new_settings(kind, wanted, default)
        return settings, _plan(encode_settings(settings)).words

    path = path or path_of(name)
    known = _open_blocks.get(path)
    block = known() if known else None
    if block is None or not block.has_name():
        block = open_named(name, blueprint if create else None, path, _reserved_words)
        # A WeakValueDictionary would run bytecode in a finaliser, where Ctrl-C is raised and then ignored.
        _open_blocks[path] = ref(block, partial(_open_blocks.pop, path))
    require(name, _settings(block.header.settings_json), {"kind": kind, **wanted})
    return block, plan_of(block)


def plan_of(block: Block) -> CellPlan:
    """The plan that the block's creator had, whatever this release's defaults are."""
    try:
        plan = _plan(block.header.settings_json)
    except (KeyError, TypeError, ValueError):
        plan = None
    if plan is None or plan.words != block.header.words:  # the compiled protocol checks no address
        raise BlockError(
            f"block {block.header.name!r} has settings that this release cannot run; upgrade shmcons"
        )
    return plan


def _new_settings(kind: str, wanted: dict[str, Any], default: bytes) -> dict[str, Any]:
    """A cell and a lease of one slot get no setting that an earlier release would refuse."""
    settings = {"kind": kind, **_DEFAULTS, **wanted, "constants": _CONSTANTS}
    if kind == CELL:
        if (size := len(default) - TAG_BYTES) > settings["max_bytes"]:
            raise ValueError(f"the default takes {size:,} bytes, and max_bytes is {settings['max_bytes']:,}")
        settings["default"] = default.hex()
    elif kind == ONCE:
        settings |= {"procs": _FEW_SEATS, "results_apart": True}
    elif settings.get("slots", 1) > 1:
        settings["procs"] = _FEW_SEATS
    else:
        settings.pop("slots", None)
    return settings


def _reserved_words(header: Header) -> int:
    plan = _plan(header.settings_json)
    return plan.results if plan.kind == ONCE else plan.words


@lru_cache(maxsize=64)
def _settings(settings_json: bytes) -> dict[str, Any]:
    return {"slots": 1, **json.loads(settings_json)}


@lru_cache(maxsize=64)
def _plan(settings_json: bytes) -> CellPlan:
    return _lay_out(**json.loads(settings_json))  # a setting that we do not know is a TypeError


def _lay_out(
    kind: str,
    procs: int,
    max_bytes: int,
    constants: dict[str, int],
    default: str = "",
    slots: int = 1,
    results_apart: bool = False,
) -> CellPlan:
    procs, max_bytes = whole("procs", procs, 1, MAX_PROCS), whole("max_bytes", max_bytes, 1)
    slots = whole("slots", slots, 1, MAX_SLOTS if kind == LEASE else 1)
    keepable = procs if kind == CELL else 0
    seats, value_bytes = keepable + procs, TAG_BYTES + max_bytes
    if kind == CELL:
        room, apart = value_bytes, 0
    elif results_apart:
        room, apart = _RECORD_BYTES, value_bytes if TAG_BYTES + value_bytes > _RECORD_BYTES else 0
    else:
        room, apart = max(TAG_BYTES + value_bytes, _RECORD_BYTES), 0
    size = slots * seats * (8 * seats + 2 * room + apart)
    if size > MAX_BLOCK_BYTES:  # first, so that every address fits a C long
        raise ValueError(
            f"these settings need at least {size:,} bytes, and the limit is {MAX_BLOCK_BYTES:,}; "
            f"lower {'procs or ' if kind == CELL else ''}max_bytes"
        )
    layout = Layout()
    checked = {key: whole(key, value, 1, 1 << 32) for key, value in constants.items()}
    protocol = CellProtocol(seats, layout, room, **checked)
    # A lease has no word to spare, and must stay as earlier releases know it. Any priority is a safe one.
    bell = layout.add("BELL").start if kind == CELL else protocol.race.priority + seats - 1
    beats, result_words = layout.add("BEAT", 0 if kind == CELL else seats).start, words_for(apart)
    results = layout.add("RESULT", seats, result_words).start
    places = bell, beats, results, result_words
    return CellPlan(
        kind, procs, max_bytes, slots, keepable, bytes.fromhex(default), protocol, layout, *places
    )
