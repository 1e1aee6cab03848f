"""Blocks that unrelated processes find by name. One appears under its name whole, or not at all."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from hashlib import blake2b
from typing import Any

from shmcons.blocks.block import DIRECTORY, Block, attach, failure, fill
from shmcons.blocks.header import Header, encode_name, new_header
from shmcons.blocks.kernel import Descriptor
from shmcons.errors import BlockError, MissingBlockError

_PREFIX = "shmcons-"
_O_TMPFILE = 0o20000000 | os.O_DIRECTORY  # some builds of Python lack the name

Blueprint = Callable[[], tuple[dict[str, Any], int]]
"""Gives a new block's settings (with its `kind`) and its number of registers."""


def path_of(name: str) -> str:
    if not isinstance(name, str):
        raise TypeError(f"a name must be a string, not {name!r}")
    if not name:
        raise ValueError("a name must not be empty")
    return f"{DIRECTORY}/{_PREFIX}{blake2b(encode_name(name), digest_size=32).hexdigest()}"


def open_named(name: str, blueprint: Blueprint | None = None) -> Block:
    """The block of this name. If there is none, one is made from `blueprint`; without one, that fails."""
    path = path_of(name)
    while True:  # again only if another process created the block just now
        try:
            return attach(path)
        except MissingBlockError:
            if blueprint is None:
                raise MissingBlockError(f"there is no block named {name!r}") from None
        try:
            return _create(path, new_header(name, *blueprint()))
        except FileExistsError:
            pass
        except OSError as error:
            raise failure(
                f"create a block in {DIRECTORY}, with O_TMPFILE and a link from /proc", error
            ) from None


def remove(name: str) -> None:
    """Take a name away, whatever kind of block it has. A name with no block is left at that."""
    with suppress(MissingBlockError):
        open_named(name).remove()


def require(name: str, settings: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
    """Refuse a block whose settings contradict the wanted ones. None contradicts nothing."""
    for key, value in wanted.items():
        if value is not None and settings.get(key) != value:
            raise BlockError(f"block {name!r} has {key}={settings.get(key)!r}, not {key}={value!r}")


def is_named(file: str) -> bool:
    """Whether a file in /dev/shm has the name of a named block."""
    return file.startswith(_PREFIX)


def own_files() -> Iterator[str]:
    """The names of this user's files in /dev/shm."""
    for entry in sorted(os.scandir(DIRECTORY), key=lambda entry: entry.name):
        with suppress(FileNotFoundError):
            if entry.stat(follow_symlinks=False).st_uid == os.geteuid():
                yield entry.name


def _create(path: str, header: Header) -> Block:
    # Until the link, the file has no name: a creator killed or stopped before then affects nobody.
    descriptor: Any = Descriptor().open(DIRECTORY, _O_TMPFILE | os.O_RDWR)
    os.fchmod(descriptor, 0o600)  # whatever the umask
    fill(descriptor, header)
    block = Block(descriptor, path, header)
    # Any src_dir_fd makes Python call linkat, which can follow the /proc link; link cannot.
    os.link(f"/proc/self/fd/{descriptor.fileno()}", path, src_dir_fd=descriptor, follow_symlinks=True)
    return block
