"""Lists and removes named blocks, whatever their kind."""

from contextlib import suppress

from shmcons.blocks.block import Block, attach
from shmcons.blocks.folder import current_folder
from shmcons.blocks.named import is_in_namespace, open_named, own_files
from shmcons.blocks.seats import remove_if_idle
from shmcons.errors import BlockError, MissingBlockError, NoRoomError
from shmcons.handles.cell.plan import LEASE, ONCE, plan_of, settings_of
from shmcons.handles.lease.removal import remove_lease
from shmcons.handles.lease.sweep import remove_if_abandoned


def names(prefix: str = "") -> list[str]:
    """The names of this user's blocks that start with `prefix`, sorted. Damaged ones are left out."""
    if not isinstance(prefix, str):
        raise TypeError(f"a prefix must be a string, not {prefix!r}")
    found, folder = [], current_folder()
    for file in filter(is_in_namespace, own_files()):
        try:
            block = attach(f"{folder}/{file}")
            if not remove_if_abandoned(block):
                found.append(block.header.name)
        except NoRoomError:  # which says nothing about the block
            raise
        except BlockError:
            pass
    return sorted(name for name in found if name.startswith(prefix))


def remove(name: str, *, if_idle: bool = False) -> bool:
    """Take a name away, whatever kind of block it has, and say whether this call did so.

    With `if_idle`, a name stays if anybody holds its lease, runs its `once`, has its cell or its agreement
    open, or has a seat in it.
    """
    try:
        return remove_block(open_named(name), if_idle)
    except MissingBlockError:
        return False


def remove_block(block: Block, if_idle: bool) -> bool:
    plan = None
    if settings_of(block).get("kind") in (LEASE, ONCE):
        with suppress(BlockError):  # a later release's, which we can still remove
            plan = plan_of(block)
    if plan is None:
        return remove_if_idle(block) if if_idle else block.remove()
    return remove_lease(block, plan, if_idle)
