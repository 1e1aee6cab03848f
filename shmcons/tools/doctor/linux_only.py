"""The doctor's findings that only Linux has: whether handles work, and the limits of ulimits and cgroups."""

import os
import resource
import secrets
from typing import Any

from shmcons.blocks import limits
from shmcons.blocks.folder import current_folder
from shmcons.blocks.logout import deletion_at_logout
from shmcons.blocks.named import open_named
from shmcons.blocks.seats import Claim, is_held
from shmcons.errors import Error


def try_handles() -> dict[str, Any]:
    return {"handles_problem": _try_a_block(), "logout_warning": deletion_at_logout()}


def read_limits() -> dict[str, int | None]:
    return {
        "shm_bytes": limits.largest_file(folder) if os.path.isdir(folder := current_folder()) else 0,
        "address_bytes": limits.free_address_space(),
        "memory_bytes": limits.free_memory(),
        "processes": limits.free_processes(),
        "descriptors": limits.ulimit(resource.RLIMIT_NOFILE),
    }


def _try_a_block() -> str | None:
    """What keeps handles from working here, if anything does. Sandboxes lack some of their system calls."""
    name = f"shmcons doctor {secrets.token_hex(8)}"
    try:
        block = open_named(name, lambda: ({"kind": "doctor"}, 1))
        block.remove()
        with Claim(block) as first, Claim(block) as second:
            seats = first.take([0]), second.take([0, 1])
            if seats != (0, 1) or not is_held(block, 0):
                return "a lock on an open file description does not keep a second holder from a seat"
        return "a seat stays held after its release" if is_held(block, 0) else None
    except Error as error:
        return str(error)
