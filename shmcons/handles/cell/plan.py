"""Opens the block of a cell, a lease or a `once`, and lays out its registers (docs/formats.md)."""

import json
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, NamedTuple
from weakref import ref

from shmcons.arguments import MAX_PROCS, whole
from shmcons.blocks.block import Block, attach
from shmcons.blocks.header import encode_settings, new_header
from shmcons.blocks.kernel import path_status
from shmcons.blocks.named import create_named, open_named, path_of, require
from shmcons.errors import BlockError, MissingBlockError
from shmcons.handles.agreement.plan import MAX_BLOCK_BYTES
from shmcons.handles.cell.native import own_pid
from shmcons.handles.values import TAG_BYTES
from shmcons.protocols.values.cell.protocol import CellProtocol
from shmcons.registers.layout import Layout
from shmcons.registers.payload import words_for

CELL, LEASE, ONCE = "cell", "lease", "once"
MAX_SLOTS = 1024
DETAIL_WORDS = 6  # of HOLDER, for each seat

_RECORD_BYTES = 64  # what a buffer needs for a holder's record
_DEFAULTS = {"procs": 64, "max_bytes": 4096}
_FEW_SEATS = 16  # their registers fit two pages, where those of 64 need eleven
_CONSTANTS = {"rounds": 128, "priorities": 1 << 32, "narrowest": 4}

_open_blocks: "dict[tuple[int, str], ref[Block]]" = {}  # by our pid too: a lease locks through its own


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
    revision: int
    origin: int
    """Where the first slot begins. From revision 2, a lease's WAKEUP and TAKEN come before it."""
    wakeup: int
    """A cell's."""
    heartbeats: int
    details: int
    results: int
    """The address of a `once`'s RESULT, which has no pages at first. Without one, the end of the layout."""
    result_words: int
    """For each seat."""

    def result_at(self, seat: int) -> int:
        return self.results + seat * self.result_words

    @property
    def words(self) -> int:
        return self.origin + self.slots * self.layout.words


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
    path = path or path_of(name)
    key = own_pid(), path
    known = _open_blocks.get(key)
    block, plan = known() if known else None, None
    if block is None or not block.has_name():
        request = kind, default, *wanted.items()
        block, plan = (
            _attach_or_create(name, path, request) if create else (open_named(name, None, path), None)
        )
        # A WeakValueDictionary would run bytecode in a finaliser, where Ctrl-C is raised and then ignored.
        _open_blocks[key] = ref(block, partial(_open_blocks.pop, key))
    if plan is None:
        require(name, settings_of(block), {"kind": kind, **wanted})
    return block, plan or plan_of(block)


def own_open_blocks() -> list[Block]:
    blocks = (known() for (pid, _), known in _open_blocks.copy().items() if pid == own_pid())
    return [block for block in blocks if block is not None]


def settings_of(block: Block) -> dict[str, Any]:
    """Of any block, with those that a lease may leave out. The result is shared, so do not change it."""
    return _settings(block.header.settings_json)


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


def _attach_or_create(name: str, path: str, request: tuple[Any, ...]) -> tuple[Block, CellPlan | None]:
    """As `open_named`, but quick for a new name too, as with a lease for each key. A new block has a plan."""
    while True:  # again only if another process has created or removed the block just now
        if _may_exist(path):
            with suppress(MissingBlockError):
                return attach(path), None
        settings_json, plan = _blueprint(*request)
        reserved = plan.origin + plan.results if plan.kind == ONCE else None
        if block := create_named(path, new_header(name, settings_json, plan.words), reserved):
            return block, plan


def _may_exist(path: str) -> bool:
    try:
        return path_status(path) is not None
    except PermissionError:  # which `attach` explains
        return True


@lru_cache(maxsize=64)
def _blueprint(kind: str, default: bytes, *wanted: tuple[str, Any]) -> tuple[bytes, CellPlan]:
    settings = {"kind": kind, **_DEFAULTS, **dict(wanted), "constants": _CONSTANTS}
    if kind == CELL:
        if (size := len(default) - TAG_BYTES) > settings["max_bytes"]:
            raise ValueError(f"the default takes {size:,} bytes, and max_bytes is {settings['max_bytes']:,}")
        settings["default"] = default.hex()
    else:
        settings |= {"procs": _FEW_SEATS, "revision": 2}
    if kind == ONCE:
        settings["results_apart"] = True
    return encode_settings(settings), _plan(encode_settings(settings))


@lru_cache(maxsize=64)
def _settings(settings_json: bytes) -> dict[str, Any]:
    return {"slots": 1, "revision": 1, **json.loads(settings_json)}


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
    revision: int = 1,
) -> CellPlan:
    procs, max_bytes = whole("procs", procs, 1, MAX_PROCS), whole("max_bytes", max_bytes, 1)
    slots = whole("slots", slots, 1, MAX_SLOTS if kind == LEASE else 1)
    revision = whole("revision", revision, 1, 1 if kind == CELL else 2)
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
    wakeup = layout.add("WAKEUP").start if kind == CELL else 0
    heartbeats = layout.add("HEARTBEAT", 0 if kind == CELL else seats).start
    details = layout.add("HOLDER", seats if revision > 1 else 0, DETAIL_WORDS).start
    results = layout.add("RESULT", seats, words_for(apart)).start
    origin = 1 + slots if revision > 1 else 0
    places = revision, origin, wakeup, heartbeats, details, results, words_for(apart)
    return CellPlan(
        kind, procs, max_bytes, slots, keepable, bytes.fromhex(default), protocol, layout, *places
    )
