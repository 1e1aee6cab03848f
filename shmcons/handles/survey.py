"""Describes blocks of every kind as data, and removes them, for `ls`, `inspect` and `rm`."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from shmcons.blocks.block import Block, attach, failure, used_bytes
from shmcons.blocks.folder import current_folder
from shmcons.blocks.header import VERSION
from shmcons.blocks.named import files, is_in_namespace, is_named, open_named, own_files
from shmcons.blocks.owned import is_owned
from shmcons.blocks.seats import is_held
from shmcons.errors import BlockError, MissingBlockError, SeatError
from shmcons.handles import monitor
from shmcons.handles.agreement import state as agreement
from shmcons.handles.lease import state as cell
from shmcons.handles.lease.sweep import remove_if_abandoned
from shmcons.handles.names import remove_block

_STATES: dict[str, Callable[[Block], dict[str, Any]]] = {
    "agreement": agreement.describe,
    "monitor": monitor.describe,
    **dict.fromkeys(cell.KINDS, cell.describe),
}
"""For each kind of block, the keys that say what it holds."""


def survey(prefix: str = "") -> tuple[list[dict[str, Any]], list[str]]:
    """This user's blocks by name, and what is wrong with each file that only looks like one."""
    blocks, problems = [], []
    for file in own_files():
        if is_in_namespace(file) or is_owned(file):
            path = f"{current_folder()}/{file}"
            try:
                block = attach(path)
                if not remove_if_abandoned(block) and _name_of(block).startswith(prefix):
                    blocks.append(describe(block))
            except MissingBlockError:  # removed just now
                pass
            except BlockError as error:
                problems.append(str(error) if path in str(error) else f"{path}: {error}")
    return sorted(blocks, key=lambda block: block["name"]), problems


def count_unlisted() -> dict[str, int]:
    """The blocks that `survey` leaves out whatever the prefix, although they take room in the folder."""
    blocks = [(file, is_own) for file, is_own in files() if is_named(file) or is_owned(file)]
    return {
        "other_users": sum(not is_own for _, is_own in blocks),
        "other_namespaces": sum(
            is_own and is_named(file) and not is_in_namespace(file) for file, is_own in blocks
        ),
    }


def find(name: str) -> Block:
    """The block that `survey` calls `name`. An owned block has no name, and goes by its file's."""
    try:
        return open_named(name)
    except MissingBlockError:
        if not is_owned(name):
            raise
    return attach(f"{current_folder()}/{name}")


def describe(block: Block) -> dict[str, Any]:
    header, settings = block.header, block.header.settings
    kind = settings.pop("kind")
    state = _STATES[kind](block) if kind in _STATES else {}
    return {
        "name": _name_of(block),
        "kind": kind,
        "path": block.path,
        "id": header.id.hex(),
        "version": VERSION,
        "bytes": min(header.block_bytes, used_bytes(block.descriptor)),
        "settings": settings,
        "held_seats": _held_seats(block),
        **state,
    }


def remove(name: str, if_idle: bool = False) -> str | None:
    """Take the name away. If live processes depend on it, gives a warning; or with `if_idle`, SeatError."""
    if if_idle:
        with suppress(MissingBlockError):
            if not remove_block(block := find(name), if_idle) and block.has_name():
                raise SeatError(f"{name!r} is in use, and stays")
        return None
    if is_owned(name) and name in own_files():  # whatever it holds: its creator may have died filling it
        try:
            os.unlink(f"{current_folder()}/{name}")
        except OSError as error:
            raise failure(f"remove {name}", error) from None
        return None
    block = open_named(name)
    remove_block(block, if_idle)
    if block.header.settings["kind"] in cell.KINDS:  # whose seats only show that handles are open
        with suppress(BlockError):
            state = cell.describe(block)
            if pids := [str(each["pid"]) for each in state.get("holders", [state.get("holder")]) if each]:
                return f"removing {name!r} has ended the term of pid {', and of pid '.join(pids)}"
    elif held := _held_seats(block):
        return (
            f"live processes hold seats {','.join(map(str, held))} of {name!r}; "
            "they carry on together, and newcomers start afresh without them"
        )
    return None


def _name_of(block: Block) -> str:
    return str(block.header.name or os.path.basename(block.path))


def _held_seats(block: Block) -> list[int]:
    return [seat for seat in range(block.header.settings.get("procs", 0)) if is_held(block, seat)]
