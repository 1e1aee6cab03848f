"""Blocks that unrelated processes find by name. One appears under its name whole, or not at all."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from hashlib import blake2b
from typing import Any

from shmcons.blocks.block import DIRECTORY, Block, attach, failure, fill
from shmcons.blocks.header import Header, encode_name, new_header
from shmcons.blocks.kernel import Descriptor
from shmcons.blocks.seats import remove_if_idle
from shmcons.errors import BlockError, MissingBlockError, NoRoomError

_PREFIX = "shmcons-"
_O_TMPFILE = 0o20000000 | os.O_DIRECTORY  # some builds of Python lack the name

Blueprint = Callable[[], tuple[dict[str, Any], int]]
"""Gives a new block's settings (with its `kind`) and its number of registers."""


def current_namespace() -> str:
    return os.environ.get("SHMCONS_NAMESPACE", "")


def path_of(name: str, namespace: str | None = None) -> str:
    """With no namespace, in the current one."""
    if not isinstance(name, str):
        raise TypeError(f"a name must be a string, not {name!r}")
    if not name:
        raise ValueError("a name must not be empty")
    stem = _stem(current_namespace() if namespace is None else namespace)
    return f"{DIRECTORY}/{stem}{blake2b(encode_name(name), digest_size=32).hexdigest()}"


def open_named(
    name: str,
    blueprint: Blueprint | None = None,
    path: str | None = None,
    reserved_words: Callable[[Header], int] | None = None,
) -> Block:
    """The block of this name. If there is none, one is made from `blueprint`; without one, that fails.

    `path` is the name's, for a caller who has it. `reserved_words` is for a new block: see `fill`.
    """
    path = path or path_of(name)
    while True:  # again only if another process created the block just now
        try:
            return attach(path)
        except MissingBlockError:
            if blueprint is None:
                where = f" in the namespace {current_namespace()!r}" if current_namespace() else ""
                raise MissingBlockError(f"there is no block named {name!r}{where}") from None
        try:
            header = new_header(name, *blueprint())
            return _create(path, header, reserved_words(header) if reserved_words else None)
        except FileExistsError:
            pass
        except OSError as error:
            raise failure(
                f"create a block in {DIRECTORY}, with O_TMPFILE and a link from /proc", error
            ) from None


def remove(name: str, *, if_idle: bool = False) -> bool:
    """Take a name away, whatever kind of block it has, and say whether this call did so.

    With `if_idle`, a name stays if anybody holds its lease, runs its `once` or has a seat in it.
    """
    try:
        block = open_named(name)
    except MissingBlockError:
        return False
    return remove_if_idle(block) if if_idle else block.remove()


def names(prefix: str = "") -> list[str]:
    """The names of this user's blocks that start with `prefix`, sorted. Damaged ones are left out."""
    if not isinstance(prefix, str):
        raise TypeError(f"a prefix must be a string, not {prefix!r}")
    found = []
    for file in filter(is_in_namespace, own_files()):
        try:
            found.append(attach(f"{DIRECTORY}/{file}").header.name)
        except NoRoomError:  # which says nothing about the block
            raise
        except BlockError:
            pass
    return sorted(name for name in found if name.startswith(prefix))


def require(name: str, settings: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
    """Refuse a block whose settings contradict the wanted ones. None contradicts nothing."""
    for key, value in wanted.items():
        if value is not None and settings.get(key) != value:
            raise BlockError(f"block {name!r} has {key}={settings.get(key)!r}, not {key}={value!r}")


def is_named(file: str) -> bool:
    """Whether a file in /dev/shm has the name of a named block, in any namespace."""
    return file.startswith(_PREFIX)


def is_in_namespace(file: str) -> bool:
    """Whether it is a named block's in the current namespace."""
    stem = _stem(current_namespace())
    return file.startswith(stem) and "." not in file.removeprefix(stem)


def files() -> Iterator[tuple[str, bool]]:
    """The name of each file in /dev/shm, and whether it is this user's."""
    for entry in sorted(os.scandir(DIRECTORY), key=lambda entry: entry.name):
        with suppress(FileNotFoundError):
            yield entry.name, entry.stat(follow_symlinks=False).st_uid == os.geteuid()


def own_files() -> Iterator[str]:
    return (file for file, is_own in files() if is_own)


def _stem(namespace: str) -> str:
    return (
        f"{_PREFIX}{blake2b(encode_name(namespace), digest_size=16).hexdigest()}." if namespace else _PREFIX
    )


def _create(path: str, header: Header, reserved_words: int | None) -> Block:
    # Until the link, the file has no name: a creator killed or stopped before then affects nobody.
    descriptor: Any = Descriptor().open(DIRECTORY, _O_TMPFILE | os.O_RDWR)
    os.fchmod(descriptor, 0o600)  # whatever the umask
    fill(descriptor, header, reserved_words)
    block = Block(descriptor, path, header)
    # Any src_dir_fd makes Python call linkat, which can follow the /proc link; link cannot.
    os.link(f"/proc/self/fd/{descriptor.fileno()}", path, src_dir_fd=descriptor, follow_symlinks=True)
    return block
