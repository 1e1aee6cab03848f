"""Blocks of every kind, described as data, and their removal. Looking takes no seat and stores nothing."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from shmcons.blocks.block import DIRECTORY, Block, attach, failure
from shmcons.blocks.header import VERSION
from shmcons.blocks.named import is_named, open_named, own_files
from shmcons.blocks.owned import is_owned
from shmcons.blocks.seats import is_held
from shmcons.errors import BlockError, MissingBlockError
from shmcons.handles import monitor
from shmcons.handles.agreement import state as agreement
from shmcons.handles.lease import state as cell

_STATES: dict[str, Callable[[Block], dict[str, Any]]] = {
    "agreement": agreement.describe,
    "monitor": monitor.describe,
    **dict.fromkeys(cell.KINDS, cell.describe),
}
"""For each kind of block, the keys that say what it holds."""


def survey() -> tuple[list[dict[str, Any]], list[str]]:
    """This user's blocks by name, and what is wrong with each file that only looks like one."""
    blocks, problems = [], []
    for file in own_files():
        if is_named(file) or is_owned(file):
            path = f"{DIRECTORY}/{file}"
            try:
                blocks.append(describe(attach(path)))
            except MissingBlockError:  # removed just now
                pass
            except BlockError as error:
                problems.append(str(error) if path in str(error) else f"{path}: {error}")
    return sorted(blocks, key=lambda block: block["name"]), problems


def find(name: str) -> Block:
    """The block that `survey` calls `name`. An owned block has no name, and goes by its file's."""
    try:
        return open_named(name)
    except MissingBlockError:
        if not is_owned(name):
            raise
    return attach(f"{DIRECTORY}/{name}")


def describe(block: Block) -> dict[str, Any]:
    header, settings = block.header, block.header.settings
    kind = settings.pop("kind")
    state = _STATES[kind](block) if kind in _STATES else {}
    return {
        "name": header.name or os.path.basename(block.path),
        "kind": kind,
        "path": block.path,
        "id": header.id.hex(),
        "version": VERSION,
        "bytes": header.block_bytes,
        "settings": settings,
        "held_seats": _held_seats(block),
        **state,
    }


def remove(name: str) -> str | None:
    """Take the name away. Gives a warning if live processes depend on it."""
    if is_owned(name) and name in own_files():  # whatever it holds: its creator may have died filling it
        try:
            os.unlink(f"{DIRECTORY}/{name}")
        except OSError as error:
            raise failure(f"remove {name}", error) from None
        return None
    block = open_named(name)
    block.remove()
    if block.header.settings["kind"] in cell.KINDS:  # whose seats only show that handles are open
        with suppress(BlockError):
            if holder := cell.describe(block).get("holder"):
                return f"removing {name!r} has ended the term of pid {holder['pid']}"
    elif held := _held_seats(block):
        return (
            f"live processes hold seats {','.join(map(str, held))} of {name!r}; "
            "they carry on together, and newcomers start afresh without them"
        )
    return None


def _held_seats(block: Block) -> list[int]:
    return [seat for seat in range(block.header.settings.get("procs", 0)) if is_held(block, seat)]
