"""Removes the leases that killed processes have left, since nobody was there to close them.

Whoever opens a lease sweeps its folder, if a sweep is due. All processes together spend at most a fiftieth
of their time on that, unless a sweep takes so long that they would otherwise go ten seconds without one.
"""

import atexit
import os
from contextlib import suppress
from random import SystemRandom

from shmcons.blocks.block import Block, attach
from shmcons.blocks.named import is_named
from shmcons.errors import Error, MissingBlockError
from shmcons.handles.cell.native import monotonic_ns
from shmcons.handles.cell.plan import LEASE, own_open_blocks, plan_of, settings_of
from shmcons.handles.lease.removal import EXIT_PREFIX, IN_USE, exit_path, remove_unless_used
from shmcons.handles.lease.tokens import Tokens, open_tokens

_REST_FACTOR, _LONGEST_REST = 50, 10**10  # nanoseconds
_MOST_MISSES = 64  # files in a row that stay; this bounds the delay of the call that sweeps


def sweep_if_due(tokens: Tokens) -> None:
    began = monotonic_ns()
    if not 0 < tokens.next_sweep - began <= _LONGEST_REST:  # further ahead, it is another clock's time
        sweep(tokens.folder, _MOST_MISSES)
        now = monotonic_ns()
        tokens.next_sweep = now + min(_REST_FACTOR * (now - began), _LONGEST_REST)


def sweep(folder: str, most_misses: float = float("inf")) -> None:
    try:
        files = os.listdir(folder)
    except (FileNotFoundError, PermissionError):
        return
    for file in files:
        if file.startswith(EXIT_PREFIX):
            _finish_removal(folder, file)
    named, misses = [file for file in files if is_named(file)], 0
    while named and misses < most_misses:
        index = SystemRandom().randrange(len(named))  # or the same few files would hide the others for ever
        named[index], named[-1] = named[-1], named[index]
        misses += 1
        with suppress(Error):  # it has gone, or is not ours
            if remove_if_abandoned(attach(f"{folder}/{named.pop()}")):
                misses = 0


def remove_if_abandoned(block: Block) -> bool:
    """Remove it if it is a lease that no live process holds or has open, and say whether this call did."""
    settings = settings_of(block)
    if settings.get("kind") != LEASE or settings["revision"] == 1:  # whose handles leave no mark
        return False
    with suppress(Error):
        return remove_unless_used(block, plan_of(block), open_tokens(os.path.dirname(block.path)), False)
    return False


@atexit.register
def _close_at_exit() -> None:
    """For the handles that last as long as the program. A lease that a thread still holds stays held."""
    for block in own_open_blocks():
        if block.users:
            with suppress(Error, OSError):
                block.descriptor.unlock(IN_USE, 1)
                remove_if_abandoned(attach(block.path))


def _finish_removal(folder: str, file: str) -> None:
    """What lies at an exit path is rubbish once its block has lost its name."""
    path, named_file = f"{folder}/{file}", file.removeprefix(EXIT_PREFIX).rpartition(".")[0]
    with suppress(Error, FileNotFoundError, PermissionError):
        with suppress(MissingBlockError):
            if path.startswith(exit_path(attach(f"{folder}/{named_file}"))):
                return
        (os.rmdir if os.path.isdir(path) else os.unlink)(path)
