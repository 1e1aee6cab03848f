"""A small shell that removes a process's owned blocks once it and its forks have ended.

It waits for the end of a pipe, and knows the blocks by the start of their names. So nothing is ever written
to it. The stock resource tracker writes to its pipe's number for good, whatever file has that number by then.
"""

import fcntl
import os
import secrets
import subprocess
from contextlib import suppress

from shmcons.blocks.block import DIRECTORY

# In the background, so that it is no child of the program's, whose wait() it would disturb.
_SCRIPT = """trap '' HUP INT TERM; exec 3<&0; (read _ <&3; rm -f $0) &"""

_current: tuple[str, int, os.stat_result] | None = None


def watched_stem() -> str:
    """The start of a path. Any file that adds 8 characters to it will be removed."""
    global _current
    if _current:
        stem, pipe, status = _current
        with suppress(OSError):
            if os.path.samestat(os.fstat(pipe), status) and status.st_uid == os.geteuid():
                return stem
    stem = f"{DIRECTORY}/shmcons_{secrets.token_hex(4)}"
    pipe = watch(f"{stem}????????")
    _current = stem, pipe, os.fstat(pipe)
    return stem


def watch(pattern: str) -> int:
    """Have the files that match a shell's pattern removed at the end. Gives the pipe, to be left open."""
    reading, writing = os.pipe()
    try:
        with suppress(FileNotFoundError):  # with no shell, `shmcons ls` shows what a killed process leaves
            quiet = subprocess.DEVNULL
            line = ["/bin/sh", "-c", _SCRIPT, pattern]
            subprocess.call(
                line, stdin=reading, stdout=quiet, stderr=quiet, cwd="/", env={}, start_new_session=True
            )
        pipe = fcntl.fcntl(writing, fcntl.F_DUPFD_CLOEXEC, 3)
    finally:
        os.close(reading)
        os.close(writing)
    return pipe
