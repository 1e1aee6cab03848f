"""Removes the block of a lease that nobody uses, so that a remover who freezes holds nobody up.

A name cannot be unlinked on condition that it still names the same file. So a remover that locked others out
would keep them out while frozen, and one that did not might wake and unlink a later block. Instead:

- A remover locks the byte REMOVER, sees that no seat is held, and *renames* the file to its `exit_path`.
- A bidder takes a seat, and if REMOVER is then locked, makes a directory at that path: a *veto*. It counts
  its term only if the block still has its name afterwards.

Each locks before it looks, so one sees the other. A file cannot be renamed onto a directory, so either the
veto or the renaming fails. Only a remover takes a veto away, once its own renaming has failed.

This is compiled because a finaliser calls it, and must run no bytecode.
"""

import os

from shmcons.blocks.block import Block
from shmcons.blocks.kernel import Descriptor
from shmcons.blocks.seats import OPEN, is_held, remove_if_idle
from shmcons.errors import BlockError, NoRoomError
from shmcons.handles.cell.plan import LEASE, CellPlan
from shmcons.handles.cell.store import Slot
from shmcons.handles.lease.liveness import is_alive
from shmcons.handles.lease.record import Holder, read_details, read_record
from shmcons.handles.lease.tokens import Tokens, open_tokens

REMOVER = OPEN - 1  # among the seats' bytes, so that `take_all` and a remover exclude each other
IN_USE = (1 << 62) - 1  # marked by open handles; unlike OPEN, it does not stop `if_idle`
EXIT_PREFIX = "shmcons.exit."


def remove_lease(block: Block, plan: CellPlan, if_idle: bool) -> bool:
    """At a user's request, for a `once` too. `block` must be the caller's own attachment."""
    try:
        tokens = open_tokens(block.path.rpartition("/")[0]) if plan.kind == LEASE else None
    except NoRoomError:  # removing is how a user makes room
        tokens = None
    if if_idle and plan.revision > 1:
        return remove_unless_used(block, plan, tokens, True)
    _remember_tokens(block, _last_holders(block, plan), tokens)
    if if_idle:  # the bidders of revision 1 may know no veto
        return remove_if_idle(block)
    if is_held(block, REMOVER):
        veto_removal(block)
    return block.remove()


def remove_unless_used(block: Block, plan: CellPlan, tokens: Tokens | None, even_if_open: bool) -> bool:
    """It locks through the block's own descriptor, which no other remover may be using."""
    try:
        descriptor = block.descriptor
        # Whoever finds REMOVER locked leaves the job to its holder, who so looks again after unlocking.
        while not _is_used(descriptor, plan, even_if_open):
            if not descriptor.try_lock(REMOVER, 1):
                return False
            try:
                if _is_used(descriptor, plan, even_if_open):
                    continue
                holders = _last_holders(block, plan)
                if not block.has_name() or _is_any_alive(holders):
                    return False
                _remember_tokens(block, holders, tokens)
                if _rename_away(block):
                    return True
            finally:
                descriptor.unlock(REMOVER, 1)
    except OSError as error:
        raise block.failure("remove", error) from None
    return False


def veto_removal(block: Block) -> None:
    """For one who has seen REMOVER locked. After this, that remover has either succeeded or will fail."""
    try:
        os.mkdir(exit_path(block))
        if not block.has_name():
            os.rmdir(exit_path(block))
    except (FileExistsError, FileNotFoundError):
        pass
    except OSError as error:
        raise block.failure("stop the removal of", error) from None


def exit_path(block: Block) -> str:
    folder, _, file = block.path.rpartition("/")
    return f"{folder}/{EXIT_PREFIX}{file}.{block.header.id.hex()}"


def _is_used(descriptor: Descriptor, plan: CellPlan, even_if_open: bool) -> bool:
    is_open = not even_if_open and descriptor.lock_over(IN_USE, 1, True) >= 0
    return is_open or descriptor.lock_over(0, plan.slots * plan.protocol.seats) >= 0


def _is_any_alive(holders: list[tuple[Slot, Holder]]) -> bool:
    """A holder's next program may have closed the descriptor that kept its locks."""
    for slot, holder in holders:  # noqa: SIM110  # any() would run a generator
        if read_details(slot, holder) is not None and is_alive(slot, holder):
            return True
    return False


def _remember_tokens(block: Block, holders: list[tuple[Slot, Holder]], tokens: Tokens | None) -> None:
    if tokens is not None:
        token = max([0] + [holder.token for _, holder in holders])
        try:
            tokens.remember(block, token, f"{exit_path(block)}-token")
        except OSError as error:
            raise block.failure("keep the last token of", error) from None


def _last_holders(block: Block, plan: CellPlan) -> list[tuple[Slot, Holder]]:
    found = []
    for number in range(plan.slots):
        slot = Slot(block, plan, number)
        try:
            record = read_record(slot)[1]
        except BlockError:  # a damaged block must still be removable
            continue
        if isinstance(record, Holder):
            found.append((slot, record))
    return found


def _rename_away(block: Block) -> bool:
    """False after a veto."""
    path = exit_path(block)
    try:
        try:
            os.rename(block.path, path)
        except IsADirectoryError:
            os.rmdir(path)
            return False
        os.unlink(path)
    except FileNotFoundError:  # a sweep, or a removal by force, has finished the job
        pass
    return True
