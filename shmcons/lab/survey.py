"""Blocks of every kind, described as data, and their removal. Looking takes no seat and stores nothing."""

import os
from collections.abc import Callable
from typing import Any

from shmcons.blocks.block import DIRECTORY, Block, attach, failure
from shmcons.blocks.header import VERSION
from shmcons.blocks.named import is_named, open_named, own_files
from shmcons.blocks.owned import is_owned
from shmcons.blocks.seats import is_held
from shmcons.errors import BlockError, MissingBlockError
from shmcons.handles import monitor
from shmcons.handles.agreement import state as agreement

_STATES: dict[str, Callable[[Block], dict[str, Any]]] = {
    "agreement": agreement.describe,
    "monitor": monitor.describe,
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


def remove(name: str) -> list[int]:
    """Take the name away, and give the seats that are still held."""
    if is_owned(name) and name in own_files():  # whatever it holds: its creator may have died filling it
        try:
            os.unlink(f"{DIRECTORY}/{name}")
        except OSError as error:
            raise failure(f"remove {name}", error) from None
        return []
    block = open_named(name)
    block.remove()
    return _held_seats(block)


def _held_seats(block: Block) -> list[int]:
    return [seat for seat in range(block.header.settings.get("procs", 0)) if is_held(block, seat)]
