"""Users' files: read from anywhere, and saved whole or not at all."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

AnyPath = str | os.PathLike[str]


def check_writable(path: Path) -> None:
    """Refuse before the work, not after it."""
    folder = Path(os.path.realpath(path)).parent
    if path.is_dir():
        raise ValueError(f"cannot write {path}: it is a directory")
    if not path.exists() and not folder.is_dir():
        raise ValueError(f"cannot write {path}: there is no directory {folder}")
    if not os.access(path if path.exists() else folder, os.W_OK):
        raise ValueError(f"cannot write {path}: permission denied")


def read_text(path: Path) -> str:
    """All of it, in one pass, so that a pipe will do."""
    try:
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ValueError(f"cannot read {path}: it is not UTF-8 text; save it as that") from None


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Gives a file whose contents go to `path` unless the writing fails.

    The draft has no name, so a kill during the work leaves nothing.
    """
    check_writable(path)
    target = Path(os.path.realpath(path))
    renames = _can_rename(path, target)
    with tempfile.TemporaryFile(dir=target.parent if renames else None) as draft:
        yield draft
        draft.seek(0)
        if renames:
            _install(draft, target)
        else:
            with path.open("wb") as file:
                shutil.copyfileobj(draft, file)


def _can_rename(path: Path, target: Path) -> bool:
    """Not over a pipe or a device, nor where it would part a file from its other names or its owner."""
    if not path.exists():
        return True
    found = path.stat()
    is_plain = stat.S_ISREG(found.st_mode) and found.st_nlink == 1 and not os.path.ismount(target)
    is_ours = not hasattr(os, "geteuid") or (found.st_uid, found.st_gid) == (os.geteuid(), os.getegid())
    is_stream = str(path.absolute()).startswith(("/dev/std", "/dev/fd/", "/proc/"))
    return is_plain and is_ours and not is_stream and os.access(target.parent, os.W_OK)


def _install(draft: IO[bytes], target: Path) -> None:
    partial = target.with_name(f".shmcons-{os.urandom(6).hex()}.partial")
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            shutil.copyfileobj(draft, file)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
