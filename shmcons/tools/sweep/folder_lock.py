"""Lets one sweep at a time rewrite a table. The folder is locked, since the file is replaced."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    """The lock dies with its holder, and leaves no file."""
    descriptor = _lock(folder)
    try:
        yield
    finally:
        os.close(descriptor)


if sys.platform == "win32":

    def _lock(folder: Path) -> int:
        """Windows cannot lock a folder, but it deletes this file when its descriptor closes."""
        refusals = 0
        while True:
            try:
                return os.open(folder / ".shmcons-sweep.lock", os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
            except FileExistsError:
                refusals = 0
            except PermissionError:  # for a moment, as the last holder's is deleted; or for good
                if (refusals := refusals + 1) > 100:
                    raise
            time.sleep(0.01)

else:

    def _lock(folder: Path) -> int:
        import fcntl

        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        except BaseException:
            os.close(descriptor)
            raise
        return descriptor
