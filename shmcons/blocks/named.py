"""Blocks that unrelated processes find by name. One appears under its name whole, or not at all."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from hashlib import blake2b
from typing import Any

from shmcons.blocks.block import Block, attach, failure, fill
from shmcons.blocks.folder import current_folder, folder_status, is_ours, new_file_mode, unusable
from shmcons.blocks.header import Header, encode_name, new_header
from shmcons.blocks.kernel import Descriptor, variable
from shmcons.blocks.seats import mark_open
from shmcons.errors import BlockError, MissingBlockError, SeatError

_PREFIX = "shmcons-"
REMOVAL_SECONDS = 1.0  # far more than `remove_if_idle` takes, unless its process is frozen
_O_TMPFILE = 0o20000000 | os.O_DIRECTORY  # some builds of Python lack the name

Blueprint = Callable[[], tuple[dict[str, Any], int]]
"""Gives a new block's settings (with its `kind`) and its number of registers."""


def current_namespace() -> str:
    return variable("SHMCONS_NAMESPACE")


def path_of(name: str, namespace: str | None = None) -> str:
    """With no namespace, in the current one."""
    if not isinstance(name, str):
        raise TypeError(f"a name must be a string, not {name!r}")
    if not name:
        raise ValueError("a name must not be empty")
    stem = _stem(current_namespace() if namespace is None else namespace)
    return f"{current_folder()}/{stem}{blake2b(encode_name(name), digest_size=32).hexdigest()}"


def open_named(
    name: str,
    blueprint: Blueprint | None = None,
    path: str | None = None,
) -> Block:
    """The block of this name. If there is none, one is made from `blueprint`; without one, that fails.

    `path` is the name's, for a caller who has it.
    """
    path = path or path_of(name)
    while True:  # again only if another process created the block just now
        try:
            return attach(path)
        except MissingBlockError:
            if blueprint is None:
                folder_status(os.path.dirname(path))  # a missing folder is more than a missing name
                where = f" in the namespace {current_namespace()!r}" if current_namespace() else ""
                raise MissingBlockError(f"there is no block named {name!r}{where}") from None
        if block := create_named(path, new_header(name, *blueprint())):
            return block


def create_named(path: str, header: Header, reserved_words: int | None = None) -> Block | None:
    """None if the name is taken. For `reserved_words`, see `fill`."""
    folder = path.rpartition("/")[0]
    mode = new_file_mode(folder)
    try:
        # Until the link, the file has no name: a creator killed or stopped before then affects nobody.
        descriptor: Any = Descriptor().open(folder, _O_TMPFILE | os.O_RDWR)
        os.fchmod(descriptor, mode)  # whatever the umask
        fill(descriptor, header, reserved_words)
        block = Block(descriptor, path, header, populate=reserved_words is None and header.words < 1024)
        # Any src_dir_fd makes Python call linkat, which can follow the /proc link; link cannot.
        os.link(f"/proc/self/fd/{descriptor.fileno()}", path, src_dir_fd=descriptor, follow_symlinks=True)
    except FileExistsError:
        return None
    except OSError as error:
        raise failure(f"create a block in {folder}, with O_TMPFILE and a link from /proc", error) from None
    return block


def keep_open(find: Callable[[], Block], timeout: float) -> tuple[Block, memoryview]:
    """The block that `find` gives, and a mark that keeps `remove_if_idle` from it until it is dropped."""
    deadline = time.monotonic() + max(timeout, REMOVAL_SECONDS)
    while True:  # again only if the block is being removed just now
        block = find()
        mark = mark_open(block)
        if mark is not None and block.has_name():
            return block, mark
        if mark is None and time.monotonic() > deadline:
            raise SeatError(f"a process has stopped while removing {block.header.name!r}; resume or kill it")
        time.sleep(0.001)


def require(name: str, settings: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
    """Refuse a block whose settings contradict the wanted ones. None contradicts nothing."""
    for key, value in wanted.items():
        if value is not None and settings.get(key) != value:
            raise BlockError(f"block {name!r} has {key}={settings.get(key)!r}, not {key}={value!r}")


def is_named(file: str) -> bool:
    """Whether a file has the name of a named block, in any namespace."""
    return file.startswith(_PREFIX)


def is_in_namespace(file: str) -> bool:
    """Whether it is a named block's in the current namespace."""
    stem = _stem(current_namespace())
    return file.startswith(stem) and "." not in file.removeprefix(stem)


def files() -> Iterator[tuple[str, bool]]:
    """The name of each file in the folder of blocks, and whether it is this user's or its group's."""
    folder = current_folder()
    try:
        listing = sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
        raise unusable(folder, error) from None
    for file in listing:
        with suppress(FileNotFoundError):
            yield file, is_ours(folder, os.lstat(f"{folder}/{file}"))


def own_files() -> Iterator[str]:
    return (file for file, is_own in files() if is_own)


def _stem(namespace: str) -> str:
    return (
        f"{_PREFIX}{blake2b(encode_name(namespace), digest_size=16).hexdigest()}." if namespace else _PREFIX
    )
